"""Scores a policy on the environment's own reward."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rather.control.environments import Env


@dataclass(frozen=True)
class Evaluation:
    returns: list[float]
    lengths: list[int]

    @property
    def mean_return(self) -> float:
        return float(np.mean(self.returns))

    @property
    def std_return(self) -> float:
        return float(np.std(self.returns))

    @property
    def mean_length(self) -> float:
        return float(np.mean(self.lengths))


def random_policy(env: Env) -> Callable[[Any], Any]:
    env.action_space.seed(0)
    return lambda _: env.action_space.sample()


def evaluate(policy: Callable[[Any], Any], env: Env, episodes: int, seed: int) -> Evaluation:
    """Episode n is reset with `seed + n`."""
    returns, lengths = [0.0] * episodes, [0] * episodes
    for episode in range(episodes):
        observation, _ = env.reset(seed=seed + episode)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            returns[episode] += float(reward)
            lengths[episode] += 1
    return Evaluation(returns, lengths)
