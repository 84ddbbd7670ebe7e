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
    loop["rollout"].setdefault("resets", None)
    for group in loop["tutor"]["experience"]["episodes"]:
        for episode in group:
            episode["notes"] = None
    learner = loop["learner"]
    _policy_from_1(learner)  # whose state holds the policy's inputs, eyes and flags
    for columns in filter(None, learner.get("unfinished", [])):  # REINFORCE's transitions, which now have masks
        columns.insert(7, np.ones(columns[2].shape, bool))


def _policy_from_1(policy: dict[str, Any]) -> None:
    policy.setdefault("eyes", None)
    policy |= {"masked": False, "stochastic": False}
    _inputs_from_1(policy["inputs"])


def _reward_from_1(reward: dict[str, Any]) -> None:
    reward |= {
        "eyes": None,
        "standing_scale": 0,
        "impact": 0,
        "kind": "ensemble",
        "buffers": [],
        "capacity": 1,
    } | reward
    (action, effort), shape = reward["scales"], {name: reward[name] for name in ("members", "hidden", "impact")}
    reward["architecture"] = shape | {"action_scale": action, "effort_scale": effort, "own_net": ""}
    reward["architecture"]["potential"] = reward["standing_scale"]
    _inputs_from_1(reward["inputs"])


def _inputs_from_1(moments: dict[str, Any]) -> None:
    """So small a variance counted as none."""
    moments["variance"] = np.where(moments["variance"] > 1e-12, moments["variance"], 0)
