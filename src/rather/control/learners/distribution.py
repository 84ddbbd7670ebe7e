"""What an actor's outputs mean: a Gaussian over the continuous columns, and a choice for each one-hot group."""

from typing import Self

import torch
from torch import Tensor

from rather.control.envs.masks import ILLEGAL
from rather.control.envs.spaces import Layout
from rather.control.nets.mlp import MINUS_ONE
from rather.control.policies.policy import LOG_STD_RANGE


class Distribution:
    """One for each row of `outputs`. Log-probabilities and entropy are up to a constant."""

    def __init__(self, layout: Layout, outputs: Tensor, log_std: Tensor, masks: Tensor | None = None) -> None:
        outputs = outputs if masks is None else outputs.where(masks, ILLEGAL)
        self._continuous = layout.continuous
        self._choices = [(columns, outputs[:, columns].log_softmax(-1)) for columns in layout.choices]
        self._means, self._log_std = self._gaussian(outputs), log_std.clamp(*LOG_STD_RANGE)
        self._unclamped, self._precision = self._log_std == log_std, self._log_std.neg().exp()

    def log_probabilities(self, samples: Tensor) -> Tensor:
        deviations = self._deviations(samples)
        total = self._log_std.sum().neg().sub((deviations * deviations).sum(-1), alpha=0.5)
        return sum(((logits * samples[:, columns]).sum(-1) for columns, logits in self._choices), total)

    def entropy(self) -> Tensor:
        return sum((-(logits.exp() * logits).sum(-1).mean() for _, logits in self._choices), self._log_std.sum())

    def divergence(self, old: Self) -> Tensor:
        """The mean of KL(old, this)."""
        widening, shifts = self._log_std - old._log_std, (self._means - old._means) * self._precision
        total = (widening + 0.5 * ((-2 * widening).exp() + shifts.square() - 1)).sum(-1)
        for (_, before), (_, now) in zip(old._choices, self._choices, strict=True):
            total = total + (before.exp() * (before - now)).sum(-1)
        return total.mean()

    def slopes(self, samples: Tensor, weights: Tensor, bonus: float) -> tuple[Tensor, Tensor]:
        """Of `weights @ log_probabilities + bonus * entropy`, at the outputs and at the log standard deviations."""
        deviations, column = self._deviations(samples), weights.unsqueeze(1)
        at_means = column * deviations * self._precision
        at_log_std = (weights @ (deviations * deviations + MINUS_ONE) + bonus) * self._unclamped
        if not self._choices:
            return at_means, at_log_std
        at_outputs = torch.empty_like(samples)
        at_outputs[:, self._continuous] = at_means
        for columns, logits in self._choices:
            chances = logits.exp()
            at_entropy = chances * ((chances * logits).sum(-1, keepdim=True) - logits) / len(samples)
            at_outputs[:, columns] = column * (samples[:, columns] - chances) + bonus * at_entropy
        return at_outputs, at_log_std

    def _deviations(self, samples: Tensor) -> Tensor:
        return (self._gaussian(samples) - self._means) * self._precision

    def _gaussian(self, rows: Tensor) -> Tensor:
        return rows[:, self._continuous] if self._choices else rows
