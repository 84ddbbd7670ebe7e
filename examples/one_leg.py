"""HalfCheetah advancing on its back leg alone.

python examples/one_leg.py             # you judge, in the browser
python examples/one_leg.py --scripted  # a script stands in for you
"""

import gymnasium as gym
import mujoco
import numpy as np
from behaviour import PlanarRobot, main

ASK = "Move forward on the back leg, with the front leg off the ground"
LABELS = 800
BACK_LEG = {"bfoot", "bshin", "bthigh"}
HEIGHT, SINE, SPEED, COSINE = 0, 1, 8, 17  # places in an observation
REARED = -1.0  # radians of pitch, at which the front leg cannot reach the floor


def make_env(render_mode=None):
    mujoco.set_mju_user_warning(lambda _: None)  # each copy would warn of an old attribute in Gymnasium's model
    return PlanarRobot(gym.make("HalfCheetah-v5", max_episode_steps=400, render_mode=render_mode))


def judge(clip):
    """Rearing up comes first, and speed counts only as far as it has."""
    seen = clip.next_observations
    upright = np.exp(-2 * (np.arctan2(seen[:, SINE], seen[:, COSINE]) - REARED) ** 2)
    return np.mean(upright * (2 + seen[:, SPEED]) + 2 * seen[:, HEIGHT])


def measure(seen):
    """Its speed, and the share of steps at which nothing but the back leg touches the floor."""
    return {
        "metres a second": (seen[-1]["position"] - seen[0]["position"]) / (seen[-1]["time"] - seen[0]["time"]),
        "on one leg": np.mean([BACK_LEG.issuperset(step["touching"]) for step in seen]),
    }


if __name__ == "__main__":
    main(make_env, judge, measure, ask=ASK, labels=LABELS, steps=500_000)
