"""Chooses what to ask: the recent clips on which the ensemble disagrees most."""

from dataclasses import dataclass

import numpy as np

from rather.control.config import Config
from rather.control.episodes import Window
from rather.control.reward import RewardModel
from rather.control.rollout import Rollout
from rather.feedback.answers import KINDS
from rather.feedback.selection import most_disputed

POOL = 48  # clips scored, and a few more for each query


@dataclass(frozen=True)
class Question:
    kind: str
    windows: list[Window]
    suspect: bool


class Questioner:
    def __init__(self, config: Config, rollout: Rollout, model: RewardModel, rng: np.random.Generator) -> None:
        self._config, self._rollout, self._model, self._rng = config, rollout, model, rng

    def compose(self, first: int, count: int) -> list[Question]:
        """Questions number `first` onward."""
        windows = self._rollout.recent_windows(POOL + 4 * self._config.k * count, self._rng)
        scores = self._model.scores([window.segment for window in windows])
        questions = []
        for number in range(first, first + count):
            kind = self._config.answer[number % len(self._config.answer)]
            picks = most_disputed(scores, KINDS[kind].fixed_k or self._config.k, self._rng)
            questions.append(Question(kind, [windows[pick] for pick in picks], False))
        return questions
