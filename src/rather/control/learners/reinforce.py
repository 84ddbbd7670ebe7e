"""REINFORCE (Williams 1992)."""

import numpy as np
from torch import Tensor

from rather.control.data.rollout import Transitions
from rather.control.learners.actor_critic import Batch
from rather.control.learners.base import Task
from rather.control.learners.distribution import Distribution
from rather.control.learners.on_policy import OnPolicy
from rather.control.learners.settings import ReinforceSettings
from rather.runs.checkpoints import State


class Reinforce(OnPolicy[ReinforceSettings]):
    """One gradient step on the returns of whole episodes, less a baseline or not."""

    def __init__(self, task: Task, settings: ReinforceSettings) -> None:
        super().__init__(task, settings)
        self._unfinished: list[list[np.ndarray]] = [[] for _ in range(task.envs)]  # each copy's columns

    def policy_loss(self, distribution: Distribution, batch: Batch) -> Tensor:
        objective = (distribution.log_probabilities(batch.samples) * batch.advantages).mean()
        return -objective - self.entropy_weight * distribution.entropy()

    def value_loss(self, values: Tensor, batch: Batch) -> Tensor:
        return 0.5 * (values - batch.returns).square().mean()

    def observe(self, transitions: Transitions, rewards: np.ndarray) -> None:
        """Holds each episode back until it has ended."""
        super().observe(transitions, rewards)
        whole = []
        for copy, earlier in enumerate(self._unfinished):
            columns = [column[:, copy] for column in (*transitions, rewards)]
            columns = list(map(np.concatenate, zip(earlier, columns, strict=True))) if earlier else columns
            steps = Transitions(*columns[:-1])
            cut = np.flatnonzero(steps.terminated | steps.truncated).max(initial=-1) + 1
            whole.append([column[:cut] for column in columns])
            self._unfinished[copy] = [column[cut:] for column in columns]
        *columns, self._rewards = (np.concatenate(parts)[:, None] for parts in zip(*whole, strict=True))
        self._transitions = Transitions(*columns)

    def update(self, ending: float, remaining: float, critic_only: bool = False) -> None:
        if self._rewards.size:
            super().update(ending, remaining, critic_only)

    def values(self, observations: np.ndarray, features: np.ndarray | None = None) -> np.ndarray:
        return super().values(observations, features) if self.settings.baseline else np.zeros(observations.shape[:-1])

    def _scaled(self, advantages: np.ndarray) -> np.ndarray:
        # Not centred, which would be a baseline in itself.
        return np.asarray(advantages / self._returns.spread, np.float32)

    def state_dict(self) -> State:
        return super().state_dict() | {"unfinished": self._unfinished}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._unfinished = state["unfinished"]
