"""Advantage actor-critic (Mnih et al. 2016): one gradient step for each short rollout."""

import numpy as np

from rather.control.config import Config
from rather.control.learners.on_policy import MAX_GRADIENT_NORM, Batch, OnPolicy
from rather.control.spaces import Spaces


class A2c(OnPolicy):
    def __init__(self, spaces: Spaces, config: Config, rng: np.random.Generator) -> None:
        super().__init__(spaces, config, config.a2c, rng)

    def _improve(self, batch: Batch) -> None:
        self._optimiser.descend(self._value_loss(batch) - self._objective(batch), MAX_GRADIENT_NORM)

    def _scaled(self, gains: np.ndarray) -> np.ndarray:
        # A rollout is too short to standardise by: once play is good, that would only magnify noise.
        return np.asarray(gains / self._returns.spread, np.float32)
