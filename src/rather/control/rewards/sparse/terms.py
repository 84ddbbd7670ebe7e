"""Simple functions of one step: a quantity, such as a number or a distance, put through a curve."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

import numpy as np

from rather.normalisation import LIMIT
from rather.runs.checkpoints import State

SLIGHT = 0.01  # a change in one step, in standard deviations, that counts as next to none
LONGEST = 3  # columns in a point
BLOCK = 2**17  # values worked on at a time, which keeps them in the cache


class Quantity(IntEnum):
    """Of the inputs `first` and `second`. Stored rewards hold these numbers."""

    VALUE = 0
    # Between the points of this many columns that begin there, since neighbours are often one thing's coordinates.
    GAP, PLANAR, SPATIAL = 1, 2, 3
    PRODUCT = 4


class Curve(IntEnum):
    """Stored rewards hold these numbers."""

    LINE, SQUARE, VEE, BUMP, LOG = range(5)


CURVES: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    Curve.LINE: lambda z: z,
    Curve.SQUARE: np.square,
    Curve.VEE: np.abs,
    Curve.BUMP: lambda z: 1 / (1 + z * z),
    Curve.LOG: lambda z: np.log(1 + np.abs(z)),
}


def with_indices(observations: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Adds a column for each one-hot value's index, which is often a coordinate or a count.

    `ranks` has each column's place in its group, and is 0 for any other.
    """
    if not ranks.any():
        return observations
    return np.hstack([observations, np.add.reduceat(observations * ranks, np.flatnonzero(ranks == 1), axis=1)])


@dataclass(frozen=True)
class Inputs:
    """Lays steps out as [inputs, steps]: after, action, before, effort, jolt, and an origin of zeros."""

    mean: np.ndarray  # of the first three, over the rated steps
    spread: np.ndarray
    width: int  # of an observation, with its indices
    ranks: np.ndarray
    order: np.ndarray  # where each column of a step is found, and what is added to it, in spaces other than its first
    shifts: np.ndarray

    def __call__(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        table, width = np.zeros((self.origin + LONGEST, len(actions)), np.float32), self.width
        rows = np.vstack([after.T, actions.T, before.T])[self.order] + self.shifts[:, None]
        after, actions, before = np.split(rows.T, [len(self.ranks), len(rows) - len(self.ranks)], axis=1)
        parts = with_indices(after, self.ranks), actions, with_indices(before, self.ranks)
        np.concatenate([each.T for each in parts], out=table[: self.effort])
        reach = LIMIT * self.spread
        np.clip(table[: self.effort], (self.mean - reach)[:, None], (self.mean + reach)[:, None], table[: self.effort])
        table[self.effort] = np.square(table[width : self.before]).mean(axis=0)
        # A crash and a landing can end in nearly one state, but their last steps differ by orders of magnitude.
        changes = np.abs(table[:width] - table[self.before : self.effort]) / (SLIGHT * self.spread[:width, None])
        table[self.jolt] = np.log(1 + changes).mean(axis=0)
        return table

    def earlier(self, table: np.ndarray) -> np.ndarray:
        """With each step's first observation in place of its second."""
        return np.vstack([table[self.before : self.effort], table[self.width :]])

    def standardised(self, table: np.ndarray, places: np.ndarray) -> np.ndarray:
        return np.asarray((table[places] - self.mean[places, None]) / self.spread[places, None])

    @property
    def before(self) -> int:
        return len(self.mean) - self.width

    @property
    def effort(self) -> int:
        """The actions' mean square."""
        return len(self.mean)

    @property
    def jolt(self) -> int:
        return self.effort + 1

    @property
    def origin(self) -> int:
        return self.effort + 2


@dataclass(frozen=True)
class Terms:
    """Each is curve((quantity − centre) / scale)."""

    codes: np.ndarray  # [terms, 4]: curve, quantity, first, second
    placings: np.ndarray  # [terms, 2]: centre, scale

    @classmethod
    def joined(cls, parts: "Sequence[Terms]") -> "Terms":
        return cls(np.concatenate([each.codes for each in parts]), np.concatenate([each.placings for each in parts]))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, chosen: np.ndarray) -> "Terms":
        return Terms(self.codes[chosen], self.placings[chosen])

    def __call__(
        self, inputs: Inputs, table: np.ndarray, summary: Callable[[np.ndarray], np.ndarray] = np.asarray
    ) -> np.ndarray:
        """[terms, steps], or each term's `summary` of its steps, which spares holding them all."""
        return np.concatenate([summary(table[:0]), *map(summary, self._blocks(inputs, table))])

    def _blocks(self, inputs: Inputs, table: np.ndarray) -> Iterator[np.ndarray]:
        size = max(1, BLOCK // max(1, table.shape[1]))
        for curve, quantity, start, stop in self._runs:
            for some in (slice(first, min(first + size, stop)) for first in range(start, stop, size)):
                values = measure(quantity, self.codes[some, 2], self.codes[some, 3], inputs, table)
                values -= self.placings[some, :1]
                values /= self.placings[some, 1:]
                yield CURVES[curve](values)

    def state_dict(self) -> State:
        return {"codes": self.codes, "placings": self.placings}

    @cached_property
    def _runs(self) -> list[tuple[int, int, int, int]]:
        """Of terms that are worked out alike: their curve, their quantity, and where they start and stop."""
        changes = np.flatnonzero(np.diff(self.codes[:, :2], axis=0).any(axis=1)) + 1
        spans = pairwise([0, *changes.tolist(), len(self)] if len(self) else [])
        return [(int(self.codes[start, 0]), int(self.codes[start, 1]), start, stop) for start, stop in spans]


def measure(quantity: int, first: np.ndarray, second: np.ndarray, inputs: Inputs, table: np.ndarray) -> np.ndarray:
    """[terms, steps]"""
    if quantity == Quantity.VALUE:
        return np.asarray(table[first])
    if quantity == Quantity.PRODUCT:
        return np.asarray(inputs.standardised(table, first) * inputs.standardised(table, second))
    return np.asarray(np.sqrt(sum(np.square(table[first + n] - table[second + n]) for n in range(quantity))))
