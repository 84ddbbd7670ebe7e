"""Advantage actor-critic (Mnih et al. 2016)."""

import numpy as np
from torch import Tensor

from rather.control.learners.actor_critic import Batch
from rather.control.learners.base import Task
from rather.control.learners.distribution import Distribution
from rather.control.learners.on_policy import OnPolicy
from rather.control.learners.settings import A2cSettings
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import State

MAX_TYPICAL_VALUE = 4  # the most that a typical reward, paid for ever, is worth in the critic's units


class A2c(OnPolicy[A2cSettings]):
    """One gradient step for each short rollout."""

    def __init__(self, task: Task, settings: A2cSettings) -> None:
        super().__init__(task, settings)
        self._statistics = RunningMeanStd((2,))  # of rewards and returns

    def policy_loss(self, distribution: Distribution, batch: Batch) -> Tensor:
        # The ratio is 1, but for a CNN's dropout or batch norm, so this has the gradient of −log π(a|s) A.
        return -(batch.ratios(distribution) * batch.advantages).mean() - self.entropy_weight * distribution.entropy()

    def value_loss(self, values: Tensor, batch: Batch) -> Tensor:
        return 0.5 * (values - batch.returns).square().mean()

    def _rescale(self, rewards: np.ndarray, returns: np.ndarray) -> None:
        """Units that hardly move. With one step for each rollout, the critic cannot follow a running mean."""
        statistics = self._statistics
        statistics.update(np.stack([rewards, returns], axis=-1))
        (reward, _), (reward_variance, return_variance) = statistics.mean, statistics.variance
        least = (reward**2 + reward_variance) / (MAX_TYPICAL_VALUE * (1 - self._gamma)) ** 2
        self._returns.load_state_dict({"count": statistics.count, "mean": 0.0, "variance": max(least, return_variance)})

    def _scaled(self, advantages: np.ndarray) -> np.ndarray:
        # A rollout is too short to standardise by: once play is good, that would only magnify noise.
        return np.asarray(advantages / self._returns.spread, np.float32)

    def state_dict(self) -> State:
        return super().state_dict() | {"seen": self._statistics.state_dict()}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._statistics.load_state_dict(state["seen"])
