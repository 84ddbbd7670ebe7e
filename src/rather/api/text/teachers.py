"""Who answers about replies: people, a model, both, or a judge."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rather.api.text.inference import scorer
from rather.errors import RatherError, unknown
from rather.feedback.simulated import HUMAN, TEACHERS, SimulatedRater, simulated_raters
from rather.feedback.store import Store
from rather.loop.model_teachers import AssistedTeacher, ModelTeacher
from rather.loop.queries import Question
from rather.loop.teachers import HumanTeacher, SimulatedTeacher, Teacher
from rather.runs.folder import PathLike
from rather.text.data.entries import Reply
from rather.text.endpoints import is_endpoint
from rather.text.model_rater import ModelRater
from rather.text.settings import AskingSettings, ScoringSettings

TeacherLike = PathLike | Callable[..., Any] | None


@dataclass(frozen=True)
class Panel:
    """Loaded before any folder is made."""

    settings: AskingSettings
    people: bool
    model: ModelRater | None = None
    judge: Callable[..., list[float]] | None = None
    raters: str = ""  # how the judge's scores are misjudged

    def teacher(self, store: Store, seed: int = 0) -> Teacher[Reply]:
        if self.judge:
            raters, overlap = simulated_raters(self.raters), self.settings.overlap
            return SimulatedTeacher(store, raters, self._scores, overlap, seed, store.query_count())
        if self.model:
            return AssistedTeacher(store, self.settings, self.model) if self.people else ModelTeacher(store, self.model)
        return HumanTeacher(store, self.settings)

    def _scores(self, question: Question[Reply], rater: SimulatedRater, rng: np.random.Generator) -> np.ndarray:
        assert self.judge
        return np.array(self.judge(*zip(*((each.prompt, each.text) for each in question.candidates), strict=True)))


def panel(
    teacher: TeacherLike,
    assistant: str | None,
    raters: str | None,
    settings: AskingSettings,
    scoring: ScoringSettings,
    device: str,
) -> Panel:
    people, judged = teacher in (None, HUMAN), not (teacher in (None, HUMAN) or is_endpoint(teacher))
    if teacher in tuple(TEACHERS):
        raise RatherError(
            f"Replies have no true reward for {teacher} to go by. Name a judge: --teacher module:function "
            f"--raters {teacher}."
        )
    if assistant and not (people and is_endpoint(assistant)):
        raise RatherError(
            "--assistant is an endpoint, as MODEL@URL, that answers beside people. Leave --teacher unset."
        )
    if raters and not (judged and raters in tuple(TEACHERS)):
        raise RatherError(
            unknown("raters", str(raters), TEACHERS) if judged else "--raters needs a judge as --teacher."
        )
    if judged:
        return Panel(settings, False, judge=scorer(teacher, scoring, device), raters=raters or "")
    if not (name := assistant if people else str(teacher)):
        return Panel(settings, True)
    if settings.answer != "choice":
        raise RatherError("A model only chooses the best reply. Leave --answer unset.")
    return Panel(settings, people, ModelRater(name, settings.ask, settings.instructions, hurried=people))
