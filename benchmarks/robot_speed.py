"""Our learners' speed on HalfCheetah beside their peers' at equal sizes, and what learning a reward adds.

python benchmarks/robot_speed.py [ppo] [sac] [reward]

`sac` needs `pip install sbx-rl`.
"""

import sys
import tempfile
import time
from functools import partial
from statistics import median

import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import rather
from rather.feedback.schedule import STEPS_A_LABEL

ENV, LABELS, COPIES, REPEATS = "HalfCheetah-v5", 700, 16, 3
STEPS, PEER_STEPS = 204_800, 40_960  # ours pays for starting, which a short run would overstate
UPDATES, PEER_UPDATES = 6400, 1600


def timed(work, *arguments, **keywords):
    began = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - began


def medians(**measures):
    """They take turns, so that a slow spell of the machine falls on all."""
    rounds = [[measure() for measure in measures.values()] for _ in range(REPEATS)]
    return dict(zip(measures, map(median, zip(*rounds, strict=True)), strict=True))


def report(title, unit, rates):
    peers = (f"{name} {rate:,.0f} ({rates['Rather'] / rate:.2f} times)" for name, rate in list(rates.items())[1:])
    print(f"{title}, in {unit} a second: Rather {rates['Rather']:,.0f},", ", ".join(peers), flush=True)


def ours(steps, **settings):
    """Steps a second over the whole call, checkpoints and metrics included."""
    with tempfile.TemporaryDirectory() as out:
        return steps / timed(rather.teach, ENV, steps=steps, out=out, quiet=True, **settings)


def theirs(steps, algorithm, **settings):
    """Steps a second of learning alone, once anything has been compiled."""
    model = algorithm("MlpPolicy", VecNormalize(make_vec_env(ENV, COPIES)), seed=0, **settings).learn(32 * COPIES)
    return steps / timed(model.learn, steps, reset_num_timesteps=False)


def ppo():
    for batch, epochs in (256, 8), (64, 10):  # our defaults, and the peer's
        rates = medians(
            Rather=partial(ours, STEPS, learner="ppo", true_reward=True, ppo={"batch": batch, "epochs": epochs}),
            SB3=partial(theirs, PEER_STEPS, sb3.PPO, n_steps=128, batch_size=batch, n_epochs=epochs),
        )
        report(f"PPO, batches of {batch} and {epochs} epochs", "steps", rates)


def sac():
    """With an update for each step, so that updates are nearly all of the work. SBX does many in one call."""
    import sbx

    for hidden in [64, 64], [128, 128]:
        own = {"sac": {"hidden": hidden, "steps_per_update": 1}, "schedule": {"warm_up": COPIES}, "clip_steps": 1}
        peer = {"learning_starts": 0, "batch_size": 256, "policy_kwargs": {"net_arch": hidden}}
        peer |= {"train_freq": 4, "gradient_steps": 4 * COPIES}
        rates = medians(
            Rather=partial(ours, UPDATES, true_reward=True, **own),
            SBX=partial(theirs, UPDATES, sbx.SAC, policy_delay=2, **peer),
            SB3=partial(theirs, PEER_UPDATES, sb3.SAC, **peer),
        )
        report(f"SAC, {hidden}", "updates", rates)


def reward():
    run = partial(ours, STEPS_A_LABEL * LABELS, learner="ppo")
    rates = medians(plain=partial(run, true_reward=True), taught=partial(run, teacher="oracle", labels=LABELS))
    print(f"PPO: {rates['plain']:,.0f} steps a second on the true reward, and {rates['taught']:,.0f} from labels.")
    print(f"Learning the reward adds {rates['plain'] / rates['taught'] - 1:.0%}")


if __name__ == "__main__":
    torch.set_num_threads(1)  # for the peer, as ours has
    ours(1, true_reward=True)  # imports
    for name in sys.argv[1:] or ("ppo", "sac", "reward"):
        {"ppo": ppo, "sac": sac, "reward": reward}[name]()
