"""Can't tell: an answer to any query, which is counted and never trained on."""

from typing import Literal

from rather.feedback.answers.base import BaseAnswer, Target


class Skip(BaseAnswer):
    """The rater cannot tell."""

    kind: Literal["skip"] = "skip"

    def targets(self, k: int) -> list[Target]:
        return []

    def verdicts(self, k: int) -> dict[tuple[int, ...], float]:
        return {}

    def __str__(self) -> str:
        return "skip"
