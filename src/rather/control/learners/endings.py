"""A curriculum for endings. Fear of them teaches a new agent to stand still, or to hover."""

import numpy as np

PRACTICE = 50_000, 250_000  # the steps between which an agent goes from new to practised
OUTSIZED = 3  # times the root mean square of the rewards that come with no ending


def practice(steps: int, remaining: float) -> float:
    """From 0 for a new agent, to 1 once it is practised or the run is closing."""
    return min(1, max(float(np.interp(steps, PRACTICE, (0, 1))), 2 * (1 - remaining)))


def spared(rewards: np.ndarray, terminated: np.ndarray, early_penalty: float, practised: float) -> np.ndarray:
    """With less of the outsized part of a penalty for ending: `early_penalty` of it at first, and in the end all."""
    limit = OUTSIZED * np.sqrt(np.square(rewards * (1 - terminated)).mean())
    outsized = terminated * np.minimum(rewards + limit, 0)
    return np.asarray(rewards - (1 - practised) * (1 - early_penalty) * outsized, np.float32)


def forgone(rewards: np.ndarray, discounts: np.ndarray, terminated: np.ndarray) -> np.ndarray:
    """What each of some n-step transitions would have gone on to earn, at the usual rate, had it not ended."""
    going = 1 - terminated
    usual_value = (rewards * going).sum() / (((1 - discounts) * going).sum() + 1e-9)
    return np.asarray(terminated * discounts * max(0, usual_value), np.float32)
