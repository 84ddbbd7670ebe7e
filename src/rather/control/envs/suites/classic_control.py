"""Gymnasium's classic control tasks."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rather.control.envs.spaces import ColumnNames
from rather.control.envs.suites.base import LEFT, RIGHT, Suite

LINKS = [f"{function} of joint {n} angle" for n in (1, 2) for function in ("cos", "sin")]
NAMES: dict[str, ColumnNames] = {
    "AcrobotEnv": ([*LINKS, "joint 1 angular velocity", "joint 2 angular velocity"], ["torque -1", "none", "torque 1"]),
    "CartPoleEnv": (["cart position", "cart velocity", "pole angle", "pole angular velocity"], ["left", "right"]),
    "Continuous_MountainCarEnv": (["position", "velocity"], ["force"]),
    "MountainCarEnv": (["position", "velocity"], ["left", "none", "right"]),
    "PendulumEnv": (["cos of angle (1 is upright)", "sin of angle", "angular velocity"], ["torque"]),
}
THREE_WAY = {LEFT: 0, "": 1, RIGHT: 2}
KEYS: dict[str, Mapping[str, Any]] = {
    "AcrobotEnv": THREE_WAY,
    "CartPoleEnv": {LEFT: 0, RIGHT: 1},
    "MountainCarEnv": THREE_WAY,
}
ANGLES = {"AcrobotEnv": 2, "PendulumEnv": 1}  # that are observed as a cosine and a sine


class ClassicControl(Suite):
    """Names their numbers and keys, and knows their states from what is observed."""

    def column_names(self, env: Any) -> ColumnNames | None:
        return NAMES.get(type(env).__name__)

    def keys(self, env: Any) -> Mapping[str, Any] | None:
        return KEYS.get(type(env).__name__)

    def poser(self, env: Any) -> Callable[[Any], None] | None:
        columns = 2 * ANGLES.get(type(env).__name__, 0)

        def pose(seen: np.ndarray) -> None:
            env.state = np.r_[np.arctan2(seen[1:columns:2], seen[:columns:2]), seen[columns:]]

        return pose if type(env).__name__ in NAMES else None
