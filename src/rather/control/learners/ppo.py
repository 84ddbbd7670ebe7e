"""Proximal policy optimisation (Schulman et al. 2017)."""

import numpy as np

from rather.control.config import Config
from rather.control.learners.on_policy import Batch, OnPolicy
from rather.control.spaces import Spaces


class Ppo(OnPolicy):
    def __init__(self, spaces: Spaces, config: Config, rng: np.random.Generator) -> None:
        super().__init__(spaces, config, config.ppo, rng)
        self._settings = config.ppo

    def _improve(self, batch: Batch) -> None:
        for _ in range(self._settings.epochs):
            for part in batch.shuffled_parts(self._settings.batch, self._rng):
                self._step(part, self._settings.clip, self._settings.gradient_norm)
