"""Notices when more answers have stopped helping."""

from collections.abc import Sequence

import numpy as np

from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.episodes import Episode, Window
from rather.control.rewards.ensemble import RewardEnsemble
from rather.feedback.records import Label

LEAST_ANSWERS = 20  # in the last third, which is the stretch that is judged
LEAST_PRACTICE = 1.25  # steps now, over steps when that stretch began
EPISODES = 4  # from just before it
SMALL_GAIN = 0.05  # of the way from the agent's worst episode
NOTICE = (
    "More answers have stopped helping: the last third of them left the agent no better, by the reward that they "
    "taught. If it does what you want, you can stop answering."
)


def has_levelled_off(labels: Sequence[Label], buffer: EpisodeBuffer, model: RewardEnsemble) -> bool:
    """Scores the agent's episodes, then and now, by today's reward. A change of goal thus shows as a gain."""
    if len(labels) < 3 * LEAST_ANSWERS or model.encoder or not model.informed:
        return False
    then = labels[-len(labels) // 3].query.step
    earlier, recent = buffer.earlier_episodes(then), buffer.recent_episodes()
    if len(earlier) <= EPISODES or buffer.steps < LEAST_PRACTICE * then:
        return False
    before, now = predicted_returns(model, earlier), predicted_returns(model, recent).mean()
    return bool(now - before[-EPISODES:].mean() <= SMALL_GAIN * (now - before.min()))


def predicted_returns(model: RewardEnsemble, episodes: Sequence[Episode]) -> np.ndarray:
    """Not for images, of which no episode is kept whole."""
    outputs = model.step_outputs(Window.cut(each, 0, len(each)).segment for each in episodes)
    return np.array([(model.verdict(each) - model.ending).sum() for each in outputs])
