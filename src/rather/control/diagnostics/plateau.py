"""Notices when more answers have stopped helping."""

from collections.abc import Sequence

import numpy as np

from rather.control.diagnostics.history import PlayHistory
from rather.feedback.records import Label

FIRST_ANSWERS = 24  # of those that follow, the last two thirds are judged
LEAST_SNAPSHOTS = 4  # in that stretch
LEVEL = 0.2  # of the way from the starting agent to the best
# A reward that still misses held-out answers may be blind to what there is to gain, unless it has had this many.
PREDICTED, PLENTY = 0.82, 150


def has_levelled_off(labels: Sequence[Label], accuracy: float, history: PlayHistory, limit: int) -> bool | None:
    """By today's reward, so that a change of goal shows as a gain. None if it neither gains nor has settled."""
    if len(labels) <= FIRST_ANSWERS:
        return None
    returns, then = history.returns(), labels[FIRST_ANSWERS + (len(labels) - FIRST_ANSWERS) // 3].query.step
    since = [each for step, each in returns.items() if step >= then]
    if len(since) < LEAST_SNAPSHOTS:
        return None
    slack, half = LEVEL * (max(returns.values()) - returns[min(returns)]), len(since) // 2
    if np.ptp(np.quantile(since, [0.1, 0.9])) > slack:
        return False if np.mean(since[half:]) - np.mean(since[:half]) > slack / 2 else None
    known = accuracy >= PREDICTED or len(labels) >= PLENTY
    return True if known and history.forfeited(limit) <= slack else None
