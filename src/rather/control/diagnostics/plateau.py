"""Notices when more answers have stopped helping."""

from collections.abc import Sequence

import numpy as np

from rather.control.diagnostics.history import PlayHistory
from rather.feedback.records import Label

LEAST_ANSWERS = 27  # before the stretch that is judged
PREDICTED = 0.8  # the held-out accuracy from which the reward has little left to learn
STRETCHES = 1 / 4, 2 / 3  # the last share of the answers that is judged: with that accuracy, and without
LEVEL = 0.15  # of the way from the agent's worst to its best


def has_levelled_off(labels: Sequence[Label], accuracy: float, history: PlayHistory, limit: int) -> bool | None:
    """By today's reward, so that a change of goal shows as a gain. None if it neither gains nor has settled.

    A reward that still misses answers may be blind to what there is to gain, so the level must then hold for longer.
    """
    returns, earlier = history.returns(), int(len(labels) * (1 - STRETCHES[accuracy < PREDICTED]))
    if len(labels) * (1 - STRETCHES[0]) < LEAST_ANSWERS:
        return None
    since = [each for step, each in returns.items() if step >= labels[earlier].query.step]
    if len(since) < 3:
        return None
    slack, half = LEVEL * np.ptp(list(returns.values())), len(since) // 2
    if np.mean(since[half:]) - np.mean(since[:half]) > slack:
        return False
    steady = np.ptp(np.quantile(since, [0.1, 0.9])) <= slack and earlier >= LEAST_ANSWERS
    return True if steady and history.forfeited(limit) <= slack else None
