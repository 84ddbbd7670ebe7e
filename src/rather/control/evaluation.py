"""Scores a policy on the environment's own reward."""

from dataclasses import dataclass

import numpy as np

from rather.control.environments import Env
from rather.control.policy import Policy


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


def evaluate(policy: Policy, env: Env, episodes: int, seed: int) -> Evaluation:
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
