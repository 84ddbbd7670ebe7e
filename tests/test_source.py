"""Rules that the source keeps."""

import ast
from pathlib import Path

import rather


def test_every_class_has_a_docstring():
    trees = {path: ast.parse(path.read_bytes()) for path in Path(rather.__file__).parent.rglob("*.py")}
    classes = [
        (name, node) for name, tree in trees.items() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)
    ]
    assert len(classes) > 100
    assert [f"{name}: {node.name}" for name, node in classes if not ast.get_docstring(node)] == []
