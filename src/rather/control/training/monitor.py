"""Watches a control run: its metrics, its notices, and what the dashboard shows of it."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from rather.control.data.episodes import Episode
from rather.control.diagnostics import plateau
from rather.control.diagnostics.attribution import attribution
from rather.control.diagnostics.history import PlaySample
from rather.control.diagnostics.insights import notable_clips
from rather.control.diagnostics.judging import JUDGE_SCORE, EpisodeJudge
from rather.control.diagnostics.reward_hacking import RewardHackingDetector
from rather.control.rewards.base import SegmentTrainer
from rather.control.training.keeper import Keeper
from rather.feedback import reliability
from rather.feedback.predictions import accuracy, evidence
from rather.loop.account import ERRATIC, account
from rather.loop.fitting import Fit
from rather.loop.recorder import Monitor
from rather.runs.checkpoints import State

SURVEYS = 50  # of the agent's recent play, over a run
SURVEY_CLIPS = 32
JUDGED_EPISODES = 8  # in a survey
SLOW_JUDGE = 1.0  # seconds for an episode: such a judge, which may be paying for each call, is left to teach
UNPAID = (
    "The environment's reward has been 0 at every step that was looked at, so there is nothing to learn from. "
    "Leave out --true-reward, to teach by comparing clips."
)


class ControlMonitor(Monitor):
    """`learner_metrics` gives those of the last update. The first `earlier` labels are from before this stretch."""

    def __init__(
        self,
        keeper: Keeper,
        reward: SegmentTrainer,
        earlier: int,
        learner_metrics: Callable[[], Mapping[str, float]],
        rng: np.random.Generator,
    ) -> None:
        super().__init__()
        self.detector, self._keeper, self._buffer = RewardHackingDetector(), keeper, keeper.buffer
        self._reward, self._model, self._earlier = reward, reward.model, earlier
        self._learner_metrics, self._rng = learner_metrics, rng
        self._surveyed, self._clips, self._unpaid = 0, dict[str, Any](), False
        self.levelled_off: bool | None = None
        self._accuracy: float | None = None  # once there has been a fit
        self._evidence = 0.0
        self.judge: EpisodeJudge | None = None
        self.awaits_pay = False  # the environment's reward is all that teaches, and none has been seen

    @property
    def answers_help(self) -> bool:
        return not self.levelled_off

    def review(self, fit: Fit) -> dict[str, float]:
        history, checks = self._keeper.history, self._keeper.checks
        rated = (float(self._model.verdict(each).mean()) for each in self._reward.outputs.values())
        self.detector.review(fit.predictions, max(rated, default=0))
        history.forget_scores()
        checks.distrusted = reliability.distrusted(fit.predictions)
        checks.review(fit.labels)
        self._accuracy = accuracy(fit.predictions) if fit.predictions else 0.0
        self._evidence = evidence([each for each in fit.predictions if each.rater not in checks.distrusted])
        # The checks do not gainsay why teaching stopped, unless the answers no longer follow one goal.
        if not (checks.finalists and self.levelled_off and self._accuracy > ERRATIC):
            taught = [
                each
                for each in fit.labels[self._earlier :]
                if each.query.step < self._buffer.steps or not checks.finalists
            ]
            limit = self._keeper.episode_limit
            self.levelled_off = plateau.has_levelled_off(taught, self._accuracy, history, limit)
        self._clips = {"clips": notable_clips(self._reward.outputs, self._model)}
        self._clips["attribution"] = attribution(self._reward, fit.predictions)
        return {"reward/levelled_off": int(bool(self.levelled_off))}

    def survey(self, end: int) -> dict[str, float]:
        steps, detector = self._buffer.steps, self.detector
        if SURVEYS * steps // end <= SURVEYS * self._surveyed // end:
            return {}
        self._surveyed = steps
        played = *self._buffer.recent_episodes(), *self._buffer.playing.values()
        self.awaits_pay = self.awaits_pay and not any(any(each.true_rewards) for each in played)
        self._unpaid = self.awaits_pay and 2 * steps > end  # a rare reward takes time to find
        own = {name if "/" in name else f"train/{name}": value for name, value in self._learner_metrics().items()}
        metrics = {name: float(value) for name, value in own.items()} | self._episode_metrics()
        if not self._model.informed:
            return metrics
        recent = [window.segment for window in self._buffer.recent_windows(SURVEY_CLIPS, self._rng)]
        detector.survey(self._model, recent)
        found = {"predicted": detector.predicted, "spread": detector.spread, "exploited": int(bool(detector.warning))}
        return metrics | {f"reward/{name}": value for name, value in found.items()}

    def insights(self) -> dict[str, Any]:
        return self._clips | {"predicted": self._keeper.history.curve()}

    def notices(self) -> list[str]:
        return [UNPAID] if self._unpaid else [self.detector.warning] if self.detector.warning else []

    def standing(self, trained: bool) -> dict[str, Any]:
        keeper = self._keeper
        told = (
            account(
                keeper.checks.tally,
                self.levelled_off,
                self._model.informed,
                self._accuracy,
                trained,
                keeper.checks.final,
                self._evidence,
                keeper.checks.lengthened,
            )
            if keeper.checking and self._accuracy is not None
            else None
        )
        return {"kept": keeper.current, "account": told}

    def state_dict(self) -> State:
        own = {"surveyed": self._surveyed, "levelled_off": self.levelled_off, "accuracy": self._accuracy}
        return own | {"evidence": self._evidence, "awaits_pay": self.awaits_pay, "detector": self.detector.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self._surveyed, self.levelled_off, self._accuracy = state["surveyed"], state["levelled_off"], state["accuracy"]
        self._evidence, self.awaits_pay = state["evidence"], state.get("awaits_pay", False)
        self.detector.load_state_dict(state["detector"])

    def _episode_metrics(self) -> dict[str, float]:
        if not (episodes := self._buffer.recent_episodes()):
            return {}
        series: dict[str, Any] = {"true_return": [each.true_return for each in episodes]}
        series["length"] = list(map(len, episodes))
        if self._model.informed and not self._model.pictured:
            series["predicted_return"] = PlaySample.of(episodes, pictured=False).returns(self._model)
        return {f"episode/{name}": float(np.mean(values)) for name, values in series.items()} | self._judged(episodes)

    def _judged(self, episodes: Sequence[Episode]) -> dict[str, float]:
        scores = []
        for episode in episodes[-JUDGED_EPISODES:]:
            if self.judge:
                began = time.monotonic()
                scores.append(self.judge(episode))
                self.judge = self.judge if time.monotonic() - began < SLOW_JUDGE else None
        return {JUDGE_SCORE: float(np.mean(scores))} if scores else {}
