"""What the loop needs from a learner."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

import numpy as np

from rather.control.data.rollout import Transitions
from rather.control.envs.spaces import Spaces
from rather.control.nets.settings import CnnSettings
from rather.control.policies.policy import Policy
from rather.runs.checkpoints import State

Rewards: TypeAlias = Callable[..., np.ndarray]  # of observations, actions, next observations and terminations


@dataclass(frozen=True)
class Task:
    """What a learner is told when it is made."""

    spaces: Spaces
    gamma: float
    envs: int  # copies of the environment that step together
    rng: np.random.Generator  # the run's own, which is saved with it
    device: str = "cpu"
    cnn: CnnSettings = field(default_factory=CnnSettings)
    true_reward: bool = False  # its rewards are the environment's, and not learned ones


class Learner(Protocol):
    policy: Policy  # one object, which each update brings up to date
    horizon: int  # steps of each environment between updates

    def observe(self, transitions: Transitions, rewards: np.ndarray) -> None: ...

    def update(self, ending: float, remaining: float, critic_only: bool = False) -> None:
        """Learns. Each step after a termination earns `ending`; `remaining` is the share of the run left."""

    def adopt(self, policy: Policy) -> None:
        """Starts from a policy of its own form."""

    def relabel(self, rewards: Rewards) -> None:
        """Replaces the rewards of the experience that it keeps."""

    def state_dict(self) -> State: ...

    def load_state_dict(self, state: State) -> None: ...
