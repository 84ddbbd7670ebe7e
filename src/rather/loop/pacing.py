"""When to ask, when to fit, and how far the learner may run ahead of the answers."""

from dataclasses import dataclass
from typing import Any

from rather.feedback.schedule import Schedule
from rather.loop.fitting import PreferenceTrainer
from rather.loop.protocols import Learner
from rather.loop.teachers import Teacher


@dataclass(frozen=True)
class Pacer:
    """Reads the schedule against where the other parts stand. It has no state of its own."""

    schedule: Schedule
    teacher: Teacher[Any]
    trainer: PreferenceTrainer
    learner: Learner

    @property
    def stalled(self) -> bool:
        return self.learner.needs_reward and not self.trainer.model.informed

    @property
    def out_of_steps(self) -> bool:
        """Whether training has gone as far as the answers allow."""
        if self.teacher.done:
            return self.learner.steps >= self.schedule.steps or not self.trainer.model.informed
        return self.stalled or self.learner.steps >= self.schedule.steps_allowed(self.trainer.labels)

    @property
    def answers_due(self) -> int:
        """How many more training needs before it can go on."""
        count = self.teacher.count()
        needed = self.stalled or self.learner.steps >= self.schedule.steps_allowed(count)
        return max(0, self.schedule.next_round(count) - count) if needed else 0

    @property
    def fit_is_due(self) -> bool:
        """Whether there are enough new answers, or training is waiting for the few that there are."""
        news = self.teacher.revision() - self.trainer.revision
        if not news:
            return False
        if self.trainer.holds_retracted():
            return True
        if self.teacher.count() < self.schedule.first_labels and not self.teacher.done:
            return self.trainer.labels >= self.schedule.first_labels  # an undo took it back below
        return self.out_of_steps or news >= self.schedule.round_size

    @property
    def finished(self) -> bool:
        answered = self.teacher.done or self.trainer.labels >= self.schedule.labels
        return answered and self.out_of_steps and self.teacher.revision() == self.trainer.revision
