"""What the loop needs from a learner, ours or a user's."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

import numpy as np

from rather.control.data.rollout import Transitions
from rather.control.envs.images import as_bytes
from rather.control.envs.spaces import Spaces
from rather.control.nets.settings import CnnSettings
from rather.control.policies.policy import Policy
from rather.errors import RatherError
from rather.runs.checkpoints import State

Rewards: TypeAlias = Callable[..., np.ndarray]  # of observations, actions, next observations and terminations

UPDATES_BEFORE_DECAY = 10_000
RECURRING = 0.1  # the share of steps that come back to an observation, above which a greedy policy is apt to loop


@dataclass(frozen=True)
class Task:
    """What a learner is told when it is made."""

    spaces: Spaces  # `observation.width` and `action.width` count the columns, with discrete values one-hot
    gamma: float
    envs: int  # copies of the environment that step together
    rng: np.random.Generator  # the run's own. It is saved with the run, so draws from it resume exactly
    device: str = "cpu"
    cnn: CnnSettings = field(default_factory=CnnSettings)


class Learner(Protocol):
    """An RL algorithm, made from a `Task`. The loop plays `policy` for `horizon` steps, then calls `observe` and
    `update`. A subclass inherits `relabel`, `metrics` and `adopt`."""

    policy: Policy  # which each update brings up to date. It is saved with the run
    horizon: int  # steps of each environment between updates

    @abstractmethod
    def observe(self, transitions: Transitions, rewards: np.ndarray) -> None:
        """Takes in a rollout, whose steps earned `rewards + transitions.mixed_in`. No update follows the first.

        Call this through `super()`: it fits the policy's input normalisation, and notes whether it needs masks.
        """
        policy = self.policy
        policy.inputs.update(policy.spaces.observation.numbers(transitions.observations))
        if policy.spaces.action.choices:
            policy.masked = policy.masked or not transitions.masks.all()
            policy.stochastic = policy.stochastic or recurring_share(transitions) > RECURRING
        if policy.encoder:
            policy.encoder.calibrate(np.concatenate(transitions.observations)[:, None])

    @abstractmethod
    def update(self, ending: float, remaining: float, critic_only: bool = False) -> None:
        """Learns. Each step after a termination earns `ending`, and `remaining` is 1 until the closing stretch of
        a run, over which it falls to 0. While `critic_only`, an adopted policy is to be left as it is."""

    @abstractmethod
    def state_dict(self) -> State:
        """All that an update leaves for the next: tensors, arrays and JSON values, in dicts and lists."""

    @abstractmethod
    def load_state_dict(self, state: State) -> None:
        """Goes on from there. `policy` has been restored already."""

    def relabel(self, rewards: Rewards) -> None:
        """The reward model has changed: replaces the rewards of any experience that it keeps."""

    def metrics(self) -> dict[str, float]:
        """About the update just made, with names such as "train/value_loss". It must change nothing."""
        return {}

    def adopt(self, policy: Policy) -> None:
        """Starts from a trained policy of its own form."""
        raise RatherError(
            f"{type(self).__name__} has no `adopt`, so it cannot start from a saved policy, as --policy-from "
            "and a run that has lost its checkpoint need. Give it one."
        )


def learning_rate_decay(updates: int, remaining: float) -> float:
    """The share of the step size that is left. It ends near 0, or the last policy would be a matter of luck."""
    return math.sqrt(UPDATES_BEFORE_DECAY / max(updates, UPDATES_BEFORE_DECAY)) * remaining


def recurring_share(steps: Transitions) -> float:
    """Of the steps, those whose observation has come before in the same episode."""
    ended, rows = steps.terminated | steps.truncated, np.concatenate(steps.observations)
    episodes = (ended.cumsum(0) - ended) * ended.shape[1] + np.arange(ended.shape[1])
    states = map(tuple, rows) if rows.dtype == object else as_bytes(rows)
    return 1 - len(set(zip(episodes.ravel().tolist(), states, strict=True))) / len(rows)
