"""One run, of whatever kind, as the runner sees it."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import BaseModel, FiniteFloat

from rather.api.naming import find_function
from rather.errors import RatherError, UnusedSetting, unknown
from rather.formats import FORMAT
from rather.runs.files import write_json
from rather.studies.origins import Origin

RESULT, FILM = "result.json", "agent.mp4"
INPUTS = ("labels_from", "reward_from", "policy_from")  # settings that name files, which must travel with a job
# Modules with their own INPUTS, `check(settings)` and `perform(job, folder)`.
KINDS = {"control": "rather.studies.control_runs", "text": "rather.studies.text_runs"}


class Scoring(BaseModel, frozen=True):
    """A judge's scale, in place of the environment's reward."""

    judge: str
    clip_steps: int

    def __str__(self) -> str:
        return f"{self.judge} on clips of {self.clip_steps} steps"


class Result(BaseModel):
    """What a job measured."""

    score: FiniteFloat
    episodes: int = 0  # behind the score
    scoring: Scoring | None = None  # of the scores, the curve's returns and the diagnostics
    random_score: float | None = None  # 0 on the normalised scale
    baseline: bool = False  # whether such runs are 1 on that scale
    labels: int | None = None  # that the run took
    open_ended: bool = False  # it had no budget, and chose its own length
    curve: list[dict[str, float]] = []  # with steps, and any of labels, seconds, return and predicted
    diagnostics: dict[str, float] = {}


class StoredResult(Result):
    """result.json."""

    format: int = FORMAT
    origin: Origin | None  # None if the run began before origins were recorded


@dataclass(frozen=True)
class Resolved:
    """What checking a job finds."""

    settings: dict[str, Any]  # with every default filled in
    exclusive: bool = False  # no other run can have its environment open meanwhile
    unused: Sequence[str] = ()  # a sentence for each setting given that has no effect


@dataclass(frozen=True)
class Job:
    """One run to train and score, which can be sent to another process."""

    kind: str  # one of KINDS, or module:function
    settings: dict[str, Any]
    episodes: int
    film: bool
    origin: Origin | None = None
    score_by: str = ""  # as the study's file has it
    scoring: Scoring | None = None

    @property
    def input_keys(self) -> tuple[str, ...]:
        return tuple(import_module(KINDS[self.kind]).INPUTS) if self.kind in KINDS else INPUTS

    def check(self) -> Resolved:
        """Raises what can be known to be wrong before anything runs."""
        self._performer()
        return import_module(KINDS[self.kind]).check(self.settings) if self.kind in KINDS else Resolved(self.settings)

    def perform(self, folder: Path) -> str | None:
        """Runs or resumes in `folder`, and writes the result last. Returns what went wrong, if anything did."""
        try:
            with warnings.catch_warnings(action="ignore", category=UnusedSetting):  # it may suit another variant
                result = Result.model_validate(self._performer()(self, folder))
            stored = StoredResult(**result.model_dump() | {"episodes": self.episodes}, origin=self.origin)
            write_json(folder / RESULT, stored.model_dump())
        except Exception as error:
            return str(error) if isinstance(error, RatherError) else f"{type(error).__name__}: {error}"
        return None

    def _performer(self) -> Callable[["Job", Path], Any]:
        if ":" not in self.kind and self.kind not in KINDS:
            raise RatherError(unknown("kind of run", self.kind, [*KINDS, "module:function"]))
        return find_function(f"{KINDS[self.kind]}:perform" if self.kind in KINDS else self.kind)
