"""Writes a loop's checkpoints, metrics, insights and progress into its run folder, and reads a checkpoint back."""

import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rather.errors import RatherError
from rather.feedback import predictions, reliability
from rather.feedback.schedule import OpenEnded
from rather.loop.fitting import Fit
from rather.loop.loop import FeedbackLoop
from rather.runs.checkpoints import Composite, Stateful, load_state, save_state
from rather.runs.files import Damaged, write_json
from rather.runs.folder import Progress, RunFolder
from rather.runs.metrics import Metrics

SAVE_SECONDS = 5.0
SAVE_SHARE = 0.03  # of the time, at most, however large the checkpoint
PROGRESS_SECONDS = 0.25
NONE_COUNT = "Training has stopped, because no answer that counts is left. Answer more, or include a rater again."
ALL_RELEASED = "The rest of the steps that were set wait for your last answer. When you have given it, press Done."
NOTHING_LEARNED = "Nothing is being learned: no answer that counts prefers one thing to another."


class Monitor(Composite):
    """What a kind of run adds to the record. As it stands, nothing."""

    advice = "Choose the better one even when both are poor."  # for when nothing is being learned

    def __init__(self, learns: bool = True) -> None:
        super().__init__()
        self.learns = learns  # whether the answers are meant to teach the reward model

    @property
    def answers_help(self) -> bool:
        return True

    def review(self, fit: Fit) -> dict[str, float]:
        """Metrics after a fit."""
        return {}

    def survey(self, end: int) -> dict[str, float]:
        """Metrics after any other turn, if some have fallen due."""
        return {}

    def insights(self) -> dict[str, Any]:
        """For the dashboard."""
        return {}

    def notices(self) -> list[str]:
        return []

    def standing(self, trained: bool) -> dict[str, Any]:
        """Its own fields of the progress."""
        return {}


class Recorder:
    """`models` are saved to their own files with each checkpoint. Without a `state` there are no checkpoints."""

    def __init__(
        self,
        folder: RunFolder,
        loop: FeedbackLoop[Any],
        monitor: Monitor,
        models: Mapping[Path, Stateful],
        state: Stateful | None = None,
    ) -> None:
        self._folder, self._loop, self._monitor, self._models, self._state = folder, loop, monitor, models, state
        self._earlier_seconds, metrics_size = 0.0, 0 if state and not loop.learner.steps else None
        self.resumed = bool(state) and folder.checkpoint.exists()
        if state and self.resumed:
            self._earlier_seconds, metrics_size = self._restore(state)
        self._metrics = Metrics(folder.path, metrics_size, loop.learner.steps or -1)
        self._insights = folder.read_insights()
        self._latest: dict[str, float] = {}  # each metric, as it was last logged
        self._began = self._report_at = time.monotonic()
        self._save_at, self._saved, self._reported = self._began + SAVE_SECONDS, self._position, Progress()

    def note(self, fit: Fit | None) -> Progress:
        """Writes whatever has fallen due in a turn."""
        metrics = self._review(fit) if fit else self._monitor.survey(self._loop.pacer.end)
        if fit:
            self._loop.pacer.review(self._monitor.answers_help)
        if metrics:
            metrics = {"seconds": round(self._seconds, 2), "labels": self._loop.trainer.labels} | metrics
            self._metrics.log(self._loop.learner.steps, metrics)
            self._latest |= metrics
        if fit or (metrics and self._insights):
            insights = self._insights and self._insights | self._monitor.insights()
            write_json(self._folder.insights, insights, indent=None)  # which is many times quicker
        progress, now = self._progress(), time.monotonic()
        if now >= self._save_at and self._position != self._saved:
            self._save(progress)
        if now >= self._report_at and progress != self._reported:
            self._folder.write_progress(progress)
            self._reported, self._report_at = progress, now + PROGRESS_SECONDS
        return progress.model_copy(update={"metrics": metrics})

    def save(self) -> None:
        self._save(self._progress())

    def close(self, finished: bool) -> Progress:
        self._reported = self._progress().model_copy(update={"finished": finished, "waiting": False})
        self._save(self._reported)
        self._folder.write_progress(self._reported)
        return self._reported

    @property
    def _position(self) -> tuple[int, int]:
        return self._loop.learner.steps, self._loop.trainer.revision

    @property
    def _seconds(self) -> float:
        return self._earlier_seconds + time.monotonic() - self._began

    def _review(self, fit: Fit) -> dict[str, float]:
        own, held_out = self._monitor.review(fit), fit.predictions
        if fit.loss is None:
            self._insights = {}
            return {}
        accuracy = predictions.accuracy(held_out) if held_out else None
        self._insights = {
            "accuracy": accuracy,
            "calibration": predictions.calibration(held_out),
            "raters": {name: asdict(each) for name, each in reliability.assess(fit.labels, held_out).items()},
        }
        return {"reward/loss": fit.loss, **own} | ({} if accuracy is None else {"reward/accuracy": accuracy})

    def _restore(self, state: Stateful) -> tuple[float, int]:
        try:
            saved = load_state(self._folder.checkpoint)
        except Damaged as error:
            raise Damaged(f"{error} Or delete it, to go on from the saved policy.") from error
        try:
            state.load_state_dict(saved)
        except (KeyError, ValueError, RuntimeError) as error:
            raise RatherError(
                f"{self._folder.checkpoint} does not fit this run ({error!r:.200}). Name the very parts that it was "
                "trained with, and undo any edit to config.json."
            ) from error
        return saved["seconds"], saved["metrics_size"]

    def _save(self, progress: Progress) -> None:
        began = time.monotonic()
        if self._state:
            own = {"seconds": self._seconds, "metrics_size": self._metrics.size, "progress": progress.model_dump()}
            save_state(self._folder.checkpoint, self._state.state_dict() | own)
        for path, model in self._models.items():
            save_state(path, model.state_dict())
        self._saved = self._position
        self._save_at = time.monotonic() + max(SAVE_SECONDS, (time.monotonic() - began) / SAVE_SHARE)

    def _progress(self) -> Progress:
        loop, pacer = self._loop, self._loop.pacer
        return Progress(
            steps=loop.learner.steps,
            total_steps=pacer.end,
            labels=loop.teacher.count(),
            total_labels=pacer.schedule.labels or 0,
            final_labels=pacer.schedule.final_labels,
            waiting=loop.teacher.slow and pacer.out_of_steps,
            exhausted=loop.teacher.exhausted,
            revision=loop.trainer.revision,
            fingerprint=loop.trainer.fingerprint,
            true_return=self._latest.get("episode/true_return"),
            judge_score=self._latest.get("episode/judge_score"),
            notices=[*self._notices(), *filter(None, [loop.teacher.trouble])],
            **self._monitor.standing(pacer.trained),
        )

    def _notices(self) -> list[str]:
        trainer = self._loop.trainer
        if self._loop.pacer.stalled and trainer.revision and not trainer.labels:
            return [NONE_COUNT]
        if trainer.labels and self._monitor.learns and not trainer.model.informed:
            return [f"{NOTHING_LEARNED} {self._monitor.advice}"]
        schedule, teacher = self._loop.pacer.schedule, self._loop.teacher
        if isinstance(schedule, OpenEnded) and schedule.is_released(trainer.labels) and not teacher.done:
            return [*self._monitor.notices(), ALL_RELEASED]
        return self._monitor.notices()
