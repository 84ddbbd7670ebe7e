"""Reinforcement learners, behind one protocol. Their settings can be read without importing PyTorch."""

from collections.abc import Callable
from importlib import import_module
from typing import Self

from pydantic import Field, model_validator

from rather.control.learners.base import Learner, Task
from rather.control.learners.settings import A2cSettings, PpoSettings, ReinforceSettings, SacSettings, TrpoSettings
from rather.errors import unknown
from rather.settings import Settings

LEARNERS = ("sac", "ppo", "a2c", "trpo", "reinforce")


class LearnerChoice(Settings):
    """Which learner, and a table of settings for each of ours."""

    learner: str = Field("sac", description="sac for bounded continuous actions, otherwise ppo; or module:name")
    sac: SacSettings = SacSettings()
    ppo: PpoSettings = PpoSettings()
    a2c: A2cSettings = A2cSettings()
    trpo: TrpoSettings = TrpoSettings()
    reinforce: ReinforceSettings = ReinforceSettings()

    @model_validator(mode="after")
    def _check_learner(self) -> Self:
        if ":" not in self.learner and self.learner not in LEARNERS:
            raise ValueError(unknown("learner", self.learner, LEARNERS))
        return self

    def make_learner(self, task: Task, own: Callable[[Task], Learner] | None = None) -> Learner:
        """`own` is the user's, for a run that names one."""
        if own is not None:
            return own(task)
        made: Learner = getattr(import_module(f"{__name__}.{self.learner}"), self.learner.title())(
            task, getattr(self, self.learner)
        )
        return made
