"""How often `rather.compare` errs, and how soon it stops, among policies whose true win rates are known."""

import tempfile
from itertools import combinations
from statistics import median

import gymnasium as gym
import numpy as np

import rather
from rather.comparison.standings import ELO

TRIALS = {(1, 1): 200, (4, 1): 200, (2, 1): 200, (1, 1, 1): 100, (9, 3, 1): 100}  # by the contestants' odds


class Throw(gym.Env):
    """One step, which pays the action, plus a gust that depends on the start."""

    observation_space = action_space = gym.spaces.Box(-np.inf, np.inf, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.gust = self.np_random.normal(size=1).astype(np.float32)
        return self.gust, {}

    def step(self, action):
        return self.gust, (self.gust + action).item(), True, False, {}


def thrower(odds, rng):
    """By Gumbel noise, two of these win against each other in proportion to their odds: the Bradley-Terry model."""
    return lambda observation: rng.gumbel(np.log(odds), size=1)


def trial(odds, seed):
    rng = np.random.default_rng([seed, *odds])
    with tempfile.TemporaryDirectory() as out:
        throwers = [thrower(each, rng) for each in odds]
        return rather.compare(throwers, env=Throw, teacher="oracle", seed=seed, films=0, out=out, quiet=True)


def summary(odds, result):
    rates = [first / (first + second) for first, second in combinations(odds, 2)]
    truth = dict(zip(result.contestants, ELO * (np.log(odds) - np.log(odds).mean()), strict=True))
    called = [(pair.winner == pair.first, rate) for pair, rate in zip(result.pairs, rates, strict=True) if pair.winner]
    return {
        "some pair called different": bool(called),
        "a wrong call": any(rate <= 0.5 if first else rate >= 0.5 for first, rate in called),
        "every interval holds": all(
            p.interval[0] <= r <= p.interval[1] for p, r in zip(result.pairs, rates, strict=True)
        ),
        "ratings held": np.mean([each.interval[0] <= truth[each.name] <= each.interval[1] for each in result.ratings]),
    }


def measure(odds):
    results = [trial(odds, seed) for seed in range(TRIALS[odds])]
    rows = [summary(odds, result) for result in results]
    shares = ", ".join(f"{name} {np.mean([row[name] for row in rows]):.1%}" for name in rows[0])
    print(f"odds {odds}: median {median(result.labels for result in results)} answers; {shares}", flush=True)


if __name__ == "__main__":
    for odds in TRIALS:
        measure(odds)
