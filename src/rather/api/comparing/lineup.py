"""What a comparison needs of its contestants, whether they are agents or language models."""

import hashlib
import inspect
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from rather.comparison.report import Side
from rather.comparison.settings import ComparisonSettings
from rather.comparison.source import Arena
from rather.comparison.standings import Match
from rather.errors import RatherError, unknown
from rather.feedback.simulated import HUMAN, TEACHERS
from rather.feedback.store import Store
from rather.runs.folder import PathLike, RunFolder

Contestant: TypeAlias = PathLike | Callable[..., Any]
MOST = 12  # contestants, which make 66 pairs


class Lineup(Protocol):
    """The contestants, loaded and seen to fit together."""

    kind: str  # of the run folder
    facts: dict[str, Any]  # the settings that follow from them

    def arena(self, settings: ComparisonSettings) -> AbstractContextManager[Arena]: ...

    def exhibits(
        self, matches: Sequence[Match], settings: ComparisonSettings, folder: RunFolder, store: Store
    ) -> list[list[Side]]:
        """Those of the matches that the report shows."""


def check_teacher(teacher: object) -> None:
    if isinstance(teacher, str) and ":" not in teacher and teacher not in (HUMAN, *TEACHERS):
        raise RatherError(unknown("teacher", teacher, (HUMAN, *TEACHERS)))


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def code_digest(function: object) -> str:
    """Tells an edited function from what it was, where its source can be found."""
    with suppress(OSError, TypeError):
        return digest(inspect.getsource(function).encode()) if inspect.isfunction(function) else ""
    return ""


def _spelt(name: PathLike) -> str:
    return name if isinstance(name, str) and "://" in name else Path(name).as_posix()


def named(contestants: Sequence[Contestant]) -> dict[str, Contestant]:
    """A name that comes again is numbered."""
    if not isinstance(contestants, list | tuple) or not 2 <= len(contestants) <= MOST:
        raise RatherError(
            f"Name from 2 to {MOST} contestants, as in `rather compare runs/a runs/b` or compare([a, b])."
        )
    found: dict[str, Contestant] = {}
    for each in contestants:
        if not (callable(each) or isinstance(each, str | os.PathLike)):
            raise RatherError(f"{each!r:.80} is no contestant. Give a run, a policy's file or act(observation).")
        name = getattr(each, "__name__", type(each).__name__) if callable(each) else _spelt(each)
        spellings = (name, *(f"{name} ({number})" for number in range(2, MOST + 1)))
        found[next(spelling for spelling in spellings if spelling not in found)] = each
    return found
