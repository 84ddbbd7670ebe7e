"""Upgrades of config.json."""

from typing import Any

from rather.settings import merged

# Settings that a run of format 1 may be older than, at the values that leave it as it began.
ABSENT_IN_1 = {"sac": {"early_penalty": 1, "late_penalty": 1}}


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format"] == 1:
        manifest = {"kind": "control"} | manifest
        if not manifest["kind"].startswith("text"):
            manifest["config"] = merged(ABSENT_IN_1, manifest["config"])
    return manifest
