"""Holds NumPy and SciPy to one thread.

Each brings its own OpenBLAS, whose idle threads spin and starve the other's. A fit that uses both in turn then takes
several times as long on two cores as on one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController


@cache
def _pools() -> ThreadpoolController:
    import_module("scipy.linalg")  # only a library that is loaded can be found
    return ThreadpoolController().select(prefix="libscipy_openblas")  # theirs, and not PyTorch's


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _pools().limit(limits=1):
        yield
