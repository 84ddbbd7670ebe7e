"""Multilayer perceptrons. They spend few calls, since calls cost more than arithmetic here."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from rather.control.nets.settings import Layers
from rather.control.nets.tensors import array, overwrite
from rather.errors import RatherError

NARROW = 16  # columns
MINUS_ONE = torch.tensor(-1.0)  # a Python number would be converted anew in each call


def _tanh(sums: Tensor) -> Tensor:
    """By way of the sigmoid, which PyTorch computes ten times as fast on AMD's processors."""
    return MINUS_ONE.add(sums.add_(sums).sigmoid_(), alpha=2)


def _product(left: Tensor, right: Tensor) -> Tensor:
    """`torch.bmm`, by the ways round that are quick on both AMD's processors and Intel's."""
    if left.shape[-1] == 1:
        return left * right
    if right.shape[-1] == 1 and left.requires_grad:  # autograd's own products would be the slow kind
        return (left * right.mT).sum(-1, keepdim=True)
    if right.shape[-1] >= NARROW:
        return torch.bmm(left, right)
    # A narrow result takes several times as long as its transpose on AMD's, and two transposed factors do on Intel's.
    return torch.bmm(right.mT.contiguous() if left.is_contiguous() else right.mT, left.mT).mT


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "tanh": _tanh,
    "leaky_relu": torch.nn.functional.leaky_relu_,
}
# From the gradient at an activation's output, and that output. These are autograd's kernels, and have no public name.
BACKWARD: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "relu": partial(torch.ops.aten.threshold_backward.default, threshold=0),
    "tanh": torch.ops.aten.tanh_backward.default,
}


class Mlp:
    """`members` independent perceptrons, run as one batched product: [rows, in] to [members, rows, out]."""

    def __init__(
        self,
        members: int,
        sizes: Sequence[int],
        activation: str,
        rng: np.random.Generator,
        device: str = "cpu",
        last_gain: float = 1,
    ) -> None:
        self.members, self._device = members, torch.device(device)
        self._activation, self._activate = activation, ACTIVATIONS[activation]
        self.layers: list[tuple[Tensor, Tensor]] = []
        for inputs, outputs in pairwise(sizes):
            gain = last_gain if len(self.layers) == len(sizes) - 2 else 1
            weights, biases = (self._drawn((members, rows, outputs), inputs, rng, gain) for rows in (inputs, 1))
            self.layers.append((weights, biases))
        self.parameters = [tensor for layer in self.layers for tensor in layer]

    def __call__(self, inputs: Tensor) -> Tensor:
        return self.trace(inputs)[-1]

    def trace(self, inputs: Tensor) -> list[Tensor]:
        """The inputs, and what each layer makes of them."""
        trace = [inputs.expand(self.members, -1, -1)]
        *hidden, (last, offsets) = self.layers
        for weights, biases in hidden:
            trace.append(self._activate(torch.baddbmm(biases, trace[-1], weights)))
        return [*trace, _product(trace[-1], last) + offsets]

    def gradients(self, trace: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        """Of the parameters, by hand, given a loss's gradient at the outputs."""
        layers = zip(trace, self._backward(trace, grad_output), strict=False)
        return [part for inputs, each in layers for part in (_product(inputs.mT, each), each.sum(1))]

    def grad_input(self, trace: list[Tensor], grad_output: Tensor, columns: slice) -> Tensor:
        """The loss's gradient at some of the inputs."""
        return _product(self._backward(trace, grad_output)[0], self.layers[0][0][:, columns].mT).sum(0)

    def _backward(self, trace: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        """The gradient at each layer's sums."""
        found = [grad_output]
        for (weights, _), outputs in zip(self.layers[:0:-1], trace[-2:0:-1], strict=True):
            found.append(BACKWARD[self._activation](_product(found[-1], weights.mT), outputs))
        return found[::-1]

    @torch.no_grad()
    def revive(self, inputs: Tensor, rng: np.random.Generator, *copies: "Mlp") -> None:
        """Redraws the ReLUs that none of these inputs wakes, with no say in the output (Sokar et al. 2023)."""
        silent = [outputs.amax(1, keepdim=True) <= 0 for outputs in self.trace(inputs)[1:-1]]
        for depth, dead in enumerate(silent):
            weights = self.layers[depth][0]
            drawn = self._drawn(weights.shape, weights.shape[1], rng)
            for net in (self, *copies):
                (weights, biases), (onward, _) = net.layers[depth : depth + 2]
                weights.copy_(drawn.where(dead, weights))
                biases.masked_fill_(dead, 0)
                onward.masked_fill_(dead.mT, 0)

    def _drawn(self, shape: Sequence[int], inputs: int, rng: np.random.Generator, gain: float = 1) -> Tensor:
        """First values for a layer with that many inputs."""
        return self.tensor((rng.uniform(-gain, gain, shape) / inputs**0.5).astype(np.float32))

    def tensor(self, values: np.ndarray) -> Tensor:
        """On the net's device."""
        return torch.from_numpy(values).to(self._device)

    def first_member(self) -> Layers:
        return [(array(weights)[0].copy(), array(biases)[0, 0].copy()) for weights, biases in self.layers]

    def load(self, layers: Layers, activation: str) -> None:
        given, own = ([biases.shape[-1] for _, biases in each] for each in (layers, self.layers))
        if given != own or (activation != self._activation and len(own) > 1):
            raise RatherError(
                f"That policy has {activation} layers of {given}, and this learner {self._activation} layers of {own}. "
                "Use the learner and the settings that trained it."
            )
        overwrite(self.parameters, [part for layer in layers for part in layer])
