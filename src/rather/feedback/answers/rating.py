"""How good one item is."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from rather.feedback.answers.base import BaseAnswer, Target, between, ordinal, spread_over

if TYPE_CHECKING:
    from torch import Tensor

CUTS = (-4.5, -1.5, 1.5, 4.5)


class Rating(BaseAnswer):
    """`rating` runs from 1 (very bad) to 5 (very good)."""

    fixed_k = 1
    example = '"4"'
    kind: Literal["rating"] = "rating"
    rating: int = Field(ge=1, le=5)

    @staticmethod
    def log_probabilities(scores: Tensor) -> Tensor:
        """The cuts are fixed: the model's own bias and scale adapt to them."""
        return ordinal(scores, CUTS)

    def targets(self, k: int) -> list[Target]:
        return [Target(spread_over([self.rating - 1], 5))]

    def verdicts(self, k: int) -> dict[tuple[int, ...], float]:
        return {(0,): (self.rating - 3) / 2}

    @staticmethod
    def bounds(verdict: float) -> tuple[float, float]:
        return between(CUTS, round(2 * verdict) + 2)

    @classmethod
    def from_scores(cls, scores: np.ndarray, margin: float) -> Self:
        return cls(rating=1 + int(np.digitize(scores[0], [-1, -1 / 3, 1 / 3, 1])))

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls.model_validate({"rating": text}, strict=False)

    def __str__(self) -> str:
        return str(self.rating)
