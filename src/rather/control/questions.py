"""Chooses what to ask: the recent clips on which the ensemble disagrees most."""

from dataclasses import dataclass

import numpy as np

from rather.control.config.config import Config
from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.episodes import Window
from rather.control.diagnostics.reward_hacking import RewardHackingDetector
from rather.control.rewards.ensemble import RewardEnsemble
from rather.feedback.answers import KINDS
from rather.loop.selectors import Disagreement

POOL = 48  # clips scored, and a few more for each query


@dataclass(frozen=True)
class Question:
    kind: str
    windows: list[Window]
    suspect: bool


class Questioner:
    def __init__(
        self,
        config: Config,
        buffer: EpisodeBuffer,
        model: RewardEnsemble,
        detector: RewardHackingDetector,
        rng: np.random.Generator,
    ) -> None:
        self._config, self._buffer, self._model = config, buffer, model
        self._detector, self._rng = detector, rng

    def compose(self, first: int, count: int) -> list[Question]:
        """Questions number `first` onward. After a warning, every other one is about a suspect clip."""
        windows = self._buffer.recent_windows(POOL + 4 * self._config.k * count, self._rng)
        scores, every = self._scores(windows), self._config.reward.ending_every
        best_first = iter(np.argsort(-scores.mean(axis=0)))
        questions = []
        for number in range(first, first + count):
            turn, index = divmod(number, len(self._config.answer))
            kind = self._config.answer[index]
            k = KINDS[kind].fixed_k or self._config.k
            suspect = self._detector.warning is not None and turn % 2 == 0
            if suspect:
                # Beside earlier behaviour, since two clips of one exploit would look equal.
                chosen = [windows[next(best_first)], *self._buffer.earlier_windows(k - 1, self._rng)]
            elif every and turn % every == every - 1 and (ending := self._buffer.recent_ending(self._rng)):
                # Members that have seen only bad endings agree that a good one is bad too, and would never ask.
                chosen = self._disputed([ending, *windows], np.hstack([self._scores([ending]), scores]), k, fixed=1)
            else:
                chosen = self._disputed(windows, scores, k)
            questions.append(Question(kind, chosen, suspect))
        return questions

    def _scores(self, windows: list[Window]) -> np.ndarray:
        blind = self._model.encoder and not self._model.informed  # looking would take long, and tell nothing
        return np.zeros((1, len(windows))) if blind else self._model.scores([window.segment for window in windows])

    def _disputed(self, windows: list[Window], scores: np.ndarray, k: int, fixed: int = 0) -> list[Window]:
        return [windows[n] for n in Disagreement(self._config.reward.candidates)(scores, k, self._rng, fixed)]
