"""Upgrades of a stored policy, of a stored reward model, and of the parts of a checkpoint that play."""

from typing import Any

import numpy as np


def upgrade(state: dict[str, Any], version: int) -> dict[str, Any]:
    if version == 1 and "loop" in state:
        _loop_from_1(state["loop"])
    elif version == 1 and "activation" in state:
        _policy_from_1(state)
    elif version == 1 and "centres" in state:
        _reward_from_1(state)
    return state


def _loop_from_1(loop: dict[str, Any]) -> None:
    _reward_from_1(loop["tutor"]["model"])


def _policy_from_1(policy: dict[str, Any]) -> None:
    policy.setdefault("eyes", None)
    policy |= {"masked": False, "stochastic": False}


def _reward_from_1(reward: dict[str, Any]) -> None:
    reward |= {"eyes": None, "standing_scale": 0, "impact": 0, "kind": "ensemble"} | reward
