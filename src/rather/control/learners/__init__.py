"""Reinforcement learners, behind one protocol. Their settings can be read without importing PyTorch."""

from collections.abc import Callable
from importlib import import_module
from typing import Self

from pydantic import Field, model_validator

from rather.control.learners import settings
from rather.control.learners.base import Learner, Task
from rather.control.learners.own import make_own
from rather.errors import check_call, unknown
from rather.settings import Settings

__all__ = ["LEARNERS", "Learner", "LearnerChoice", "Task"]


class LearnerChoice(Settings):
    """Which learner, and the registry of ours: the line `ppo: ...` stands for the class `Ppo` in ppo.py."""

    learner: str = Field("sac", description="sac for bounded continuous actions, otherwise ppo; or module:name")
    sac: settings.SacSettings = settings.SacSettings()
    ppo: settings.PpoSettings = settings.PpoSettings()
    a2c: settings.A2cSettings = settings.A2cSettings()
    trpo: settings.TrpoSettings = settings.TrpoSettings()
    reinforce: settings.ReinforceSettings = settings.ReinforceSettings()

    @model_validator(mode="after")
    def _check_learner(self) -> Self:
        if ":" not in self.learner and self.learner not in LEARNERS:
            raise ValueError(unknown("learner", self.learner, LEARNERS))
        return self

    @property
    def learner_settings(self) -> settings.LearnerSettings:
        """The chosen learner's table. A user's own has an empty one."""
        return getattr(self, self.learner) if self.learner in LEARNERS else settings.LearnerSettings()

    def make_learner(self, task: Task, own: Callable[..., Learner] | None = None) -> Learner:
        """`own` is the user's, for a run that names one. If it is a subclass of ours, it gets that one's table."""
        make = own or getattr(import_module(f"{__name__}.{self.learner}"), self.learner.capitalize())
        if not (name := self.table_of(own)):
            return make_own(make, task)
        table = getattr(self, name)
        table.check(name, "this environment", task.spaces)
        check_call("A subclass of one of Rather's learners", make, "task", "settings")
        return make(task, table)

    def table_of(self, own: object) -> str:
        """The name of the table that the learner reads, if it reads one."""
        homes = {base.__module__ for base in getattr(own, "__mro__", ())}
        return self.learner if own is None else next((name for name in LEARNERS if f"{__name__}.{name}" in homes), "")


LEARNERS: dict[str, settings.LearnerSettings] = {
    name: field.default for name, field in LearnerChoice.model_fields.items() if name != "learner"
}
