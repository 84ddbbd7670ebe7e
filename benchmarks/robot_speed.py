"""Our learners' speed on HalfCheetah beside Stable-Baselines3's at equal sizes, and what learning a reward adds."""

import tempfile
import time

import envpool
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import rather
from rather.feedback.schedule import STEPS_A_LABEL

ENV, LABELS = "HalfCheetah-v5", 700
STEPS, PEER_STEPS = 409_600, 81_920  # ours pays for starting, which a short run would overstate
UPDATES, PEER_UPDATES = 10_000, 2000
PPO_SIZES = {  # copies, steps of each between updates, batch, epochs
    "Rather's defaults": (16, 128, 256, 8),
    "The peer's default batch and epochs": (16, 128, 64, 10),
    "Wide": (64, 64, 1024, 6),
}


def timed(work, *arguments, **keywords):
    began = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - began


def ours(steps, **settings):
    """Seconds for the whole call, checkpoints and metrics included."""
    with tempfile.TemporaryDirectory() as out:
        return timed(rather.teach, ENV, steps=steps, out=out, quiet=True, **settings)


def our_ppo(steps, copies, horizon, batch, epochs, **settings):
    return ours(
        steps, learner="ppo", envs=copies, ppo={"horizon": horizon, "batch": batch, "epochs": epochs}, **settings
    )


def their_ppo(steps, copies, horizon, batch, epochs):
    """Seconds for learning alone."""
    envs = VecNormalize(make_vec_env(ENV, copies))
    return timed(sb3.PPO("MlpPolicy", envs, n_steps=horizon, batch_size=batch, n_epochs=epochs, seed=0).learn, steps)


def top_speed(copies):
    """Steps a second of EnvPool alone, on random actions."""
    pool = envpool.make_gymnasium(ENV, num_envs=copies)
    pool.reset()
    actions = np.random.default_rng(0).uniform(-1, 1, (PEER_STEPS // copies, copies, 6))
    return PEER_STEPS / timed(lambda: [pool.step(each) for each in actions])


def compare_ppo():
    for name, sizes in PPO_SIZES.items():
        peer = PEER_STEPS / their_ppo(PEER_STEPS, *sizes)
        pooled, plain = (STEPS / our_ppo(STEPS, *sizes, true_reward=True, envpool=pool) for pool in (True, False))
        print(f"PPO, {name}: Stable-Baselines3 {peer:,.0f} steps/s, Rather {pooled:,.0f} ({pooled / peer:.2f} times),")
        print(f"  which is {pooled / top_speed(sizes[0]):.0%} of the simulator's top speed,")
        print(f"  and without EnvPool {plain:,.0f} ({plain / peer:.2f} times)", flush=True)


def compare_sac():
    """With one update for each step, so that updates are nearly all of the work."""
    for hidden in ([64, 64], [256, 256]):
        sizes = {"learning_starts": 0, "gradient_steps": -1, "batch_size": 256, "policy_kwargs": {"net_arch": hidden}}
        peer = PEER_UPDATES / timed(sb3.SAC("MlpPolicy", make_vec_env(ENV, 16), seed=0, **sizes).learn, PEER_UPDATES)
        settings = {"sac": {"hidden": hidden, "steps_per_update": 1}, "schedule": {"warm_up": 16}, "clip_steps": 1}
        rate = UPDATES / ours(UPDATES, true_reward=True, **settings)
        print(f"SAC, {hidden}: Stable-Baselines3 {peer:,.0f} updates/s, Rather {rate:,.0f} ({rate / peer:.2f} times)")


def price_the_reward(sizes):
    steps = STEPS_A_LABEL * LABELS
    plain, taught = our_ppo(steps, *sizes, true_reward=True), our_ppo(steps, *sizes, teacher="oracle", labels=LABELS)
    print(f"{steps:,} steps: {plain:.0f} s on the true reward, {taught:.0f} s from labels: {taught / plain - 1:+.0%}")


if __name__ == "__main__":
    torch.set_num_threads(1)  # for the peer, as ours has
    ours(1, true_reward=True)  # imports
    compare_ppo()
    compare_sac()
    price_the_reward(PPO_SIZES["Rather's defaults"])
