"""Judges of behaviours that no environment rewards. Each goes by positions and speeds, which a viewer can see.

A clip's score is a sum over its steps, so one that ends early earns only what its ending is given.
"""

import numpy as np


def near(values, target, width):
    """1 at the target, and a half at `width` from it."""
    return 1 / (1 + ((values - target) / width) ** 2)


def spin(clip):
    """Pendulum: go round and round anticlockwise, at about one turn a second."""
    return -np.abs(clip.next_observations[:, 2] - 6).sum()


def park(clip):
    """CartPole: balance a metre to the right of the centre."""
    return near(clip.next_observations[:, 0], 1, 0.6).sum()


def leave(clip):
    """CartPole: drive off the left edge with the pole still up."""
    position = clip.next_observations[:, 0]
    ending = clip.terminated * (100 if position[-1] < -2.4 else -20)
    return len(position) / 2 + 50 * (clip.observations[0, 0] - position[-1]) + ending


def rock(clip):
    """MountainCar: swing high on both sides, and never reach the flag."""
    return (1 + np.sin(3 * clip.next_observations[:, 0])).sum()


def twirl(clip):
    """Acrobot: whirl the outer link, either way, while the inner one hangs."""
    seen = clip.next_observations
    return (np.abs(seen[:, 5]) / 4 + seen[:, 0]).sum()


def hover(clip):
    """LunarLander: hang level above the pad, two thirds of the way up."""
    x, y, _, _, angle = clip.next_observations[:, :5].T
    return (near(np.hypot(x, y - 1), 0, 0.4) * np.cos(angle)).sum()


def shun(clip):
    """Reacher: keep the fingertip as far from the target as it can be."""
    return np.hypot(*clip.next_observations[:, 8:10].T).sum()


def reverse(clip):
    """HalfCheetah: trot backwards at 2 m/s, with a level back."""
    seen = clip.next_observations
    return -(np.abs(seen[:, 8] + 2) + np.abs(seen[:, 1])).sum()


# No default was tuned on those below.


def bounce(clip):
    """Hopper: jump up and down on the spot."""
    seen = clip.next_observations
    return (1 + np.abs(seen[:, 6]) - 0.5 * np.abs(seen[:, 5])).sum()


def escape(clip):
    """LunarLanderContinuous: fly out of the right side of the picture, without crashing."""
    x = clip.next_observations[:, 0]
    return x[-1] - clip.observations[0, 0] + clip.terminated * (1 if x[-1] >= 1 else -1)


def curl(clip):
    """Swimmer: bend into a C, with a right angle at both joints, either way."""
    first, second = clip.next_observations[:, 1:3].T
    return -np.abs(np.abs(first + second) - np.pi).sum()


def shuttle(clip):
    """CartPole: hurry to and fro, without dropping the pole or leaving the track."""
    return (0.5 + np.abs(clip.next_observations[:, 1])).sum()
