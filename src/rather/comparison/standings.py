"""What the answers say of the contestants."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from rather.comparison.statistics import bradley_terry, confidence_sequence
from rather.feedback.records import Label, Query

ALPHA, Z = 0.05, 1.96
ALIKE = 0.4, 0.6  # a win rate that is known to lie within these is not worth more answers
ELO = 400 / math.log(10)  # points for a unit of log-odds


class Match(NamedTuple):
    """A query, and how its first item fared: the mean over its raters, whose answers are not independent."""

    query: Query
    outcome: float

    def outcome_of(self, name: str) -> float:
        return self.outcome if self.query.origins[0] == name else 1 - self.outcome


def matches_in(labels: Iterable[Label]) -> list[Match]:
    """In the order of asking. "Can't tell" counts for nothing."""
    verdicts = defaultdict[Query, list[float]](list)
    for label in labels:
        if label.answer.kind != "skip":
            verdicts[label.query].append(label.verdicts()[0, 1])
    return [Match(query, (1 + fmean(verdicts[query])) / 2) for query in sorted(verdicts, key=lambda each: each.id)]


@dataclass(frozen=True)
class Pair:
    """How `first` has fared against `second`. A tie counts as half a win, and there is no rate without a match."""

    first: str
    second: str
    wins: int
    ties: int
    losses: int
    win_rate: float | None
    interval: tuple[float, float]

    @classmethod
    def of(cls, first: str, second: str, matches: Sequence[Match], alpha: float) -> Self:
        outcomes = tuple(each.outcome_of(first) for each in matches if {*each.query.origins} == {first, second})
        wins, losses = sum(each > 0.5 for each in outcomes), sum(each < 0.5 for each in outcomes)
        rate = fmean(outcomes) if outcomes else None
        return cls(
            first, second, wins, len(outcomes) - wins - losses, losses, rate, confidence_sequence(outcomes, alpha)
        )

    @property
    def matches(self) -> int:
        return self.wins + self.ties + self.losses

    @property
    def winner(self) -> str | None:
        return self.first if self.interval[0] > 0.5 else self.second if self.interval[1] < 0.5 else None

    @property
    def clear(self) -> bool:
        return self.winner is not None or ALIKE[0] <= self.interval[0] <= self.interval[1] <= ALIKE[1]

    @property
    def verdict(self) -> str:
        if self.winner is not None:
            return f"{self.winner} is better than {self.second if self.winner == self.first else self.first}."
        return f"{self.first} and {self.second} {'are much alike' if self.clear else 'cannot be told apart yet'}."


@dataclass(frozen=True)
class Rating:
    """A Bradley-Terry strength in Elo points, from the contestants' mean. A lead of 400 is odds of ten to one."""

    name: str
    rating: float
    interval: tuple[float, float]


def pairs_of(names: Sequence[str], matches: Sequence[Match]) -> list[Pair]:
    """With Bonferroni's correction, so that all of the intervals hold together."""
    alpha = ALPHA / math.comb(len(names), 2)
    return [Pair.of(first, second, matches, alpha) for first, second in combinations(names, 2)]


def ratings_of(names: Sequence[str], matches: Sequence[Match]) -> list[Rating]:
    """The best first."""
    wins = np.zeros((len(names), len(names)))
    for query, outcome in matches:
        i, j = map(names.index, query.origins)
        wins[[i, j], [j, i]] += outcome, 1 - outcome
    points, spreads = ((ELO * each).tolist() for each in bradley_terry(wins))
    rows = zip(names, points, spreads, strict=True)
    ratings = [Rating(name, mean, (mean - Z * spread, mean + Z * spread)) for name, mean, spread in rows]
    return sorted(ratings, key=lambda each: -each.rating)
