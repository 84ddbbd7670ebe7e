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
    learner["demos"] = None
    _policy_from_1(learner)  # whose state holds the policy's inputs, eyes and flags
    for columns in filter(None, learner.get("unfinished", [])):  # REINFORCE's transitions, which now have masks
        columns.insert(7, np.ones(columns[2].shape, bool))


def _policy_from_1(policy: dict[str, Any]) -> None:
    policy.setdefault("eyes", None)
    policy |= {"masked": False, "stochastic": False}
    _inputs_from_1(policy["inputs"])


def _reward_from_1(reward: dict[str, Any]) -> None:
    """Its parameters were the nets', the absorbing state's, any potential's, and gates on the nets' inputs."""
    reward |= {
        "eyes": None,
        "standing_scale": 0,
        "impact": 0,
        "kind": "ensemble",
        "buffers": [],
        "sight": None,
    } | reward
    (action, effort), own = reward["scales"], 2 * len(reward["hidden"]) + 3
    first, *rest, gates = reward["parameters"]
    first, numbers = first * 10 * gates, len(reward["inputs"]["mean"])
    place = numbers + _width(reward["spaces"]["action"])  # of the effort, which now comes after the other numbers
    first[:, place : place + numbers + 1] = np.roll(first[:, place : place + numbers + 1], -1, axis=1)
    if effort or reward["standing_scale"]:
        weights = {"effort": effort, "potential": reward["standing_scale"], "impact": reward["impact"]}
        nets = [rest[start : start + 4] for start in range(own - 1, len(rest), 4)]
        reward |= {"kind": "shaped", "shaping": weights | {"nets": nets}}
    else:
        first = np.delete(first, place + numbers, axis=1)
    reward["parameters"] = [first, *rest[: own - 1]]
    reward["architecture"] = {name: reward[name] for name in ("members", "hidden")}
    reward["architecture"] |= {"action_scale": action, "own_net": ""}
    _inputs_from_1(reward["inputs"])


def _width(space: dict[str, Any]) -> int:
    if "shape" in space:
        return int(np.sum(space["counts"]) if "counts" in space else np.prod(space["shape"]))
    return sum(map(_width, space["dict"].values() if "dict" in space else space["tuple"]))


def _inputs_from_1(moments: dict[str, Any]) -> None:
    """So small a variance counted as none."""
    moments["variance"] = np.where(moments["variance"] > 1e-12, moments["variance"], 0)
