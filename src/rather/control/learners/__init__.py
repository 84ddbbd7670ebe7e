"""Reinforcement learners, behind one interface."""

from collections.abc import Callable

import numpy as np

from rather.control.config import Config
from rather.control.learners.a2c import A2c
from rather.control.learners.base import Learner
from rather.control.learners.ppo import Ppo
from rather.control.learners.reinforce import Reinforce
from rather.control.learners.sac import Sac
from rather.control.learners.trpo import Trpo
from rather.control.spaces import Spaces

LEARNERS: dict[str, Callable[[Spaces, Config, np.random.Generator], Learner]] = {
    "sac": Sac,
    "ppo": Ppo,
    "a2c": A2c,
    "trpo": Trpo,
    "reinforce": Reinforce,
}
