"""The results of a run or a study, read from its folder."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Self

from rather.api.run import Run
from rather.control.environments import EnvLike
from rather.errors import RatherError, too_new
from rather.runs.files import read_json
from rather.studies.control_runs import assess
from rather.studies.design import Cell
from rather.studies.jobs import FILM, RESULT, Result
from rather.studies.report.wording import CONTROL, TEXT, Wording
from rather.studies.runner import FORMAT, MANIFEST

EARLY = 0.2  # of a run's steps


@dataclass(frozen=True)
class Entry:
    cell: Cell
    result: Result
    film: Path

    @property
    def early(self) -> float | None:
        """The mean training return over the start of the run."""
        curve = [point for point in self.result.curve if {"steps", "return"} <= point.keys()]
        returns = [point["return"] for point in curve if point["steps"] <= EARLY * curve[-1]["steps"]]
        return fmean(returns) if returns else None


@dataclass(frozen=True)
class Findings:
    title: str
    entries: list[Entry]
    reference: str = ""
    notes: list[str] = field(default_factory=list)
    wording: Wording = CONTROL

    @classmethod
    def of_run(cls, path: Path, episodes: int, env: EnvLike | None, scratch: Path) -> Self:
        run = Run(path)
        config, result, notes = run.config, assess(run, episodes, env), run.status()["notices"]
        try:
            run.film(scratch / FILM, seconds=10, env=env)
        except RatherError as error:
            notes.append(f"There is no film. {error}")
        if not run.status()["finished"]:
            notes.append("This run has not finished.")
        variant = "true reward" if config.true_reward else config.teacher
        cell = Cell(variant=variant, family="", axes={}, task=config.env, seed=config.seed, run=path.name)
        return cls(path.resolve().name, [Entry(cell, result, scratch / FILM)], notes=notes)

    @classmethod
    def of_study(cls, path: Path) -> Self:
        manifest = read_json(path / MANIFEST)
        if manifest["format"] > FORMAT:
            raise too_new(path)
        entries, notes, missing = [], [], 0
        for cell in map(Cell.model_validate, manifest["cells"]):
            folder = path / "runs" / Path(cell.run).name
            if (folder / RESULT).exists():
                entries.append(Entry(cell, Result.model_validate(read_json(folder / RESULT)), folder / FILM))
            elif error := manifest["failures"].get(cell.run):
                notes.append(f"{cell.variant}, {cell.task}, seed {cell.seed} failed and is left out: {error}")
            else:
                missing += 1
        if not entries:
            raise RatherError(f"No run of the study in {path} has finished. Run `rather study` on its file.")
        notes += [f"{missing} runs have not finished, and are left out."] if missing else []
        wording = TEXT if manifest.get("kind") == "text" else CONTROL
        return cls(manifest["title"], entries, manifest["reference"], notes, wording)

    def scales(self) -> dict[str, tuple[float, float]]:
        """For each task that has both, the random policy's score and the best true-reward variant's."""
        scales = {}
        for task, entries in by_task(self.entries).items():
            floors = [entry.result.random_score for entry in entries if entry.result.random_score is not None]
            baselines = by_variant(entry for entry in entries if entry.result.baseline).values()
            tops = [fmean(entry.result.score for entry in group) for group in baselines]
            if floors and tops and max(tops) > fmean(floors):
                scales[task] = fmean(floors), max(tops)
        return scales


def grouped(entries: Iterable[Entry], key: Callable[[Entry], str]) -> dict[str, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return dict(groups)


def by_variant(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    return grouped(entries, lambda entry: entry.cell.variant)


def by_task(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    return grouped(entries, lambda entry: entry.cell.task)
