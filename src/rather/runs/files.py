"""Files that are either wholly there or not there at all."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from rather.errors import RatherError, writing

PARTIAL = ".partial"
PATIENCE = 2.0  # seconds
T = TypeVar("T")


class Damaged(RatherError):
    """A stored file cannot be read."""


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on the disk."""
    partial = path.with_name(path.name + PARTIAL)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _patiently(lambda: partial.replace(path))
        finally:
            partial.unlink(missing_ok=True)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    write_bytes(path, json.dumps(value, indent=indent).encode() + b"\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(_patiently(path.read_bytes))
    except (OSError, ValueError, RecursionError) as error:
        raise damaged(path, error) from error


def _patiently(action: Callable[[], T]) -> T:
    """Windows refuses to replace a file while it is being read, and to open one while it is being replaced."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.02)
    return action()


def damaged(path: Path, cause: object) -> Damaged:
    return Damaged(f"{path} is damaged or unreadable ({cause}). Restore it from a copy.")
