"""Hopper backflips, which no reward function describes.

python examples/backflip.py             # you judge, in the browser
python examples/backflip.py --scripted  # a script stands in for you
"""

import gymnasium as gym
import numpy as np
from behaviour import PlanarRobot, main

ASK = "Flip over backwards, high in the air, and land on the foot"
LABELS = 900
TALL = 1.1  # metres, from which a turn counts in full
STRICTNESS = 20


def make_env(render_mode=None):
    """With each action held for four steps, which a jump needs to be found by chance."""
    return PlanarRobot(gym.make("Hopper-v5", terminate_when_unhealthy=False, render_mode=render_mode), hold=4)


def spoiled(step):
    return bool(set(step["touching"]) - {"foot_geom"})


def judge(clip):
    """How far it turns backwards. Staying low or touching the floor costs a share of that, so any turn beats none."""
    turned = clip.info[0]["pitch"] - clip.info[-1]["pitch"]
    height = np.minimum(clip.next_observations[:, 0] / TALL, 1).mean()
    return min(turned, turned * height**2 * np.exp(-STRICTNESS * np.mean(list(map(spoiled, clip.info)))))


def measure(seen):
    """Whole turns backwards, and those in which nothing but the foot touches the floor."""
    turns = np.maximum.accumulate([-step["pitch"] / (2 * np.pi) for step in seen]).astype(int)
    faulty = {turn for turn, step in zip(turns, seen, strict=True) if spoiled(step)}
    return {"turns": turns[-1], "clean": len(set(range(turns[-1])) - faulty)}


if __name__ == "__main__":
    main(make_env, judge, measure, ask=ASK, labels=LABELS, steps=500_000)
