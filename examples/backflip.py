"""Hopper backflips, which no reward function describes.

python examples/backflip.py             # you judge, in the browser
python examples/backflip.py --scripted  # a script stands in for you
"""

import gymnasium as gym
import numpy as np
from behaviour import main, with_wrapped_pitch

ASK = "Flip over backwards, high in the air, and land on the foot"
LABELS = 900
HEIGHT, SPIN = 0, 7  # places in an observation


def make_env(render_mode=None):
    """With each action held four times as long as usual, which a jump needs to be found by chance."""
    options = {"frame_skip": 16, "terminate_when_unhealthy": False, "max_episode_steps": 250}
    return with_wrapped_pitch(gym.make("Hopper-v5", render_mode=render_mode, **options))


def judge(clip):
    """Backward spin, which counts for much more the higher it happens."""
    seen = clip.next_observations
    return np.mean(-seen[:, SPIN] * seen[:, HEIGHT] ** 2)


def measure(frames):
    """Whole turns backwards, and those in which nothing but the foot touches the floor."""
    turns = np.maximum.accumulate(-np.array([frame.pitch for frame in frames]) / (2 * np.pi)).astype(int)
    spoiled = {turn for turn, frame in zip(turns, frames, strict=True) if frame.touching - {"foot_geom"}}
    return {"turns": turns[-1], "clean": len(set(range(turns[-1])) - spoiled)}


if __name__ == "__main__":
    main(make_env, judge, measure, ask=ASK, labels=LABELS, steps=400_000, sac={"steps_per_update": 8})
