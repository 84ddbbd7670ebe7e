"""Small networks and their optimiser. Both spend few calls, since calls cost more than arithmetic here."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rather.control.policy import Layers
from rather.runs.checkpoints import State

NARROW = 16  # columns
MINUS_ONE = torch.tensor(-1.0)  # a Python number would be converted anew in each call
ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}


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


# Each function, and what carries a slope back through it from its output.
ACTIVATIONS: dict[str, tuple[Callable[[Tensor], Tensor], Callable[[Tensor, Tensor], Tensor]]] = {
    "relu": (torch.relu_, partial(torch.ops.aten.threshold_backward.default, threshold=0)),
    "tanh": (_tanh, torch.ops.aten.tanh_backward.default),
    "leaky_relu": (
        torch.nn.functional.leaky_relu_,
        partial(torch.ops.aten.leaky_relu_backward.default, negative_slope=0.01, self_is_result=True),
    ),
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
        self._activate, self._through = ACTIVATIONS[activation]
        self.layers: list[tuple[Tensor, Tensor]] = []
        for inputs, outputs in pairwise(sizes):
            gain = last_gain if len(self.layers) == len(sizes) - 2 else 1
            weights, biases = (
                self.tensor((rng.uniform(-gain, gain, (members, rows, outputs)) / inputs**0.5).astype(np.float32))
                for rows in (inputs, 1)
            )
            self.layers.append((weights, biases))
        self.parameters = [tensor for layer in self.layers for tensor in layer]

    def __call__(self, inputs: Tensor) -> Tensor:
        return self.trace(inputs)[-1]

    def trace(self, inputs: Tensor, gates: Tensor | None = None) -> list[Tensor]:
        """The inputs, and what each layer makes of them. `gates` [members, in, 1] scale the inputs."""
        trace = [inputs.expand(self.members, -1, -1)]
        *hidden, (last, offsets) = (
            self.layers if gates is None else [(self.layers[0][0] * gates, self.layers[0][1]), *self.layers[1:]]
        )
        for weights, biases in hidden:
            trace.append(self._activate(torch.baddbmm(biases, trace[-1], weights)))
        return [*trace, _product(trace[-1], last) + offsets]

    def gradients(self, trace: list[Tensor], slopes: Tensor) -> list[Tensor]:
        """Of the parameters, given a loss's slopes at the outputs. Autograd would take twice as long."""
        layers = zip(trace, self._backward(trace, slopes), strict=False)
        return [part for inputs, each in layers for part in (_product(inputs.mT, each), each.sum(1))]

    def input_slopes(self, trace: list[Tensor], slopes: Tensor, columns: slice) -> Tensor:
        """The loss's slopes at some of the inputs."""
        return _product(self._backward(trace, slopes)[0], self.layers[0][0][:, columns].mT).sum(0)

    def _backward(self, trace: list[Tensor], slopes: Tensor) -> list[Tensor]:
        """The slopes at each layer's sums."""
        found = [slopes]
        for (weights, _), outputs in zip(self.layers[:0:-1], trace[-2:0:-1], strict=True):
            found.append(self._through(_product(found[-1], weights.mT), outputs))
        return found[::-1]

    def tensor(self, values: np.ndarray) -> Tensor:
        """On the net's device."""
        return torch.from_numpy(values).to(self._device)

    def first_member(self) -> Layers:
        return [(array(weights)[0].copy(), array(biases)[0, 0].copy()) for weights, biases in self.layers]

    def load(self, layers: Layers) -> None:
        overwrite(self.parameters, [part for layer in layers for part in layer])


def array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def overwrite(tensors: Iterable[Tensor], arrays: Iterable[np.ndarray]) -> None:
    for tensor, values in zip(tensors, arrays, strict=True):
        tensor.detach().copy_(torch.from_numpy(values))


def flatten(parameters: Sequence[Tensor]) -> Tensor:
    """Moves parameters into one vector, of which each becomes a view."""
    flat = torch.cat([parameter.detach().ravel() for parameter in parameters])
    for parameter, part in zip(parameters, flat.split([p.numel() for p in parameters]), strict=True):
        parameter.data = part.view_as(parameter)
    return flat


class Adam:
    """AdamW on one flat vector. torch.optim takes two seconds to import, and many calls a step."""

    def __init__(
        self, parameters: Sequence[Tensor], learning_rate: float, weight_decay: float = 0, l2: float = 0
    ) -> None:
        self.learning_rate, self.weight_decay, self.l2 = learning_rate, weight_decay, l2
        self.weights = flatten(parameters)
        self._parameters = [parameter.requires_grad_() for parameter in parameters]
        self._mean, self._square = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.count, self._count = 0, self.weights.new_zeros(())

    def descend(self, loss: Tensor) -> None:
        self.step(torch.autograd.grad(loss, self._parameters, materialize_grads=True))

    def step(self, gradients: Sequence[Tensor], max_norm: float | None = None) -> None:
        gradient = torch.cat([part.ravel() for part in gradients])
        if self.l2:
            gradient.add_(self.weights, alpha=self.l2)
        if max_norm is not None and (norm := math.sqrt(gradient.dot(gradient))) > max_norm:
            gradient *= max_norm / norm
        self.count += 1
        self._count.fill_(self.count)
        vectors: Any = [self.weights], [gradient], [self._mean], [self._square], [], [self._count]
        torch._fused_adamw_(*vectors, lr=self.learning_rate, weight_decay=self.weight_decay, **ADAM)

    def state(self) -> State:
        vectors = torch.stack([self.weights, self._mean, self._square])
        return {"vectors": array(vectors), "count": self.count, "l2": self.l2}

    def restore(self, state: State) -> None:
        overwrite((self.weights, self._mean, self._square), state["vectors"])
        self.count, self.l2 = state["count"], state["l2"]


@contextmanager
def threads(count: int) -> Iterator[None]:
    """0 leaves it at PyTorch's own choice."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def computing(count: int = 1) -> Iterator[None]:
    """On one thread by default: more only slow small nets, and make results depend on the number of cores."""
    torch.set_flush_denormal(True)  # decayed weights otherwise slow every product many times over
    try:
        with threads(count):
            yield
    finally:
        torch.set_flush_denormal(False)
