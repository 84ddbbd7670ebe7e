"""Writes a loop's state, metrics and progress into its run folder, and reads the state back."""

import time
from typing import Any

import numpy as np

from rather.control.diagnostics import plateau
from rather.control.diagnostics.insights import insights
from rather.control.loop import Loop
from rather.control.rewards.trainer import Fit
from rather.control.tutor import Tutor
from rather.feedback.predictions import accuracy
from rather.runs.checkpoints import State, load_state, save_state
from rather.runs.files import Damaged, damaged, write_json
from rather.runs.folder import Progress, RunFolder
from rather.runs.metrics import Metrics

SAVE_SECONDS = 5.0
SAVE_SHARE = 0.03  # of the time, at most, however large the checkpoint
PROGRESS_SECONDS = 0.25
NOTHING_LEARNED = "Nothing is being learned: no answer that counts prefers one thing to another."
NONE_COUNT = "Training has stopped, because no answer that counts is left. Answer more, or include a rater again."
TO_PEOPLE = "Choose the better clip even when both are poor."
TO_SIMULATED = "The teacher's score has been the same for every clip. A judge function can give one that varies."


class Journal:
    """With no `loop` the learner is an outside one, so there is no policy to save and nothing to resume."""

    def __init__(self, folder: RunFolder, tutor: Tutor, loop: Loop | None = None, start_steps: int = 0) -> None:
        self._folder, self._tutor, self._loop = folder, tutor, loop
        self._earlier_seconds, metrics_size = 0.0, None if start_steps else 0
        if loop and folder.checkpoint.exists():
            state = self._restore(loop)
            self._earlier_seconds, metrics_size = state["seconds"], state["metrics_size"]
        self._metrics = Metrics(folder.path, metrics_size, tutor.buffer.steps or start_steps or -1)
        self._insights, self._fitted = folder.read_insights(), tutor.revision
        self._began = self._report_at = time.monotonic()
        self._save_at = self._began + SAVE_SECONDS
        self._saved, self._surveyed, self._reported = self._position, tutor.surveyed, Progress()
        self._true_return: float | None = None

    def note(self, fit: Fit | None) -> Progress:
        """Writes whatever has fallen due since the last call."""
        tutor, now = self._tutor, time.monotonic()
        news = tutor.revision != self._fitted or tutor.surveyed > self._surveyed
        if tutor.revision != self._fitted:
            self._insights, self._fitted = insights(fit, tutor.model) if fit else {}, tutor.revision
        if news and tutor.config.learns_reward:
            predicted = {"predicted": tutor.history.curve(tutor.model)} if self._insights else {}
            write_json(self._folder.insights, self._insights | predicted)
        if fit is not None:
            values = {"reward/loss": fit.loss, "reward/levelled_off": int(tutor.levelled_off)}
            self._log(values | ({"reward/accuracy": accuracy(fit.predictions)} if fit.predictions else {}))
        if tutor.surveyed > self._surveyed:
            values = self._episode_metrics() | self._survey_metrics()
            self._log(values)
            self._surveyed, self._true_return = tutor.surveyed, values.get("episode/true_return")
        if now >= self._save_at and self._position != self._saved:
            self._save(self._progress())
        progress = self._progress()
        if now >= self._report_at and progress != self._reported:
            self._folder.write_progress(progress)
            self._reported, self._report_at = progress, now + PROGRESS_SECONDS
        return progress

    def close(self, finished: bool) -> Progress:
        progress = self._progress().model_copy(update={"finished": finished, "waiting": False})
        self._save(progress)
        self._folder.write_progress(progress)
        return progress

    @property
    def steps(self) -> int:
        return self._tutor.buffer.steps

    @property
    def _position(self) -> tuple[int, int]:
        return self._tutor.buffer.steps, self._tutor.revision

    @property
    def _seconds(self) -> float:
        return self._earlier_seconds + time.monotonic() - self._began

    def _restore(self, loop: Loop) -> State:
        try:
            state = load_state(self._folder.checkpoint)
            try:
                loop.load_state_dict(state["loop"])
            except (KeyError, ValueError, RuntimeError) as error:
                raise damaged(self._folder.checkpoint, "it does not match config.json") from error
        except Damaged as error:
            raise Damaged(f"{error} Or delete it, to go on from the saved policy.") from error
        return state

    def _save(self, progress: Progress) -> None:
        began = time.monotonic()
        if self._loop:
            state = {"loop": self._loop.state_dict(), "seconds": self._seconds, "metrics_size": self._metrics.size}
            state["progress"] = progress.model_dump()
            save_state(self._folder.checkpoint, state)
            save_state(self._folder.policy, self._loop.learner.policy.state_dict())
        if not self._tutor.config.true_reward:
            save_state(self._folder.reward, self._tutor.model.state_dict())
        self._saved = self._position
        self._save_at = time.monotonic() + max(SAVE_SECONDS, (time.monotonic() - began) / SAVE_SHARE)

    def _log(self, values: dict[str, float]) -> None:
        common = {"seconds": round(self._seconds, 2), "labels": self._tutor.labels}
        self._metrics.log(self._tutor.buffer.steps, common | values)

    def _episode_metrics(self) -> dict[str, float]:
        episodes, model = self._tutor.buffer.recent_episodes(), self._tutor.model
        if not episodes:
            return {}
        series: dict[str, Any] = {
            "true_return": [each.true_return for each in episodes],
            "length": list(map(len, episodes)),
        }
        if model.informed and not model.encoder:
            series["predicted_return"] = plateau.predicted_returns(model, episodes)
        return {f"episode/{name}": float(np.mean(values)) for name, values in series.items()}

    def _survey_metrics(self) -> dict[str, float]:
        detector = self._tutor.detector
        if not self._tutor.model.informed:
            return {}
        exploited = int(detector.warning is not None)
        return {"reward/predicted": detector.predicted, "reward/spread": detector.spread, "reward/exploited": exploited}

    def _progress(self) -> Progress:
        tutor = self._tutor
        return Progress(
            steps=tutor.buffer.steps,
            total_steps=tutor.schedule.steps,
            labels=tutor.teacher.count(),
            total_labels=tutor.schedule.labels,
            waiting=tutor.config.asks_people and tutor.out_of_steps,
            revision=tutor.revision,
            true_return=self._true_return,
            notices=self._notices(),
        )

    def _notices(self) -> list[str]:
        tutor = self._tutor
        if tutor.stalled and tutor.revision and not tutor.labels:
            return [NONE_COUNT]
        if tutor.config.learns_reward and tutor.labels and not tutor.model.informed:
            return [f"{NOTHING_LEARNED} {TO_PEOPLE if tutor.config.asks_people else TO_SIMULATED}"]
        if tutor.detector.warning:
            return [tutor.detector.warning]
        return [plateau.NOTICE] if tutor.levelled_off else []
