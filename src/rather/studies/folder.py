"""What a study keeps on the disk."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from rather import formats
from rather.errors import RatherError
from rather.formats.study import upgrade, upgrade_result
from rather.runs.files import read_json, write_json
from rather.studies.design import Cell
from rather.studies.jobs import RESULT, StoredResult
from rather.studies.origins import Origin

LISTED = 6  # of the runs that one remark is about
Model = TypeVar("Model", bound=BaseModel)


class Manifest(BaseModel):
    """study.json: all that a report needs of the study's file, as of the last `rather study`."""

    format: int = formats.FORMAT
    title: str
    kind: str
    reference: str
    cells: list[Cell]
    failures: dict[str, str]  # by the run's name
    outdated: dict[str, str]  # how a run's result is not what the file would give today


class StudyFolder:
    """A file here that is missing or damaged reads as None, and `rather study` makes it again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "study.json"

    @property
    def holds_study(self) -> bool:
        return self.manifest.exists() or any(self.path.glob(f"runs/*-seed*/{RESULT}"))

    def run(self, name: str) -> Path:
        return self.path / "runs" / Path(name).name

    def read_manifest(self) -> Manifest | None:
        return _read(self.manifest, Manifest, upgrade)

    def write_manifest(self, manifest: Manifest) -> None:
        write_json(self.manifest, manifest.model_dump())

    def result(self, name: str) -> StoredResult | None:
        return _read(self.run(name) / RESULT, StoredResult, upgrade_result)

    def begin(self, name: str, today: Origin) -> Origin | None:
        """The origin of a run that is about to start. One that goes on, or is scored again, keeps its first."""
        note = self.path / "origins" / f"{name}.json"  # apart, because a run must start in an empty folder
        if not any(self.run(name).glob("*")):
            write_json(note, today.model_dump())
            return today
        if result := self.result(name):
            return result.origin
        with suppress(RatherError, ValueError):
            return Origin.model_validate(read_json(note))
        return None


def remarks(cells: Iterable[Cell], outdated: Mapping[str, str]) -> list[str]:
    """A sentence for each way in which results are outdated, which names them."""
    groups = defaultdict[str, dict[str, Cell]](dict)
    for cell in cells:
        if cell.run in outdated:
            groups[outdated[cell.run]].setdefault(cell.run, cell)
    sentences = []
    for reason, runs in groups.items():
        names = list(map(str, runs.values()))
        names[LISTED:] = [f"and {len(names) - LISTED:,} more"] if len(names) > LISTED else []
        sentences.append(f"{len(runs):,} result(s) {reason}: {'; '.join(names)}.")
    return sentences


def _read(path: Path, model: type[Model], upgraded: Callable[[Any], dict[str, Any]]) -> Model | None:
    try:
        stored = read_json(path)
    except RatherError:
        return None
    with suppress(KeyError, TypeError, ValueError):
        stored = upgraded(stored)
        formats.check_known(stored["format"], path)
        return model.model_validate(stored | {"format": formats.FORMAT})
    return None
