"""The method: ask about what the source offers, fit the reward model to the answers, and let the learner improve."""

import time
from typing import Generic

from rather.blas import one_blas_thread
from rather.feedback.schedule import Schedule
from rather.loop.fitting import Fit, PreferenceTrainer
from rather.loop.pacing import Pacer
from rather.loop.protocols import Candidate, Learner
from rather.loop.queries import QueryComposer
from rather.loop.teachers import Demand, Teacher
from rather.runs.checkpoints import Composite

IDLE_SECONDS = 0.1  # between looks at the store, while training waits for answers


class NoLearner(Composite):
    """For a loop that only gathers answers and fits a reward."""

    needs_reward = False

    @property
    def steps(self) -> int:
        return 0

    def improve(self, end: int) -> None: ...

    def relabel(self) -> None: ...


class FeedbackLoop(Composite, Generic[Candidate]):
    """Christiano et al. (2017). Its state can be saved between any two turns."""

    def __init__(
        self,
        queries: QueryComposer[Candidate],
        teacher: Teacher[Candidate],
        trainer: PreferenceTrainer,
        learner: Learner,
        schedule: Schedule,
    ) -> None:
        self.queries, self.teacher, self.trainer, self.learner = queries, teacher, trainer, learner
        self.pacer = Pacer(schedule, teacher, trainer, learner)
        super().__init__(queries=queries, teacher=teacher, trainer=trainer, learner=learner, pacer=self.pacer)

    @one_blas_thread()
    def turn(self) -> Fit | None:
        """Repeat until `pacer.finished`."""
        pacer = self.pacer
        self.teacher.ask(self.queries, self.learner.steps, Demand(pacer.answers_due, pacer.answers_wanted, pacer.held))
        if pacer.fit_is_due:
            fit = self.trainer.fit()
            self.learner.relabel()
            return fit
        if pacer.out_of_steps:
            time.sleep(IDLE_SECONDS)
        else:
            self.learner.improve(pacer.end)
        return None
