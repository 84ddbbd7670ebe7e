"""Reads an `nn.Sequential` as the arrays of a policy, so that what is saved needs none of the user's code."""

import numpy as np
from torch import nn

from rather.control.nets.settings import Layers
from rather.control.nets.tensors import array
from rather.errors import RatherError

ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}


def read_sequential(actor: nn.Module) -> tuple[Layers, str]:
    """Copies of its layers, and the name of its activation."""
    parts = list(actor) if isinstance(actor, nn.Sequential) else [actor]
    linear = [part for part in parts[::2] if type(part) is nn.Linear]
    names = {ACTIVATIONS.get(type(part), "") for part in parts[1::2]} or {"tanh"}
    if len(parts) != 2 * len(linear) - 1 or len(names) > 1 or "" in names:
        raise RatherError(
            f"A policy cannot be saved from {', '.join(type(part).__name__ for part in parts) or 'no layers'}. "
            "Make the actor an nn.Sequential of nn.Linear layers, with nn.Tanh between each two, or else nn.ReLU."
        )
    weights = [array(part.weight.float()).T.copy() for part in linear]
    biases = [np.zeros(part.out_features) if part.bias is None else array(part.bias.float()) for part in linear]
    return [(each, bias.astype(np.float32)) for each, bias in zip(weights, biases, strict=True)], names.pop()
