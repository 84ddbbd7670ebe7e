"""Hopper backflips, which no reward function describes.

python examples/backflip.py             # you judge, in the browser
python examples/backflip.py --scripted  # a script stands in for you
"""

import gymnasium as gym
import numpy as np
from behaviour import PlanarRobot, main

ASK = "Flip over backwards, high in the air, and land on the foot"
LABELS = 900
TALL = 1.2  # metres, above which more height earns no more
STRICTNESS, SPRAWL = 16, 0.05  # what touching the floor costs: of what a clip earns, and for each step
CLUMSY = 0.2  # the share that any turn still earns, or standing would beat trying


class Tossed(PlanarRobot):
    """Starts half of the episodes spinning in the air, so that landings are practised before a jump is high enough."""

    def reset(self, **options):
        _, info = super().reset(**options)
        data, random = self.unwrapped.data, self.np_random
        if random.random() < 0.5:
            data.qpos[1:3] = random.uniform(1.3, 1.7), -random.uniform(0, 2 * np.pi)
            data.qvel[2] = -random.uniform(0, 8)
        return self.observation(), info


def make_env(render_mode=None, robot=Tossed):
    """With each action held for four steps, which a jump needs to be found by chance."""
    return robot(gym.make("Hopper-v5", terminate_when_unhealthy=False, render_mode=render_mode), hold=4)


def standing(render_mode=None):
    return make_env(render_mode, PlanarRobot)


def spoiled(step):
    return bool(set(step["touching"]) - {"foot_geom"})


def judge(clip):
    """Turning backwards, above all when upside down and high. The better the turns, the more a touch costs."""
    pitch = np.array([step["pitch"] for step in clip.info])
    back = -np.diff(pitch)
    # Turning forwards costs as much as it could earn, or rocking to and fro would pay.
    height = np.where(back > 0, np.minimum(clip.next_observations[1:, 0], TALL), TALL)
    turned = back @ (0.1 + (1 - np.cos(pitch[1:])) * height**2)
    down = np.array(list(map(spoiled, clip.info)))
    return min(turned, turned * (CLUMSY + (1 - CLUMSY) * np.exp(-STRICTNESS * down.mean()))) - SPRAWL * down.sum()


def measure(seen):
    """Whole turns backwards, and those in which nothing but the foot touches the floor."""
    turns = np.maximum.accumulate([-step["pitch"] / (2 * np.pi) for step in seen]).astype(int)
    faulty = {turn for turn, step in zip(turns, seen, strict=True) if spoiled(step)}
    return {"turns": turns[-1], "clean": len(set(range(turns[-1])) - faulty)}


if __name__ == "__main__":
    main(make_env, judge, measure, trial=standing, ask=ASK, labels=LABELS, steps=400_000)
