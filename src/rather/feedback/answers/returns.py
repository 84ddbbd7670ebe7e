"""The true totals of two items, for testing regression against comparison. No person can give them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat

from rather.feedback.answers.base import BaseAnswer, Target

if TYPE_CHECKING:
    from torch import Tensor


class Returns(BaseAnswer):
    """`returns` has each item's total, in the teacher's own units."""

    fixed_k = 2
    by_people = False
    example = '"returns 3.5 -1"'
    kind: Literal["returns"] = "returns"
    returns: list[FiniteFloat] = Field(min_length=2, max_length=2)

    @classmethod
    def losses(cls, scores: Tensor, targets: Tensor, errors: Tensor) -> Tensor:
        return (scores - targets).square().mean(-1)

    def targets(self, k: int) -> list[Target]:
        return [Target(np.array(self.returns, np.float32))]

    def verdicts(self, k: int) -> dict[tuple[int, ...], float]:
        return {(0, 1): float(np.sign(self.returns[0] - self.returns[1]))}

    @classmethod
    def from_scores(cls, scores: np.ndarray, margin: float) -> Self:
        return cls(returns=scores.tolist())

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls(returns=list(map(float, text.removeprefix("RETURNS").split())))

    def __str__(self) -> str:
        return " ".join(["returns", *map(str, self.returns)])

    def reordered(self, order: Sequence[int]) -> Self:
        return type(self)(returns=[self.returns[index] for index in np.argsort(order)])
