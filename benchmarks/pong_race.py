"""Time to a score of +18 on Pong's true reward, beside Stable-Baselines3's PPO with the RL Zoo's settings.

Each run has one core, and the peer is stopped once it has had four times our median. Its third seed is run only if
the first two leave its median in doubt. Our clock stops while a policy is scored.
It needs Linux, and `pip install opencv-python-headless`.
"""

import math
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from functools import partial
from multiprocessing import get_context
from statistics import fmean, median

import gymnasium as gym

import rather
from rather.control.diagnostics.evaluation import evaluate

ENV, TARGET, GAMES, SEEDS, HEAD_START = "PongNoFrameskip-v4", 18, 5, range(3), 4
STEPS, EVERY = 400_000, 20_000


def reaches_target(policy, env):
    """It gives up once no scores in the games that are left could do it."""
    scores = []
    with closing(env):
        while len(scores) < GAMES and sum(scores) + 21 * (GAMES - len(scores)) >= TARGET * GAMES:
            scores += evaluate(policy, env, 1, seed=len(scores)).returns
    return sum(scores) >= TARGET * GAMES


def ours(seed):
    """Seconds of training until the policy reaches the target."""
    began, due, seconds = time.perf_counter(), EVERY, math.inf

    def score(progress, policy):
        nonlocal began, due, seconds
        if progress.steps >= due:
            paused = time.perf_counter()
            if reaches_target(policy, rather.Run(out).make_env()):
                seconds = paused - began
                print(f"Rather reaches +{TARGET} after {seconds:.0f} s and {progress.steps:,} steps", flush=True)
                raise InterruptedError
            began, due = began + time.perf_counter() - paused, due + EVERY

    with tempfile.TemporaryDirectory() as out, suppress(InterruptedError):
        rather.teach(ENV, true_reward=True, steps=STEPS, seed=seed, threads=1, out=out, quiet=True, callback=score)
    return seconds


def theirs(seconds, seed):
    """Whether it reaches the target in that time."""
    import ale_py
    import stable_baselines3 as sb3
    import torch
    from stable_baselines3.common.atari_wrappers import AtariWrapper
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    began = time.perf_counter()
    gym.register_envs(ale_py)
    torch.set_num_threads(1)
    zoo = {"n_steps": 128, "n_epochs": 4, "batch_size": 256, "vf_coef": 0.5, "ent_coef": 0.01}
    zoo |= {"learning_rate": lambda left: 2.5e-4 * left, "clip_range": lambda left: 0.1 * left}
    model = sb3.PPO("CnnPolicy", VecFrameStack(make_atari_env(ENV, 8, seed), 4), seed=seed, **zoo)
    model.learn(10**7, callback=lambda *_: time.perf_counter() - began < seconds)
    env = gym.wrappers.FrameStackObservation(AtariWrapper(gym.make(ENV), clip_reward=False), 4)
    reached = reaches_target(lambda screens: model.predict(screens[..., 0], deterministic=True)[0], env)
    latest = fmean([game["r"] for game in model.ep_info_buffer][-8:])
    verdict = "reaches" if reached else "falls short of"
    print(f"After {seconds:.0f} s and {model.num_timesteps:,} steps the peer {verdict} it, at {latest:.1f} in training")
    return reached


def take_a_core(free):
    os.sched_setaffinity(0, {free.get()})


if __name__ == "__main__":
    context = get_context("spawn")
    cores, free = os.sched_getaffinity(0), context.Queue()
    for core in cores:
        free.put(core)
    with ProcessPoolExecutor(len(cores), context, take_a_core, [free]) as pool:
        times = list(pool.map(ours, SEEDS))
        print(f"Its median is {median(times):.0f} s", flush=True)
        if math.isfinite(allowed := HEAD_START * median(times)):
            peer = partial(pool.map, partial(theirs, allowed))
            if len(set(peer(SEEDS[:2]))) > 1:
                list(peer(SEEDS[2:]))
