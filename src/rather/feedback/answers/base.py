"""What every kind of answer provides, and the likelihoods that they share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from torch import Tensor

LETTERS = "ABCDEF"
TIE = 1.0  # the gap in score within which items look equal


class Target(NamedTuple):
    """What an answer says, as a distribution over its kind's outcomes."""

    outcomes: np.ndarray
    step: int | None = None  # None when it is about whole items
    weight: float = 1.0


class BaseAnswer(BaseModel):
    """An answer. Its class is its kind, which has a likelihood, a simulation and a text form."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    fixed_k: ClassVar[int | None] = None  # how many items it is about, unless the run chooses
    per_step: ClassVar[bool] = False
    by_people: ClassVar[bool] = True  # if not, it is simulated from scores in their own units
    example: ClassVar[str]  # of the text form

    @staticmethod
    def log_probabilities(scores: Tensor) -> Tensor:
        """From item scores [..., k] to the log-probability of each outcome [..., outcomes]."""
        raise NotImplementedError

    @classmethod
    def losses(cls, scores: Tensor, targets: Tensor, errors: Tensor) -> Tensor:
        """Of each answer, given the chance that it is a random one."""
        return cross_entropy(cls.log_probabilities(scores), targets, errors)

    def targets(self, k: int) -> list[Target]:
        raise NotImplementedError

    def verdicts(self, k: int) -> dict[tuple[int, ...], float]:
        """From -1 to 1 for each pair, item or step judged, so that two raters can be compared."""
        raise NotImplementedError

    @staticmethod
    def bounds(verdict: float) -> tuple[float, float]:
        """Between which the score, or the gap between two, was seen to lie."""
        return (-TIE, TIE) if not verdict else (0, np.inf) if verdict > 0 else (-np.inf, 0)

    @classmethod
    def from_scores(cls, scores: np.ndarray, margin: float) -> Self:
        """The answer of a rater who sees standard scores, and calls those within `margin` equal."""
        raise NotImplementedError

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Reads what `str` wrote, in upper case with single spaces. Raises ValueError otherwise."""
        raise NotImplementedError

    def fits(self, k: int, steps: int) -> bool:
        """Whether this can be the answer about `k` items, of which the first has `steps` steps."""
        return True

    def reordered(self, order: Sequence[int]) -> Self:
        """The same answer, once the item at position i has moved to position order[i]."""
        return self


def with_rater_error(log_probabilities: Tensor, error: Tensor) -> Tensor:
    """log((1 − error) P + error / outcomes): a share of the answers is taken to be random.

    Christiano et al. (2017), section 2.2.3. Shapes: [..., outcomes] and [...].
    """
    error = error[..., None]
    return (log_probabilities + (-error).log1p()).logaddexp((error / log_probabilities.shape[-1]).log())


def cross_entropy(log_probabilities: Tensor, targets: Tensor, error: Tensor) -> Tensor:
    """The loss of each answer, given as a distribution over outcomes."""
    return -(targets * with_rater_error(log_probabilities, error)).sum(-1)


def ordinal(score: Tensor, cuts: Sequence[float]) -> Tensor:
    """Cumulative logit: P(outcome > j) = σ(score − cuts[j]). From [..., 1] to [..., len(cuts) + 1]."""
    edges = score.new_tensor([-np.inf, *cuts, np.inf])
    low, high = edges[:-1], edges[1:]
    zero = score.new_zeros(())
    # σ(s − low) − σ(s − high) as a product, which keeps its precision far out in the tails.
    return (low - high).expm1().neg().log() - (low - score).logaddexp(zero) - (score - high).logaddexp(zero)


def between(cuts: Sequence[float], outcome: int) -> tuple[float, float]:
    edges = -np.inf, *cuts, np.inf
    return edges[outcome], edges[outcome + 1]


def spread_over(outcomes: Sequence[int], count: int) -> np.ndarray:
    """The uniform distribution on some of `count` outcomes."""
    target = np.zeros(count, np.float32)
    target[list(outcomes)] = 1 / len(outcomes)
    return target
