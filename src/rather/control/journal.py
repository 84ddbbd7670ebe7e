"""Writes a loop's state, metrics and progress into its run folder, and reads the state back."""

import time

import numpy as np

from rather.control.fitting import Fit
from rather.control.insights import insights
from rather.control.loop import Loop
from rather.feedback.calls import accuracy
from rather.runs.checkpoints import load_state, save_state
from rather.runs.files import damaged, write_json
from rather.runs.folder import Progress, RunFolder
from rather.runs.metrics import Metrics

SAVE_SECONDS = 5.0
SAVE_SHARE = 0.03  # of the time, at most, however large the checkpoint
PROGRESS_SECONDS = 0.25
NOTHING_LEARNED = (
    "Nothing is being learned: no answer that counts prefers one thing to another. "
    "Choose the better clip even when both are poor."
)


class Journal:
    def __init__(self, folder: RunFolder, loop: Loop) -> None:
        self._folder, self._loop = folder, loop
        self._earlier_seconds, metrics_size = 0.0, 0
        if folder.checkpoint.exists():
            state = load_state(folder.checkpoint)
            try:
                loop.restore(state["loop"])
            except (KeyError, ValueError, RuntimeError) as error:
                raise damaged(folder.checkpoint, "it does not match config.json") from error
            self._earlier_seconds, metrics_size = state["seconds"], state["metrics_size"]
        self._metrics = Metrics(folder.path, metrics_size, loop.rollout.steps or -1)
        self._began = self._report_at = time.monotonic()
        self._save_at = self._began + SAVE_SECONDS
        self._saved, self._surveys, self._reported = self._position, loop.surveys, Progress()

    def note(self, fit: Fit | None) -> Progress:
        """Writes whatever has fallen due since the loop's last turn."""
        loop, now = self._loop, time.monotonic()
        if fit is not None:
            self._log({"reward/loss": fit.loss, "reward/accuracy": accuracy(fit.calls)})
            write_json(self._folder.insights, insights(fit, loop.model, loop.segments))
        if loop.surveys > self._surveys:
            self._surveys = loop.surveys
            self._log(self._episode_metrics() | self._survey_metrics())
        if now >= self._save_at and self._position != self._saved:
            self._save()
        progress = self._progress()
        if now >= self._report_at and progress != self._reported:
            self._folder.write_progress(progress)
            self._reported, self._report_at = progress, now + PROGRESS_SECONDS
        return progress

    def close(self, finished: bool) -> Progress:
        self._save()
        store = self._loop.teacher.store
        # People may have answered again since the last fit, which a resume will then notice.
        revision = self._loop.revision if self._loop.plan.config.asks_people else store.revision
        progress = self._progress().model_copy(
            update={"finished": finished, "revision": revision, "waiting": False}
        )
        self._folder.write_progress(progress)
        return progress

    @property
    def _position(self) -> tuple[int, int]:
        return self._loop.rollout.steps, self._loop.revision

    @property
    def _seconds(self) -> float:
        return self._earlier_seconds + time.monotonic() - self._began

    def _save(self) -> None:
        loop, began = self._loop, time.monotonic()
        state = {"loop": loop.state(), "seconds": self._seconds, "metrics_size": self._metrics.size}
        save_state(self._folder.checkpoint, state)
        save_state(self._folder.policy, loop.learner.policy.state())
        if not loop.plan.config.true_reward:
            save_state(self._folder.reward, loop.model.state())
        self._saved = self._position
        self._save_at = time.monotonic() + max(SAVE_SECONDS, (time.monotonic() - began) / SAVE_SHARE)

    def _log(self, values: dict[str, float]) -> None:
        common = {"seconds": round(self._seconds, 2), "labels": self._loop.labels}
        self._metrics.log(self._loop.rollout.steps, common | values)

    def _episode_metrics(self) -> dict[str, float]:
        episodes = self._loop.rollout.recent_episodes()
        if not episodes:
            return {}
        return {
            "episode/true_return": float(np.mean([episode.true_return for episode in episodes])),
            "episode/length": float(np.mean([len(episode) for episode in episodes])),
        }

    def _survey_metrics(self) -> dict[str, float]:
        watchdog = self._loop.watchdog
        if not self._loop.model.informed:
            return {}
        exploited = int(watchdog.warning is not None)
        return {
            "reward/predicted": watchdog.predicted,
            "reward/spread": watchdog.spread,
            "reward/exploited": exploited,
        }

    def _progress(self) -> Progress:
        loop = self._loop
        stuck = loop.plan.config.learns_reward and loop.revision and not loop.model.informed
        return Progress(
            steps=loop.rollout.steps,
            total_steps=loop.schedule.steps,
            labels=loop.teacher.count(),
            total_labels=loop.schedule.labels,
            waiting=loop.plan.config.asks_people and loop.out_of_steps,
            true_return=self._episode_metrics().get("episode/true_return"),
            notices=[NOTHING_LEARNED] if stuck else list(filter(None, [loop.watchdog.warning])),
        )
