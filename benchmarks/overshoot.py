"""An environment built to be exploited."""

import gymnasium as gym
import numpy as np

GOAL = 3.0


class Overshoot(gym.Env):
    """A point on a line should rest at GOAL. An untrained policy never gets that far, so labels about it
    only say that further is better, and an agent that believes them runs away."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.np_random.normal(0, 0.3, 1).astype(np.float32)
        return self.position, {}

    def step(self, action):
        self.position = self.position + 0.1 * action
        return self.position, -abs(self.position.item() - GOAL), False, False, {}


def make_overshoot():
    return gym.wrappers.TimeLimit(Overshoot(), 200)
