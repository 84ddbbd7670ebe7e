"""Proximal policy optimisation (Schulman et al. 2017)."""

from rather.control.learners.base import Task
from rather.control.learners.on_policy import Batch, OnPolicy
from rather.control.learners.settings import PpoSettings


class Ppo(OnPolicy):
    def __init__(self, task: Task, settings: PpoSettings) -> None:
        super().__init__(task, settings)
        self._settings = settings

    def _improve(self, batch: Batch) -> None:
        for _ in range(self._settings.epochs):
            for part in batch.shuffled_parts(self._settings.batch, self._rng):
                self._step(part, self._settings.clip, self._settings.gradient_norm)
