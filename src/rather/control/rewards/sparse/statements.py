"""Breaks answers of any kind into statements about one segment's score, or the gap between two."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rather.control.data.segments import Segment
from rather.feedback.records import Label
from rather.feedback.reliability import peers
from rather.loop.posterior import Evidence


class Statement(NamedTuple):
    """That the first segment's score, less the second's if there is one, lies within the bounds of a verdict."""

    place: int  # of its answer
    first: int
    second: int  # the same as the first, if it is about that alone
    verdict: float


class Statements:
    """Those of some answers, in order, and the segments that they are about."""

    def __init__(self, labels: Sequence[Label], rated: Mapping[str, Segment], weigh_raters: bool) -> None:
        self.labels, self._rated = labels, rated
        self.segments, self._numbers = list[Segment](), dict[tuple[str, int, int], int]()
        self.each = [each for place, label in enumerate(labels) for each in self._of(place, label)]
        self.places = np.array([each.place for each in self.each])
        self._raters = peers(labels)[self.places] if weigh_raters else 0
        self.pairs = np.array([(each.first, each.second) for each in self.each])
        said = [(labels[each.place].answer, each.verdict) for each in self.each]
        self._bounds = np.array([answer.bounds(verdict) for answer, verdict in said])
        # A random answer is as likely to be a tie, or a strong one, as any answer of its kind is.
        sorts = [(answer.kind, abs(verdict)) for answer, verdict in said]
        counts, totals = Counter(sorts), Counter(kind for kind, _ in sorts)
        self._guesses = np.array([counts[kind, size] / totals[kind] / (2 if size else 1) for kind, size in sorts])
        # The pairs within a ranking of k say no more than k − 1 others would.
        items = np.array([len(label.query.items) for label in labels])
        self._powers = np.where(items > 1, (items - 1) / np.bincount(self.places, minlength=len(items)).clip(1), 1)

    def features(self, design: np.ndarray) -> np.ndarray:
        """Adds to [segments, terms] a column for any ending, and one for the absorbing state."""
        return np.hstack([design, self._endings])

    def evidence(self, features: np.ndarray, trust: np.ndarray) -> Evidence:
        """`trust` is for each answer. A last column is added, for the origin of absolute ones."""
        first, second = self.pairs.T
        alone = (first == second)[:, None]
        rows = np.hstack([features[first] - ~alone * features[second], alone])
        return Evidence(rows, self._bounds, self._guesses, trust[self.places], self._powers[self.places], self._raters)

    @cached_property
    def _endings(self) -> np.ndarray:
        steps, padding, ended = np.array([(each.steps, each.padding, each.terminated) for each in self.segments]).T
        lengths = steps + padding
        return np.column_stack([ended * lengths.max() / lengths, padding / lengths])

    def _of(self, place: int, label: Label) -> Iterator[Statement]:
        items, verdicts, start = label.query.items, label.verdicts(), 0
        if not label.answer.per_step:
            for unit, verdict in verdicts.items():
                yield Statement(place, self._number(items[unit[0]]), self._number(items[unit[-1]]), verdict)
            return
        for verdict, run in groupby(verdicts.values()):  # a stretch of like marks is one judgement
            number = self._number(items[0], start, start := start + len(list(run)))
            yield Statement(place, number, number, verdict)

    def _number(self, item: str, start: int = 0, stop: int = 0) -> int:
        if (item, start, stop) not in self._numbers:
            self._numbers[item, start, stop] = len(self.segments)
            self.segments.append(self._rated[item].part(start, stop) if stop else self._rated[item])
        return self._numbers[item, start, stop]
