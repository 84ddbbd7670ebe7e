"""When to ask, when to fit, and how far the learner may run ahead of the answers."""

import math
from typing import Any

from rather.feedback.schedule import OpenEnded, Schedule
from rather.loop.fitting import PreferenceTrainer
from rather.loop.protocols import Learner
from rather.loop.teachers import Teacher
from rather.runs.checkpoints import State


class Pacer:
    """Reads the schedule against where the other parts stand."""

    def __init__(self, schedule: Schedule, teacher: Teacher[Any], trainer: PreferenceTrainer, learner: Learner) -> None:
        self.schedule, self.teacher, self.trainer, self.learner = schedule, teacher, trainer, learner
        self._closed_at: int | None = None

    @property
    def stalled(self) -> bool:
        return self.learner.needs_reward and not self.trainer.model.informed

    @property
    def end(self) -> int:
        """The step at which training ends, if no more answers come."""
        return self.schedule.end(self.trainer.labels)

    @property
    def trained(self) -> bool:
        return self.learner.steps >= self.end and (self.teacher.done or self.schedule.labels is not None)

    @property
    def out_of_steps(self) -> bool:
        """Whether training has gone as far as the answers allow."""
        if self.teacher.done:
            return self.learner.steps >= self.end or not self.trainer.model.informed
        return self.stalled or self.learner.steps >= self.schedule.steps_allowed(self.trainer.labels)

    @property
    def answers_due(self) -> int:
        """How many more training needs before it can go on."""
        count = self.teacher.count()
        needed = self.stalled or self.learner.steps >= self.schedule.steps_allowed(count)
        return max(0, self.schedule.next_round(count) - count) if needed else 0

    @property
    def answers_wanted(self) -> float:
        """How many more may be asked for now."""
        return math.inf if self.schedule.labels is None else self.schedule.labels - self.held - self.teacher.count()

    @property
    def held(self) -> int:
        """How many are being held back for the trained agent."""
        return 0 if self.trained or (self.stalled and self.trainer.labels) else self.schedule.final_labels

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
        return self.out_of_steps or news >= self.schedule.round_size(self.trainer.labels)

    @property
    def finished(self) -> bool:
        budget = self.schedule.labels
        answered = self.teacher.done or (budget is not None and self.trainer.labels >= budget)
        return answered and self.out_of_steps and self.teacher.revision() == self.trainer.revision

    def review(self, answers_help: bool) -> None:
        """After a fit. A simulated teacher with no budget stops once its answers no longer help."""
        schedule, labels = self.schedule, self.trainer.labels
        if (
            isinstance(schedule, OpenEnded)
            and not self.teacher.slow
            and (schedule.is_spent(labels) or not answers_help)
        ):
            self._close(labels)

    def state_dict(self) -> State:
        return {"closed_at": self._closed_at}

    def load_state_dict(self, state: State) -> None:
        if state["closed_at"] is not None:
            self._close(state["closed_at"])

    def _close(self, labels: int) -> None:
        if isinstance(self.schedule, OpenEnded):
            self._closed_at, self.schedule = labels, self.schedule.closed_at(labels)
