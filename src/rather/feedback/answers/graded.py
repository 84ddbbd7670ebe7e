"""Which of two items is better, and by how much."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from rather.feedback.answers.base import TIE, BaseAnswer, Target, between, ordinal, spread_over

if TYPE_CHECKING:
    from torch import Tensor

MUCH = 4.0  # the gap in score at which "much better" is as likely as not
OUTCOMES = {-2: [0], -1: [1], 0: [1, 2], 1: [2], 2: [3]}
WORDS = {2: "A much", 1: "A slightly", 0: "equal", -1: "B slightly", -2: "B much"}


class Graded(BaseAnswer):
    """`grade` runs from 2 (the first is much better) through 0 (equal) to -2 (the second is)."""

    fixed_k = 2
    example = '"A much", "B slightly" or "equal"'
    kind: Literal["graded"] = "graded"
    grade: int = Field(ge=-2, le=2)

    @staticmethod
    def log_probabilities(scores: Tensor) -> Tensor:
        """Second much, second slightly, first slightly, first much. Each side sums to Bradley-Terry."""
        return ordinal(scores[..., :1] - scores[..., 1:], [-MUCH, 0, MUCH])

    def targets(self, k: int) -> list[Target]:
        return [Target(spread_over(OUTCOMES[self.grade], 4))]

    def verdicts(self, k: int) -> dict[tuple[int, ...], float]:
        return {(0, 1): self.grade / 2}

    @staticmethod
    def bounds(verdict: float) -> tuple[float, float]:
        return between([-MUCH, 0, MUCH], *OUTCOMES[round(2 * verdict)]) if verdict else (-TIE, TIE)

    @classmethod
    def from_scores(cls, scores: np.ndarray, margin: float) -> Self:
        gap = scores[0] - scores[1]
        return cls(grade=0 if abs(gap) <= margin else int(np.sign(gap)) * (2 if abs(gap) > 1 else 1))

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls(grade=2 - [words.upper() for words in WORDS.values()].index(text))

    def __str__(self) -> str:
        return WORDS[self.grade]

    def reordered(self, order: Sequence[int]) -> Self:
        return type(self)(grade=-self.grade if order[0] else self.grade)
