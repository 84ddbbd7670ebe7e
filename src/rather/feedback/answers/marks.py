"""Single steps of one clip, marked good or bad."""

from __future__ import annotations

import re
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field

from rather.feedback.answers.base import BaseAnswer, Target, between, ordinal, spread_over

if TYPE_CHECKING:
    from torch import Tensor

CUTS = (-2.0, 2.0)
WORDS = {-1: "bad", 0: "plain", 1: "good"}


class Marks(BaseAnswer):
    """`marks` has one entry for each step: 1 for good, -1 for bad, 0 for unmarked."""

    fixed_k = 1
    per_step = True
    example = '"plain 10 good 5 bad 15"'
    kind: Literal["marks"] = "marks"
    marks: list[Annotated[int, Field(ge=-1, le=1)]] = Field(min_length=1)

    @staticmethod
    def log_probabilities(scores: Tensor) -> Tensor:
        """Bad, unmarked or good, from the score of one step."""
        return ordinal(scores, CUTS)

    def targets(self, k: int) -> list[Target]:
        # Each sort of mark weighs the same, or one marked step would drown among the unmarked.
        counts = {mark: self.marks.count(mark) for mark in set(self.marks)}
        return [
            Target(spread_over([mark + 1], 3), step, 1 / counts[mark] / len(counts))
            for step, mark in enumerate(self.marks)
        ]

    def verdicts(self, k: int) -> dict[tuple[int, ...], float]:
        return {(step,): mark for step, mark in enumerate(self.marks)}

    @staticmethod
    def bounds(verdict: float) -> tuple[float, float]:
        return between(CUTS, round(verdict) + 1)

    @classmethod
    def from_scores(cls, scores: np.ndarray, margin: float) -> Self:
        return cls(marks=(np.digitize(scores, [-2 / 3, 2 / 3]) - 1).tolist())

    @classmethod
    def from_text(cls, text: str) -> Self:
        if not re.fullmatch(r"((BAD|PLAIN|GOOD) \d{1,4} ){1,1000}", text + " "):
            raise ValueError(text)
        mark, words = {word.upper(): mark for mark, word in WORDS.items()}, text.split()
        runs = zip(words[::2], words[1::2], strict=True)
        return cls(marks=[mark[word] for word, length in runs for _ in range(int(length))])

    def __str__(self) -> str:
        return " ".join(f"{WORDS[mark]} {len(list(run))}" for mark, run in groupby(self.marks))

    def fits(self, k: int, steps: int) -> bool:
        return len(self.marks) == steps
