"""Classifiers that vote on each step, with the interface of any reward model."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rather.control.rewards.ensemble import Features, RewardEnsemble

CLASSES = ("bad", "plain", "good")  # worth -1, 0 and 1


class ClassifierEnsemble(RewardEnsemble):
    """Each member calls a step bad, plain or good, and the majority gives the reward."""

    KIND = "committee"
    OUTPUTS = len(CLASSES)

    @property
    def learned(self) -> list[Tensor]:
        return [*self.nets.parameters, *(self.encoder.parameters if self.encoder else [])]

    def forward(self, features: Features) -> Tensor:
        """Each member's vote."""
        return self.logits(features).argmax(-1).float() - 1

    def verdict(self, outputs: np.ndarray) -> np.ndarray:
        """A step is good or bad only if most members say so."""
        return np.asarray(np.trunc(np.median(outputs, axis=0)))

    @torch.no_grad()
    def merge(self, members: Sequence["ClassifierEnsemble"]) -> None:
        """Takes in ensembles of one, each calibrated as this is."""
        for ours, *theirs in zip(self.learned, *(member.learned for member in members), strict=True):
            ours.copy_(torch.cat(theirs))
        self._gains = np.ones_like(self._gains)
