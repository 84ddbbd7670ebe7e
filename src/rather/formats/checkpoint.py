"""Upgrades of the states in safetensors files."""

from typing import Any

import numpy as np


def upgrade(state: dict[str, Any], version: int) -> dict[str, Any]:
    if version == 1 and "loop" in state:
        _control_from_1(state)
    elif version == 1 and "metrics_size" in state:
        state["progress"] = {"steps": state["step"]}
    return state


def _control_from_1(state: dict[str, Any]) -> None:
    tutor = state["loop"]["tutor"]
    tutor.setdefault("levelled_off", False)
    tutor["has_skill"] = tutor["optimiser"]["count"] > 0
    # Its reward may hold answers that were taken back. One that never stood makes the next fit start afresh.
    tutor["learned"] = np.array([0] if tutor["optimiser"]["count"] else [], np.int64)
    tutor["samples"] = []
    labels, revision, _ = tutor["counters"]
    state["progress"] = {"steps": tutor["experience"]["steps"], "labels": labels, "revision": revision}
