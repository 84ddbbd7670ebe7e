"""Well-known suites start with no settings, step at their real speed, and can be scored."""

import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from installed import require
from toys import Slider, set_up

import rather
from rather.control.envs import suites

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
    brief = {"labels": 2, "steps": 40, "envs": 2, "clip_steps": 5}
    run = rather.teach(name, env_kwargs=kwargs, teacher="oracle", out=tmp_path, quiet=True, **brief)
    assert run.config.steps_per_second == pytest.approx(rate) and run.status()["labels"] == 2
    assert np.isfinite(run.evaluate(1).mean_return)


NAMES = re.compile(
    r"atari|ale_py|\bALE/|NoFrameskip|\bpong\b|breakout|racing\b(?<!tracing)|mujoco|hopper|cheetah|walker2d|pendulum"
    r"|box2d|b2World|lunar|cartpole|highway|maze|meta-?world|sawyer|dm[ _]control|minigrid",
    re.IGNORECASE,
)


def test_no_environment_is_named_outside_its_suite():
    source, home = Path(rather.__file__).parent, Path(suites.__file__).parent
    named = {
        (path, line.strip())
        for path in source.rglob("*.py")
        for line in path.read_text(encoding="utf-8").splitlines()
        if NAMES.search(line.replace("`rather teach Pendulum-v1`", ""))
    }
    assert named and not {(path, line) for path, line in named if home not in path.parents}


def test_a_new_suite_needs_only_to_be_listed():
    class Sliders(suites.Suite):
        def steps_per_second(self, env):
            return 7 if isinstance(env, Slider) else None

    suites.SUITES.append(Sliders())
    try:
        assert set_up(Slider)[0].config.steps_per_second == 7
    finally:
        suites.SUITES.pop()
    assert set_up(Slider)[0].config.steps_per_second != 7
