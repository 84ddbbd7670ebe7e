"""What the loop needs from a learner."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np

from rather.control.policy import Policy
from rather.control.rollout import Transitions
from rather.runs.checkpoints import State

Rewards: TypeAlias = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Learner(Protocol):
    policy: Policy  # shares its weights with the learner, so it is always current
    horizon: int  # steps of each environment between updates

    def observe(self, transitions: Transitions, rewards: np.ndarray) -> None: ...

    def update(self, ending: float, remaining: float) -> None:
        """Learns. Each step after a termination earns `ending`; `remaining` is the share of the run left."""

    def relabel(self, rewards: Rewards) -> None:
        """Replaces the rewards of the experience that it keeps."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...
