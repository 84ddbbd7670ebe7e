"""Runs the loop briefly on Atari's games, and tests each reward model on clips of new play.

python benchmarks/games.py [GAME…]
"""

import sys
import tempfile
from contextlib import closing
from functools import partial

import numpy as np
from scipy.stats import bootstrap

import rather
from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.rollout import Rollout
from rather.control.nets.tensors import computing

GAMES = ("BeamRider", "Breakout", "Enduro", "Qbert", "Seaquest", "SpaceInvaders")
BRIEF = {"labels": 400, "steps": 16_000, "schedule": {"rounds": 2, "first_share": 0.4}, "reward": {"first_epochs": 3}}
CLIPS = 24  # of each copy, end to end


def new_clips(run):
    """The true returns and the learned ones, as [2, clips, copies]."""
    policy, model = rather.load_policy(run), rather.load_reward(run)
    config = run.config.model_copy(update={"seed": 1000})
    environment, found = config.training_environment(config.env), []
    with closing(config.open_vector_env(environment)) as copies, computing():
        rollout = Rollout(
            copies, EpisodeBuffer(environment.spaces, config.buffer_settings), np.random.default_rng(config.seed)
        )
        for _ in range(CLIPS):
            steps, true = rollout.collect(policy, config.clip_steps)
            found.append(
                [true.sum(0), model.rewards(steps.observations, steps.actions, steps.next_observations).sum(0)]
            )
    return np.stack(found, 1)


def accuracy(returns, copies):
    """Over all pairs of these copies' clips that are not ties."""
    right, called = (np.sign(each.reshape(-1, 1) - each.ravel()) for each in returns[..., copies])
    return (1 + (right * called)[right != 0].mean()) / 2


if __name__ == "__main__":
    for game in sys.argv[1:] or GAMES:
        with tempfile.TemporaryDirectory() as out:
            run = rather.teach(f"{game}NoFrameskip-v4", teacher="oracle", threads=1, out=out, quiet=True, **BRIEF)
            true, _ = returns = new_clips(run)
        print(f"{game}: {np.count_nonzero(true)} of {true.size} clips gain or lose.", end=" ")
        if np.ptp(true):
            measure, copies = partial(accuracy, returns), np.arange(true.shape[1])
            low, high = bootstrap([copies], measure, method="percentile", n_resamples=999, rng=0).confidence_interval
            print(f"Accuracy {measure(copies):.0%} ({low:.0%} to {high:.0%})", end="")
        print(flush=True)
