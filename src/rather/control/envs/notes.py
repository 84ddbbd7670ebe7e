"""What a judge is told of a step and no net is: its `info`, and the text in its observation. Kept as JSON."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

MAX_VALUES = 1024  # in an array, so that a picture is never spelled out
MAX_INFO = 32 * 2**10  # characters, which is as many bytes as the widest observation takes
ARRAY = "$array"


def write_note(info: Mapping[str, Any] | None, texts: Sequence[str]) -> bytes:
    return f"[{_info_json(info)},{_dumps(texts) if texts else []}]".encode()


def read_note(note: bytes) -> tuple[dict[str, Any], list[str]]:
    info, texts = json.loads(note, object_hook=lambda node: np.array(*node[ARRAY]) if ARRAY in node else node)
    return info, texts


def portable_info(info: Mapping[str, Any]) -> dict[str, Any]:
    """As a judge will get it, which any process can take."""
    return read_note(write_note(info, []))[0]


def _info_json(info: Mapping[str, Any] | None) -> str:
    """What is not plain data becomes None, and so do the largest entries of an `info` that is too large."""
    if not info:
        return "{}"
    with suppress(ValueError, RecursionError):  # from an entry that contains itself
        if len(whole := _dumps(info)) <= MAX_INFO:
            return whole
    entries, room = {str(key): value for key, value in info.items()}, float(MAX_INFO)
    for size, key in sorted((_size(value), key) for key, value in entries.items()):
        room -= size
        entries[key] = entries[key] if room >= 0 else None
    return _dumps(entries)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufU" and value.size <= MAX_VALUES:
        return {ARRAY: [value.tolist(), value.dtype.str]} if value.ndim else value.item()
    return dict(value) if isinstance(value, Mapping) else None


_dumps = json.JSONEncoder(skipkeys=True, separators=(",", ":"), default=_plain).encode


def _size(value: Any) -> float:
    try:
        return len(_dumps(value))
    except (ValueError, RecursionError):
        return np.inf
