"""Watches a control run: its metrics, its notices, and what the dashboard shows of it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rather.control.data.buffer import EpisodeBuffer
from rather.control.diagnostics import plateau
from rather.control.diagnostics.attribution import attribution
from rather.control.diagnostics.history import PlayHistory
from rather.control.diagnostics.insights import notable_clips
from rather.control.diagnostics.reward_hacking import RewardHackingDetector
from rather.control.rewards.trainer import RewardTrainer
from rather.feedback.schedule import Schedule
from rather.loop.fitting import Fit
from rather.loop.recorder import Monitor
from rather.runs.checkpoints import State

SURVEYS = 50  # of the agent's recent play, over a run
SURVEY_CLIPS = 32


class ControlMonitor(Monitor):
    """`learner_metrics` gives those of the last update."""

    def __init__(
        self,
        buffer: EpisodeBuffer,
        reward: RewardTrainer,
        schedule: Schedule,
        learner_metrics: Callable[[], Mapping[str, float]],
        rng: np.random.Generator,
    ) -> None:
        self.detector, self._history = RewardHackingDetector(), PlayHistory()
        self._buffer, self._reward, self._model, self._schedule = buffer, reward, reward.ensemble, schedule
        self._learner_metrics, self._rng = learner_metrics, rng
        self._surveyed, self.levelled_off, self._clips = 0, False, dict[str, Any]()

    def review(self, fit: Fit) -> dict[str, float]:
        self.detector.review(fit.predictions)
        labels = fit.labels[self._schedule.start_labels :]
        self.levelled_off = plateau.has_levelled_off(labels, self._buffer, self._model)
        self._clips = {"clips": notable_clips(self._reward.outputs, self._model)}
        self._clips["attribution"] = attribution(self._reward, fit.predictions)
        self._history.forget_scores()
        return {"reward/levelled_off": int(self.levelled_off)}

    def survey(self) -> dict[str, float]:
        steps, total, detector = self._buffer.steps, self._schedule.steps, self.detector
        if SURVEYS * steps // total <= SURVEYS * self._surveyed // total:
            return {}
        self._surveyed = steps
        own = {name if "/" in name else f"train/{name}": value for name, value in self._learner_metrics().items()}
        metrics = {name: float(value) for name, value in own.items()} | self._episode_metrics()
        if not self._model.informed:
            return metrics
        recent = [window.segment for window in self._buffer.recent_windows(SURVEY_CLIPS, self._rng)]
        detector.survey(self._model, recent)
        self._history.add(steps, recent, bool(self._model.encoder))
        found = {"predicted": detector.predicted, "spread": detector.spread, "exploited": int(bool(detector.warning))}
        return metrics | {f"reward/{name}": value for name, value in found.items()}

    def insights(self) -> dict[str, Any]:
        return self._clips | {"predicted": self._history.curve(self._model)}

    def notices(self) -> list[str]:
        return [self.detector.warning] if self.detector.warning else [plateau.NOTICE] if self.levelled_off else []

    def state_dict(self) -> State:
        own = {"surveyed": self._surveyed, "levelled_off": self.levelled_off, "samples": self._history.samples}
        return own | {"detector": self.detector.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self._surveyed, self.levelled_off = state["surveyed"], state["levelled_off"]
        self._history.samples = state["samples"]
        self.detector.load_state_dict(state["detector"])

    def _episode_metrics(self) -> dict[str, float]:
        if not (episodes := self._buffer.recent_episodes()):
            return {}
        series: dict[str, Any] = {"true_return": [each.true_return for each in episodes]}
        series["length"] = list(map(len, episodes))
        if self._model.informed and not self._model.encoder:
            series["predicted_return"] = plateau.predicted_returns(self._model, episodes)
        return {f"episode/{name}": float(np.mean(values)) for name, values in series.items()}
