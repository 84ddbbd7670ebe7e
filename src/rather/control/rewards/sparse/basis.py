"""A set of terms, and their values over whole segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rather.control.data.segments import Segment
from rather.control.rewards.base import batches, steps_of
from rather.control.rewards.sparse.terms import Inputs, Terms
from rather.runs.checkpoints import State

LEAST_ENDING_VARIANCE = 0.25  # since the first few endings may be all alike
FLAT = 1e-4  # a term's spread, below which it is only rounding


class Design(NamedTuple):
    """A segment's score is `features @ weights`. A step earns `(term − offset) / unit` for each weight."""

    features: np.ndarray  # [segments, terms]
    offsets: np.ndarray
    units: np.ndarray  # infinite for a term that never varies

    def of(self, terms: np.ndarray) -> "Design":
        return Design(*(each[..., terms] for each in self))


@dataclass(frozen=True)
class Basis:
    """Its terms are numbered through all three sets in turn."""

    inputs: Inputs
    steps: Terms  # which each step earns
    progress: Terms  # potentials, whose change a step earns
    endings: Terms  # which a step earns if the episode terminates there

    def __getitem__(self, chosen: np.ndarray) -> Self:
        masks = self.split(np.isin(np.arange(sum(map(len, self._sets))), chosen))
        return type(self)(self.inputs, *(terms[mask] for terms, mask in zip(self._sets, masks, strict=True)))

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """From [..., terms] to the part for each set."""
        return np.split(values, np.cumsum([len(self.steps), len(self.progress)]), axis=-1)

    def changes(self, table: np.ndarray) -> np.ndarray:
        """In the potentials: [terms, steps]."""
        return np.asarray(self.progress(self.inputs, table) - self.progress(self.inputs, self.inputs.earlier(table)))

    def design(self, segments: Sequence[Segment], sample: np.ndarray) -> Design:
        """Terms are standardised, so that one prior suits them all. `sample` is a table of some of their steps."""
        played, lengths = np.array([(each.steps, each.steps + each.padding) for each in segments], np.float32).T[
            ..., None
        ]
        ended = np.array([[each.terminated] for each in segments])
        sums, changes, lasts = map(np.concatenate, zip(*map(self._totals, batches(segments)), strict=True))

        mean, spread = self.steps(self.inputs, sample, lambda values: np.stack([values.mean(1), values.std(1)], -1)).T
        spread = _unit(np.maximum(spread, (sums / played).std(0)))  # the sample may have missed a rare event
        pace = _unit(np.sqrt(np.square(changes).mean(0))) / lengths.mean()
        endings = lasts[ended[:, 0]] if ended.any() else np.zeros_like(lasts[:1])
        usual, variety = endings.mean(0), np.sqrt(endings.var(0) + LEAST_ENDING_VARIANCE) / lengths.max()

        offsets, units = np.concatenate([mean, np.zeros_like(pace), usual]), np.concatenate([spread, pace, variety])
        totals = np.hstack([sums - played * mean, changes, ended * (lasts - usual)])
        return Design(totals / lengths / units, offsets, units)

    def state_dict(self) -> State:
        return {"inputs": vars(self.inputs), "sets": [each.state_dict() for each in self._sets]}

    @classmethod
    def from_state_dict(cls, state: State) -> Self:
        return cls(Inputs(**state["inputs"]), *(Terms(**each) for each in state["sets"]))

    @property
    def _sets(self) -> tuple[Terms, Terms, Terms]:
        return self.steps, self.progress, self.endings

    def _totals(self, segments: Sequence[Segment]) -> list[np.ndarray]:
        """For each set, [segments, terms]."""
        before, actions, after, _ = steps_of(segments)
        table, stops = self.inputs(before, actions, after), np.cumsum([each.steps for each in segments])
        starts = np.r_[0, stops[:-1]]
        sums = self.steps(self.inputs, table, lambda values: np.add.reduceat(values, starts, axis=1))
        whole = self.inputs(before[starts], actions[starts], after[stops - 1])
        return [sums.T, self.changes(whole).T, self.endings(self.inputs, table[:, stops - 1]).T]


def _unit(spread: np.ndarray) -> np.ndarray:
    return np.where(spread > FLAT, spread, np.inf)
