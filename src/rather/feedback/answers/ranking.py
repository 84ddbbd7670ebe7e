"""An order of k items, with ties."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import permutations
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from rather.feedback.answers.base import LETTERS, BaseAnswer, Target, spread_over

if TYPE_CHECKING:
    from torch import Tensor


@cache
def orders(k: int) -> np.ndarray:
    """Every order of k items, best first: [k!, k]."""
    return np.array(list(permutations(range(k))))


@cache
def _subsets(k: int) -> tuple[np.ndarray, np.ndarray]:
    """The members of each non-empty subset [subsets, k], and those each order picks from [subsets, k!]."""
    members = np.arange(1, 2**k)[:, None] >> np.arange(k) & 1
    picked_from = np.zeros((2**k - 1, len(orders(k))))
    unpicked = np.cumsum(2 ** orders(k)[:, ::-1], axis=1)
    picked_from[unpicked - 1, np.arange(len(orders(k)))[:, None]] = 1
    return members, picked_from


class Ranking(BaseAnswer):
    """`ranks` has a rank for each item: 0 is best, and equal ranks tie."""

    example = '"B > A = C"'
    kind: Literal["ranking"] = "ranking"
    ranks: list[int]

    @staticmethod
    def log_probabilities(scores: Tensor) -> Tensor:
        """Plackett-Luce: P(order) = Π exp(score of the next pick) / Σ exp(scores not yet picked)."""
        members, picked_from = map(scores.new_tensor, _subsets(scores.shape[-1]))
        totals = (scores[..., None, :] + members.log()).logsumexp(-1)
        return scores.sum(-1, keepdim=True) - totals @ picked_from

    def targets(self, k: int) -> list[Target]:
        # A tie stands for every order that breaks it, as "equal" stands for both choices.
        allowed = (np.diff(np.array(self.ranks)[orders(k)]) >= 0).all(axis=1)
        return [Target(spread_over(np.flatnonzero(allowed).tolist(), len(allowed)))]

    def verdicts(self, k: int) -> dict[tuple[int, ...], float]:
        return {(i, j): float(np.sign(self.ranks[j] - self.ranks[i])) for j in range(k) for i in range(j)}

    @classmethod
    def from_scores(cls, scores: np.ndarray, margin: float) -> Self:
        order = np.argsort(-scores)
        ranks = np.cumsum([0, *(-np.diff(scores[order]) > margin)])
        return cls(ranks=ranks[np.argsort(order)].tolist())

    @classmethod
    def from_text(cls, text: str) -> Self:
        tiers = [tier.split("=") for tier in text.replace(" ", "").split(">")]
        ranked = sorted((letter, rank) for rank, tier in enumerate(tiers) for letter in tier)
        if [letter for letter, _ in ranked] != list(LETTERS[: len(ranked)]):
            raise ValueError(text)
        return cls(ranks=[rank for _, rank in ranked])

    def __str__(self) -> str:
        tiers = [[LETTERS[i] for i, r in enumerate(self.ranks) if r == rank] for rank in sorted({*self.ranks})]
        return " > ".join(" = ".join(tier) for tier in tiers)

    def fits(self, k: int, steps: int) -> bool:
        return len(self.ranks) == k and all(0 <= rank < k for rank in self.ranks)

    def reordered(self, order: Sequence[int]) -> Self:
        return type(self)(ranks=[self.ranks[i] for i in np.argsort(order)])
