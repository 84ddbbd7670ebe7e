"""Cuts work into batches. The order in which entries are trained on follows from the seed and the step alone."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from rather.text.data.entries import Entry


def batch_at(entries: Sequence[Entry], step: int, count: int, seed: int) -> list[Entry]:
    """A step's batch. Each pass over the entries has its own order."""
    places = [divmod(n, len(entries)) for n in range(step * count, (step + 1) * count)]
    return [entries[shuffled(len(entries), seed, epoch)[place]] for epoch, place in places]


@lru_cache(maxsize=4)
def shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch + 1, count]).permutation(count)


def chunks(work: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (work[start : start + size] for start in range(0, len(work), size))


def by_length(lengths: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    """Places in groups of like length, so that little of a pass is padding."""
    return chunks(np.argsort(lengths, kind="stable").tolist(), size)
