"""The loss that every kind of answer shares."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


def with_rater_error(log_probabilities: Tensor, error: Tensor) -> Tensor:
    """log((1 − error) P + error / outcomes): a share of the answers is taken to be random.

    Christiano et al. (2017), section 2.2.3. Shapes: [..., outcomes] and [...].
    """
    error = error[..., None]
    return (log_probabilities + (-error).log1p()).logaddexp((error / log_probabilities.shape[-1]).log())


def cross_entropy(log_probabilities: Tensor, targets: Tensor, error: Tensor) -> Tensor:
    """The loss of each answer, given as a distribution over outcomes."""
    return -(targets * with_rater_error(log_probabilities, error)).sum(-1)
