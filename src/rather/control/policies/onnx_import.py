"""An ONNX file as a function from an observation to an action."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from rather.control.envs.spaces import Spaces
from rather.errors import RatherError

MASK = "action_mask"


def from_onnx(path: Path, spaces: Spaces) -> Callable[..., Any]:
    """It has an input for each array of the observation. Its first output is the action, or a score for each choice."""
    try:
        model = onnx.load(path)
        session = ReferenceEvaluator(model)
    except Exception as error:  # protobuf and onnx have many kinds
        raise RatherError(f"{path} cannot be loaded as an ONNX model: {str(error)[:300]}") from error
    fixed, seen, done = {each.name for each in model.graph.initializer}, spaces.observation, spaces.action
    inputs = {each.name: each.type.tensor_type for each in model.graph.input if each.name not in fixed}
    names = [name for name in inputs if name != MASK]
    if len(names) != len(seen.leaves):
        raise RatherError(f"{path} has the inputs {', '.join(names)}, and an observation {len(seen.leaves)} array(s).")
    keys = [str(leaf.path[-1]) if leaf.path else "" for leaf in seen.leaves]
    by_key = [next((name for name in names if name.rpartition("/")[2] == key), "") for key in keys]
    names = by_key if all(by_key) else names

    def fed(name: str, value: Any) -> np.ndarray:
        array = np.asarray(value, onnx.helper.tensor_dtype_to_np_dtype(inputs[name].elem_type))
        return array[None] if len(inputs[name].shape.dim) > array.ndim else array

    def act(observation: Any, action_mask: Any = None) -> Any:
        given = dict(zip(names, seen.split(observation), strict=True))
        given |= {MASK: np.ones(done.width) if action_mask is None else action_mask} if MASK in inputs else {}
        try:
            return action(session.run(None, {name: fed(name, value) for name, value in given.items()}), action_mask)
        except Exception as error:
            shapes = [leaf.shape for leaf in seen.leaves], [leaf.shape for leaf in done.leaves]
            raise RatherError(f"{path} cannot act on {shapes[0]} to give {shapes[1]}: {str(error)[:300]}") from error

    def action(outputs: Any, action_mask: Any) -> Any:
        if done.choices and not done.continuous and outputs[0].size == done.width and outputs[0].dtype.kind == "f":
            return done.decode(np.where(True if action_mask is None else action_mask, outputs[0].ravel(), -np.inf))
        return done.join([output.reshape(leaf.shape) for output, leaf in zip(outputs, done.leaves, strict=False)])

    return act
