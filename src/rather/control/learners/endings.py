"""A curriculum for endings.

Fear of them teaches a new agent to stand still, or to hover. Yet discounting hides from a good one most of what a
fall costs it.
"""

import numpy as np

from rather.control.learners.settings import EndingSettings

PRACTICE = 50_000, 250_000  # the steps between which an agent goes from new to practised
OUTSIZED = 3  # times the root mean square of the rewards that come with no ending


def practice(steps: int, remaining: float) -> float:
    """From 0 for a new agent, to 1 once it is practised or the run is closing."""
    return min(1, max(float(np.interp(steps, PRACTICE, (0, 1))), 2 * (1 - remaining)))


def staged(
    rewards: np.ndarray,
    discounts: np.ndarray | float,
    terminated: np.ndarray,
    settings: EndingSettings,
    practised: float,
) -> np.ndarray:
    """What to add to the rewards of some transitions, on whose scale an ended episode earns nothing more."""
    going = 1 - terminated
    limit = OUTSIZED * np.sqrt(np.square(rewards * going).mean())
    spared = (1 - practised) * (1 - settings.early_penalty) * np.maximum(-rewards - limit, 0)
    usual_value = max(0, (rewards * going).sum() / (((1 - discounts) * going).sum() + 1e-9))
    forgone = discounts * usual_value * (rewards <= limit)  # an ending that earns a prize is no fall
    return np.asarray(terminated * (spared - practised * (settings.late_penalty - 1) * forgone), np.float32)
