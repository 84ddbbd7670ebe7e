"""Breaks answers of any kind into statements about one segment's score, or the gap between two."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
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

    def evidence(self, features: np.ndarray, trust: np.ndarray, used: np.ndarray) -> Evidence:
        """`trust` and `used` are for each answer. A last column is added, for the origin of absolute ones."""
        first, second = self.pairs.T
        alone, answers = (first == second)[:, None], [self.labels[place].answer for place in self.places]
        rows = np.hstack([features[first] - ~alone * features[second], alone], dtype=float)
        bounds = np.array([answer.bounds(each.verdict) for answer, each in zip(answers, self.each, strict=True)])
        # A random answer is as likely to be a tie, or a strong one, as any answer of its kind is.
        sorts = [(answer.kind, abs(each.verdict)) for answer, each in zip(answers, self.each, strict=True)]
        counts, totals = Counter(sorts), Counter(kind for kind, _ in sorts)
        guesses = np.array([counts[kind, size] / totals[kind] / (2 if size else 1) for kind, size in sorts])
        # The pairs within a ranking of k say no more than k − 1 others would.
        items = np.array([len(label.query.items) for label in self.labels])
        powers = np.where(items > 1, (items - 1) / np.bincount(self.places, minlength=len(items)).clip(1), 1)
        return Evidence(rows, bounds, guesses, trust[self.places], (powers * used)[self.places], self._raters)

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
