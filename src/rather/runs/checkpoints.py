"""Nested state as one safetensors file: arrays as tensors, the rest as JSON in its header."""

import json
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rather.runs.files import damaged, write_bytes

State: TypeAlias = dict[str, Any]
TENSOR = "$tensor"


class Stateful(Protocol):
    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


def save_state(path: Path, state: State) -> None:
    tensors: dict[str, np.ndarray] = {}

    def outline(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            tensors[name] = np.asarray(value, order="C")
            return {TENSOR: name}
        if isinstance(value, dict):
            return {key: outline(part, f"{name}/{key}") for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [outline(part, f"{name}/{index}") for index, part in enumerate(value)]
        return value

    header = json.dumps(outline(state, ""))
    write_bytes(path, save(tensors, metadata={"state": header}))


def load_state(path: Path) -> State:
    try:
        with safe_open(path, framework="numpy") as file:
            state: State = json.loads(
                file.metadata()["state"],
                object_hook=lambda node: file.get_tensor(node[TENSOR]) if TENSOR in node else node,
            )
    except (SafetensorError, OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from error
    return state
