"""Gymnasium's classic control tasks."""

from typing import Any

from rather.control.envs.spaces import ColumnNames
from rather.control.envs.suites.base import Suite

LINKS = [f"{function} of joint {n} angle" for n in (1, 2) for function in ("cos", "sin")]
NAMES: dict[str, ColumnNames] = {
    "AcrobotEnv": ([*LINKS, "joint 1 angular velocity", "joint 2 angular velocity"], ["torque -1", "none", "torque 1"]),
    "CartPoleEnv": (["cart position", "cart velocity", "pole angle", "pole angular velocity"], ["left", "right"]),
    "Continuous_MountainCarEnv": (["position", "velocity"], ["force"]),
    "MountainCarEnv": (["position", "velocity"], ["left", "none", "right"]),
    "PendulumEnv": (["cos of angle (1 is upright)", "sin of angle", "angular velocity"], ["torque"]),
}


class ClassicControl(Suite):
    """Names their numbers."""

    def column_names(self, env: Any) -> ColumnNames | None:
        return NAMES.get(type(env).__name__)
