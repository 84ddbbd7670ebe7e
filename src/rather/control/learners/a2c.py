"""Advantage actor-critic (Mnih et al. 2016): one gradient step for each short rollout."""

import numpy as np

from rather.control.learners.base import Task
from rather.control.learners.on_policy import Batch, OnPolicy
from rather.control.learners.settings import A2CSettings
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import State

FOREVER = 4  # the most that a typical reward, paid for ever, is worth in the critic's units


class A2c(OnPolicy):
    def __init__(self, task: Task, settings: A2CSettings) -> None:
        super().__init__(task, settings)
        self._seen = RunningMeanStd((2,))  # rewards and returns

    def _improve(self, batch: Batch) -> None:
        self._step(batch, max_norm=self._common.gradient_norm)

    def _rescale(self, rewards: np.ndarray, returns: np.ndarray) -> None:
        """Units that hardly move. With one step for each rollout, the critic cannot follow a running mean."""
        self._seen.update(np.stack([rewards, returns], axis=-1))
        (reward, _), (reward_variance, return_variance) = self._seen.mean, self._seen.variance
        least = (reward**2 + reward_variance) / (FOREVER * (1 - self._gamma)) ** 2
        self._returns.load_state_dict({"count": self._seen.count, "mean": 0.0, "variance": max(least, return_variance)})

    def _scaled(self, gains: np.ndarray) -> np.ndarray:
        # A rollout is too short to standardise by: once play is good, that would only magnify noise.
        return np.asarray(gains / self._returns.spread, np.float32)

    def state_dict(self) -> State:
        return super().state_dict() | {"seen": self._seen.state_dict()}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._seen.load_state_dict(state["seen"])
