"""Between arrays and tensors, and how PyTorch computes here."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from rather.blas import one_blas_thread


def array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def finite(values: Mapping[str, Tensor | float]) -> dict[str, float]:
    """As plain numbers, without any that has overflowed."""
    return {name: number for name, value in values.items() if math.isfinite(number := float(value))}


def overwrite(tensors: Iterable[Tensor], arrays: Iterable[np.ndarray]) -> None:
    for tensor, values in zip(tensors, arrays, strict=True):
        tensor.detach().copy_(torch.from_numpy(values))


def flatten(parameters: Sequence[Tensor]) -> Tensor:
    """Moves parameters into one vector, of which each becomes a view."""
    flat = torch.cat([parameter.detach().ravel() for parameter in parameters])
    for parameter, part in zip(parameters, flat.split([p.numel() for p in parameters]), strict=True):
        parameter.data = part.view_as(parameter)
    return flat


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
        with threads(count), one_blas_thread():
            yield
    finally:
        torch.set_flush_denormal(False)
