"""Two Stable-Baselines3 policies each take on a style from 50 fallible answers, by a judge that ignores their task.

python benchmarks/restyling.py FOLDER [cart|pendulum ...]      # the models are trained into FOLDER once
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import rather
from rather.api.starting import find_policy
from rather.control.diagnostics.evaluation import evaluate, random_policy


def keeps_right(clip):
    """A metre to the right of the centre."""
    return -np.abs(clip.next_observations[:, 0] - 1).mean()


def leans(clip):
    """A little to the left of upright."""
    return -np.abs(clip.next_observations[:, 1] - 0.25).mean()


TASKS = {  # with PPO's copies, settings and steps
    "cart": (
        "CartPole-v1",
        keeps_right,
        8,
        {"n_steps": 32, "batch_size": 256, "n_epochs": 20, "gae_lambda": 0.8, "gamma": 0.98},
        50_000,
    ),
    "pendulum": ("Pendulum-v1", leans, 16, {"n_steps": 128, "batch_size": 256, "gamma": 0.95}, 200_000),
}


def trained(folder, task):
    env, _, copies, settings, steps = TASKS[task]
    if not (file := Path(folder, task, "model.zip")).exists():
        envs = VecNormalize(make_vec_env(env, copies, seed=0), gamma=settings["gamma"])
        PPO("MlpPolicy", envs, learning_rate=lambda left: 1e-3 * min(1, 2 * left), seed=0, **settings).learn(
            steps
        ).save(file)
        envs.save(file.with_name("vecnormalize.pkl"))
    return file


def measure(folder, task, seed):
    (env, judge, *_), model = TASKS[task], trained(folder, task)
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"teacher": judge, "raters": "fallible", "labels": 50, "seed": seed, "quiet": True}
        run = rather.teach(env, policy_from=model, out=Path(scratch, "run"), **settings)
        contest = {"teacher": judge, "labels": 30, "stop_early": False, "films": 0, "quiet": True}
        won = rather.compare([run, model], out=Path(scratch, "match"), **contest).win_rate
        stock, original = run.make_env(), find_policy(model, rather.load_policy(run).spaces)
        random, before = (evaluate(each, stock, 30, 0).mean_return for each in (random_policy(stock), original))
        after = run.evaluate(30).mean_return
    kept = (after - random) / (before - random)
    print(f"{task} {seed}: wins {won:.0%}, and scores {after:.0f} against {before:.0f}: {kept:.0%} kept", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for task in sys.argv[2:] or TASKS:
        for seed in range(3):
            measure(sys.argv[1], task, seed)
