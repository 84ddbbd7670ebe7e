"""Upgrades of config.json."""

from typing import Any

from rather.formats import text
from rather.settings import merged

# Settings that a run of format 1 may be older than, at the values that leave it as it began.
ABSENT_IN_1: dict[str, Any] = {
    "action_masks": False,
    "hide_score": [],
    "selector": "disagreement",
    "reward_net": "",
    "screen": {"sketch": False},
    "reward": {"impact": 0, "least_chance": 0, "full_at": 0},
    "schedule": {"checks": 0, "cap": 400},
    "sac": {"early_penalty": 1, "late_penalty": 1, "fast_gradients": True},
    **{learner: {"first_action": [], "fast_gradients": True} for learner in ("ppo", "a2c", "trpo")},
    "reinforce": {"first_action": []},
}
# Settings that it recorded but did not act on.
IGNORED_IN_1 = {learner: {"gradient_norm": 0} for learner in ("trpo", "reinforce")}


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format"] == 1:
        manifest = {"kind": "control"} | manifest
        if manifest["kind"].startswith("text"):
            return text.manifest_from_1(manifest)
        manifest["config"] = merged(merged(ABSENT_IN_1, manifest["config"]), IGNORED_IN_1)
    return manifest
