"""The scripts that are too slow to run here must at least find what they import from Rather."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = [file for folder in ("benchmarks", "examples", "studies") for file in sorted((ROOT / folder).glob("*.py"))]


def test_the_scripts_import_names_that_exist():
    pytest.importorskip("transformers")
    missing = [
        f"{script.name}: {node.module}.{each.name}"
        for script in SCRIPTS
        for node in ast.walk(ast.parse(script.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "rather"
        for each in node.names
        if not hasattr(__import__(node.module, fromlist=[each.name]), each.name)
    ]
    assert SCRIPTS and not missing
