"""Builds the loop that teaches a language model, and keeps its snapshots."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rather.feedback.schedule import Steady
from rather.feedback.store import Store
from rather.loop.fitting import PreferenceTrainer
from rather.loop.loop import FeedbackLoop
from rather.loop.queries import QueryComposer
from rather.loop.recorder import Recorder
from rather.loop.selectors import Committee
from rather.loop.teachers import Teacher
from rather.runs.checkpoints import Composite
from rather.runs.files import write_bytes
from rather.runs.folder import Progress, RunFolder
from rather.runs.snapshots import thinned
from rather.text.data.entries import Entry, Reply
from rather.text.distributed import Distributed
from rather.text.settings import TeachingSettings
from rather.text.teaching.adapted import AdaptedPolicy
from rather.text.teaching.learner import BestOfN
from rather.text.teaching.monitor import TeachingMonitor
from rather.text.teaching.pool import ReplyPool
from rather.text.teaching.preview import Preview
from rather.text.teaching.source import PoolSource

SNAPSHOT_STEPS, SNAPSHOTS = 4, 8


class Teaching:
    """A language model being taught, ready for its next turn."""

    def __init__(
        self,
        model: AdaptedPolicy,
        entries: Sequence[Entry],
        settings: TeachingSettings,
        teacher: Teacher[Reply],
        folder: RunFolder,
        store: Store,
        device: Distributed,
    ) -> None:
        self._model, self._folder, policy = model, folder, model.policy
        pool = ReplyPool(model, entries, settings.ask, settings.seed, lru_cache(None)(store.view))
        reward = pool.reward
        self._learner = learner = BestOfN(model, pool, reward, settings, device)
        self._source = PoolSource(pool, policy, learner, settings.seed)
        queries = QueryComposer(
            self._source, Committee(1), reward, [settings.answer], settings.k, np.random.default_rng(0)
        )
        schedule = Steady(settings.labels, settings.steps_a_label, checks=settings.answer != "thumb")
        self.loop = FeedbackLoop(queries, teacher, PreferenceTrainer(reward, teacher), learner, schedule)
        self._monitor, before = TeachingMonitor(pool, self._source, learner), folder.read_progress()
        self._recorder = Recorder(
            folder, self.loop, self._monitor, {}, Composite(loop=self.loop, monitor=self._monitor)
        )
        if not self._recorder.resumed and folder.policy.exists():  # the checkpoint is lost, but not the model
            model.restore(folder.policy)
            learner.steps = before.steps
        model.describe(folder.path)
        self._model.kept = before.kept if before.steps == learner.steps else None
        self._monitor.review(self.loop.trainer.fit())  # its reward is not stored
        self._keep()
        learner.relabel()
        self._snapshot()
        self._recorder.save()  # or after an early crash, a trained model would pass for the original
        self.preview = Preview(model, pool, folder, entries[0].prompt, settings.system) if teacher.slow else None

    def turn(self) -> Progress:
        steps, self._source.trained = self._learner.steps, self.loop.pacer.trained
        progress = self._recorder.note(self.loop.turn())
        if self._learner.steps > steps:
            self._snapshot(keeps=self._learner.steps % SNAPSHOT_STEPS == 0)
        changed = self._keep()
        if self.preview:
            self.preview.refresh(self._learner.steps, changed)
        return progress

    def has_news(self) -> bool:
        """Whether the page has given it something to do."""
        unseen = self.loop.teacher.revision() != self.loop.trainer.revision
        return unseen or bool(self.preview and self.preview.requested) or self._folder.snapshots.requested is not None

    def finish(self, finished: bool) -> Progress:
        self._keep()
        self._snapshot()
        if self.preview and finished:
            self.preview.refresh(self._learner.steps, changed=True)
        return self._recorder.close(finished)

    def _keep(self) -> bool:
        """Goes back to a snapshot, if the owner has chosen one."""
        snapshots = self._folder.snapshots
        if (step := snapshots.requested) is None:
            return False
        if self._model.kept is None:
            self._snapshot()
        self._model.restore(snapshots.existing(step))
        self._model.kept = step
        self._snapshot()
        self._recorder.save()
        snapshots.grant(step)
        return True

    def _snapshot(self, keeps: bool = True) -> None:
        """Writes the run's model, and `keeps` a copy unless it is one already."""
        snapshots, weights = self._folder.snapshots, self._model.weights()
        write_bytes(self._folder.policy, weights)
        if keeps and self._model.kept is None:
            write_bytes(snapshots.file(self._learner.steps), weights)
            for step in set(snapshots.steps()).difference(thinned(snapshots.steps(), [snapshots.requested], SNAPSHOTS)):
                snapshots.remove(step)
