"""Advantage actor-critic (Mnih et al. 2016): one gradient step for each short rollout."""

import numpy as np

from rather.control.config import Config
from rather.control.learners.on_policy import Batch, OnPolicy
from rather.control.moments import Moments
from rather.control.spaces import Spaces
from rather.runs.checkpoints import State

FOREVER = 4  # the most that a typical reward, paid for ever, is worth in the critic's units


class A2c(OnPolicy):
    def __init__(self, spaces: Spaces, config: Config, rng: np.random.Generator) -> None:
        super().__init__(spaces, config, config.a2c, rng)
        self._seen = Moments((2,))  # rewards and returns

    def _improve(self, batch: Batch) -> None:
        self._step(batch, max_norm=self._common.gradient_norm)

    def _rescale(self, rewards: np.ndarray, returns: np.ndarray) -> None:
        """Units that hardly move. With one step for each rollout, the critic cannot follow a running mean."""
        self._seen.update(np.stack([rewards, returns], axis=-1))
        (reward, _), (reward_variance, return_variance) = self._seen.mean, self._seen.variance
        least = (reward**2 + reward_variance) / (FOREVER * (1 - self._gamma)) ** 2
        self._returns.restore({"count": self._seen.count, "mean": 0.0, "variance": max(least, return_variance)})

    def _scaled(self, gains: np.ndarray) -> np.ndarray:
        # A rollout is too short to standardise by: once play is good, that would only magnify noise.
        return np.asarray(gains / self._returns.spread, np.float32)

    def state(self) -> State:
        return super().state() | {"seen": self._seen.state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._seen.restore(state["seen"])
