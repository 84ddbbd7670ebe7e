"""Upgrades of config.json."""

from typing import Any

from rather.formats import text
from rather.settings import merged

UNSTAGED: dict[str, Any] = {"early_penalty": 1, "late_penalty": 1}
ON_POLICY = UNSTAGED | {"first_action": [], "early_entropy": 0}
# Settings that a run of format 1 may be older than, at the values that leave it as it began.
ABSENT_IN_1: dict[str, Any] = {
    "action_masks": False,
    "hide_score": [],
    "selector": "disagreement",
    "reward_net": "",
    "policy_stats": "",
    "demos": "",
    "closeness": 0,
    "persistence": 0,
    "assumed_labels": 0,
    "screen": {"sketch": False},
    "reward": {"output_l1": 0},
    **{cnn: {"differences": False} for cnn in ("eyes", "reward_eyes")},
    "schedule": {"many": 0, "checks": 0, "cap": 400},
    "sac": UNSTAGED | {"fast_gradients": True},
    **{learner: ON_POLICY | {"fast_gradients": True} for learner in ("ppo", "a2c", "trpo")},
    "reinforce": ON_POLICY,
}
# Settings that it recorded but did not act on.
IGNORED_IN_1 = {learner: {"gradient_norm": 0} for learner in ("trpo", "reinforce")}
DROPPED_SINCE_1 = "effort_scale", "sparsity", "standing", "impact", "least_chance", "ending_every"


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format"] == 1:
        manifest = {"kind": "control"} | manifest
        if manifest["kind"].startswith("text"):
            return text.manifest_from_1(manifest)
        manifest["config"] = merged(merged(ABSENT_IN_1, manifest["config"]), IGNORED_IN_1)
        _reward_from_1(manifest["config"], manifest["spaces"]["observation"])
    return manifest


def _reward_from_1(config: dict[str, Any], observation: dict[str, Any]) -> None:
    """A run that had the default reward model goes on with today's."""
    reward = {name: value for name, value in config["reward"].items() if name not in DROPPED_SINCE_1}
    nets = config["preset"] or "returns" in config["answer"] or _has_images(observation)
    config["reward"] = reward | {"model": "nets" if nets else "sparse"}


def _has_images(space: dict[str, Any]) -> bool:
    return "white" in space or any(
        map(_has_images, space["dict"].values() if "dict" in space else space.get("tuple", []))
    )
