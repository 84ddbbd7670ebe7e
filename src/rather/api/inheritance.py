"""The settings that a run takes over from the runs that it starts from, so that it is about the same task."""

from collections.abc import Mapping
from typing import Any

from rather.control.config.plan import WRAPPER, Plan
from rather.runs.folder import RECORDINGS, RunFolder, split_snapshot

TASK = {"env_kwargs", "screen", "hide_score", "action_masks", "gamma"}
# Answers also hold only for the goal that was asked about, and for clips like those that were shown.
ANSWERED = {
    "ask",
    "instructions",
    "train_kwargs",
    "fall_penalty",
    "max_episode_steps",
    "steps_per_second",
    "clip_steps",
}
SOURCES = {"reward_from": TASK, "policy_from": TASK, "labels_from": TASK | ANSWERED}
UNDER_ANY_PRESET = {"env_kwargs", "ask", "instructions"}


def with_inherited(values: Mapping[str, Any]) -> dict[str, Any]:
    """What is given wins. An export has no settings, and a run in another environment none that apply."""
    inherited: dict[str, Any] = {}
    for source, names in SOURCES.items():
        named = isinstance(values.get(source), str) and values[source]
        if not (named and (folder := RunFolder(split_snapshot(named)[0])).holds_run) or folder.kind == RECORDINGS:
            continue
        plan = Plan.read(folder)
        if plan.config.env.rpartition(":")[2] == str(values.get("env")).rpartition(":")[2]:
            alike = plan.kind != WRAPPER and values.get("preset", "") in ("", plan.config.preset)
            inherited |= plan.config.model_dump(include=names if alike else names & UNDER_ANY_PRESET)
    return inherited | dict(values)
