"""PPO's steps a second on HalfCheetah beside Stable-Baselines3's at equal sizes, and what learning a reward adds."""

import tempfile
import time

import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import rather
from rather.control.config import steps_for

ENV, COPIES, HORIZON, BATCH, EPOCHS = "HalfCheetah-v5", 64, 64, 1024, 6
LABELS = 700
SHORT, WHOLE = 40 * COPIES * HORIZON, steps_for(LABELS)


def ours(steps, **settings):
    """Seconds for the whole call, checkpoints and metrics included."""
    sizes = {"envs": COPIES, "ppo": {"horizon": HORIZON, "batch": BATCH, "epochs": EPOCHS}}
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        rather.teach(ENV, learner="ppo", steps=steps, out=out, quiet=True, **sizes, **settings)
        return time.perf_counter() - began


def theirs(steps):
    """Seconds for learning alone, with one thread for PyTorch as ours has."""
    torch.set_num_threads(1)
    envs = VecNormalize(make_vec_env(ENV, COPIES))
    model = sb3.PPO("MlpPolicy", envs, n_steps=HORIZON, batch_size=BATCH, n_epochs=EPOCHS, seed=0)
    began = time.perf_counter()
    model.learn(steps)
    return time.perf_counter() - began


if __name__ == "__main__":
    ours(1, true_reward=True)  # imports
    peer = SHORT / theirs(SHORT)
    print(f"Stable-Baselines3: {peer:,.0f} steps/s")
    for name, envpool in (("without EnvPool", False), ("with EnvPool", True)):
        rate = SHORT / ours(SHORT, true_reward=True, envpool=envpool)
        print(f"Rather {name}: {rate:,.0f} steps/s, {rate / peer:.2f} times", flush=True)
    plain, taught = ours(WHOLE, true_reward=True), ours(WHOLE, teacher="oracle", labels=LABELS)
    added = taught / plain - 1
    print(f"{WHOLE:,} steps: {plain:.0f} s on the true reward, {taught:.0f} s from {LABELS} labels: {added:+.0%}")
