"""Upgrades of a study's study.json, and of each run's result.json."""

from typing import Any


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format"] == 1:
        manifest = {"kind": "control", "outdated": {}} | manifest
    return manifest


def upgrade_result(result: dict[str, Any]) -> dict[str, Any]:
    if "format" not in result:  # nor did it say what it came from
        result = {"format": 1, "origin": None} | result
    return result
