"""What the loop needs from a learner."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np

from rather.control.policy import Policy
from rather.control.rollout import Transitions
from rather.runs.checkpoints import State

Rewards: TypeAlias = Callable[..., np.ndarray]  # of observations, actions, next observations and terminations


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

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...
