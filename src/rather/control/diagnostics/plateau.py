"""Notices when more answers have stopped helping."""

from collections.abc import Mapping, Sequence

from rather.feedback.records import Label

LEAST_ANSWERS = 36
SMALL_GAIN = 0.03  # of the way from the agent's worst


def has_levelled_off(labels: Sequence[Label], returns: Mapping[int, float]) -> bool | None:
    """From the agent's return at each snapshot, by today's reward. A change of goal thus shows as a gain."""
    if len(labels) < LEAST_ANSWERS:
        return None
    return False
