"""The best of k items."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from rather.feedback.answers.base import LETTERS, BaseAnswer, Target, spread_over

if TYPE_CHECKING:
    from torch import Tensor


class Choice(BaseAnswer):
    """`best` is the position of the best item, or null when all are equal."""

    example = '"A", "B" or "equal"'
    kind: Literal["choice"] = "choice"
    best: int | None

    @staticmethod
    def log_probabilities(scores: Tensor) -> Tensor:
        """P(i is best) = softmax(scores)[i] (Luce). At k = 2 this is Bradley-Terry."""
        return scores.log_softmax(-1)

    def targets(self, k: int) -> list[Target]:
        return [Target(spread_over(range(k) if self.best is None else [self.best], k))]

    def verdicts(self, k: int) -> dict[tuple[int, ...], float]:
        pairs = [(i, j) for j in range(k) for i in range(j) if self.best in (None, i, j)]
        return {(i, j): (self.best == i) - (self.best == j) for i, j in pairs}

    @classmethod
    def from_scores(cls, scores: np.ndarray, margin: float) -> Self:
        return cls(best=None if np.ptp(scores) <= margin else int(scores.argmax()))

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls(best=None if text == "EQUAL" else list(LETTERS).index(text))

    def __str__(self) -> str:
        return "equal" if self.best is None else LETTERS[self.best]

    def fits(self, k: int, steps: int) -> bool:
        return self.best is None or 0 <= self.best < k

    def reordered(self, order: Sequence[int]) -> Self:
        return type(self)(best=None if self.best is None else order[self.best])
