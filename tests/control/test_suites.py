"""Well-known suites start with no settings, step at their real speed, and can be scored."""

from importlib.util import find_spec

import numpy as np
import pytest
from installed import require

import rather

IN_CI = {"highway_env", "minigrid", "gymnasium_robotics"}
SUITES = [
    ("highway_env:highway-fast-v0", {}, 1),
    ("minigrid:MiniGrid-Empty-5x5-v0", {}, 10),
    ("gymnasium_robotics:PointMaze_UMaze-v3", {}, 100),
    ("gym_pusht:gym_pusht/PushT-v0", {}, 10),
    ("shimmy:dm_control/walker-walk-v0", {}, 40),
    ("metaworld:Meta-World/MT1", {"env_name": "reach-v3"}, 80),
]


@pytest.mark.parametrize(("name", "kwargs", "rate"), SUITES, ids=[name.partition(":")[0] for name, *_ in SUITES])
def test_a_suite_is_taught_and_scored(tmp_path, name, kwargs, rate):
    package = name.partition(":")[0]
    if package in IN_CI:
        require(package, find_spec(package))
    pytest.importorskip(package)
    brief = {"labels": 2, "steps": 40, "envs": 2, "clip_steps": 5, "reward": {"updates": 2}}
    run = rather.teach(name, env_kwargs=kwargs, teacher="oracle", out=tmp_path, quiet=True, **brief)
    assert run.config.steps_per_second == pytest.approx(rate) and run.status()["labels"] == 2
    assert np.isfinite(run.evaluate(1).mean_return)
