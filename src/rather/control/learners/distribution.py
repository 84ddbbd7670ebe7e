"""What an actor's outputs mean: a Gaussian over the continuous columns, and a choice for each one-hot group."""

import math
from typing import Self

from torch import Tensor

from rather.control.envs.masks import ILLEGAL
from rather.control.envs.spaces import Layout
from rather.control.policies.policy import LOG_STD_RANGE

NORMAL_ENTROPY = 0.5 * math.log(2 * math.pi * math.e)  # of a standard normal


class Distribution:
    """One for each row of `outputs`. Log-probabilities and entropy are up to a constant."""

    def __init__(self, layout: Layout, outputs: Tensor, log_std: Tensor, masks: Tensor | None = None) -> None:
        outputs = outputs if masks is None else outputs.where(masks, ILLEGAL)
        self.continuous = layout.continuous
        self.choices = [(columns, outputs[:, columns].log_softmax(-1)) for columns in layout.choices]
        self._means, self.log_std = self._gaussian(outputs), log_std.clamp(*LOG_STD_RANGE)
        self.inverse_std = self.log_std.neg().exp()

    def log_probabilities(self, samples: Tensor) -> Tensor:
        deviations = self.deviations(samples)
        total = self.log_std.sum().neg().sub((deviations * deviations).sum(-1), alpha=0.5)
        return sum(((logits * samples[:, columns]).sum(-1) for columns, logits in self.choices), total)

    def entropy(self) -> Tensor:
        return sum((-(logits.exp() * logits).sum(-1).mean() for _, logits in self.choices), self.log_std.sum())

    def kl_divergence(self, old: Self) -> Tensor:
        """The mean of KL(old, this)."""
        widening, shifts = self.log_std - old.log_std, (self._means - old._means) * self.inverse_std
        total = (widening + 0.5 * ((-2 * widening).exp() + shifts.square() - 1)).sum(-1)
        for (_, before), (_, now) in zip(old.choices, self.choices, strict=True):
            total = total + (before.exp() * (before - now)).sum(-1)
        return total.mean()

    def deviations(self, samples: Tensor) -> Tensor:
        """Of the continuous columns from their means, in standard deviations."""
        return (self._gaussian(samples) - self._means) * self.inverse_std

    def _gaussian(self, rows: Tensor) -> Tensor:
        return rows[:, self.continuous] if self.choices else rows
