"""Outside policies for the slider, whose picture brightens as it moves right."""

import numpy as np


def rightward(observation):
    return np.float32([2])


def leftward(observation):
    return np.float32([-2])


def centred(observation):
    return -10 * observation  # beyond the bounds of the actions, at first
