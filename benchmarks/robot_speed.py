"""PPO's steps a second on HalfCheetah beside Stable-Baselines3's at equal sizes, and what learning a reward adds."""

import tempfile
import time

import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import rather
from rather.control.defaults import steps_for

ENV, LABELS, STEPS = "HalfCheetah-v5", 700, 81_920
SIZES = {  # copies, steps of each between updates, batch, epochs
    "Rather's defaults": (16, 128, 256, 8),
    "The peer's default batch and epochs": (16, 128, 64, 10),
    "Wide": (64, 64, 1024, 6),
}


def ours(steps, copies, horizon, batch, epochs, **settings):
    """Seconds for the whole call, checkpoints and metrics included."""
    sizes = {"envs": copies, "ppo": {"horizon": horizon, "batch": batch, "epochs": epochs}}
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        rather.teach(ENV, learner="ppo", steps=steps, out=out, quiet=True, **sizes, **settings)
        return time.perf_counter() - began


def theirs(steps, copies, horizon, batch, epochs):
    """Seconds for learning alone, with one thread for PyTorch as ours has."""
    torch.set_num_threads(1)
    envs = VecNormalize(make_vec_env(ENV, copies))
    model = sb3.PPO("MlpPolicy", envs, n_steps=horizon, batch_size=batch, n_epochs=epochs, seed=0)
    began = time.perf_counter()
    model.learn(steps)
    return time.perf_counter() - began


if __name__ == "__main__":
    defaults = SIZES["Rather's defaults"]
    ours(1, *defaults, true_reward=True)  # imports
    for name, sizes in SIZES.items():
        peer = STEPS / theirs(STEPS, *sizes)
        pooled, plain = (STEPS / ours(STEPS, *sizes, true_reward=True, envpool=pool) for pool in (True, False))
        print(f"{name}: Stable-Baselines3 {peer:,.0f} steps/s, Rather {pooled:,.0f} ({pooled / peer:.2f} times),")
        print(f"  and without EnvPool {plain:,.0f} ({plain / peer:.2f} times)", flush=True)
    whole = steps_for(LABELS)
    plain, taught = ours(whole, *defaults, true_reward=True), ours(whole, *defaults, teacher="oracle", labels=LABELS)
    added = taught / plain - 1
    print(f"{whole:,} steps: {plain:.0f} s on the true reward, {taught:.0f} s from {LABELS} labels: {added:+.0%}")
