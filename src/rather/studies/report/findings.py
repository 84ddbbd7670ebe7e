"""The results of a run or a study, read from its folder."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from rather.api.run import Run
from rather.control.envs.environments import EnvLike
from rather.errors import RatherError
from rather.studies.control_runs import assess
from rather.studies.design import Cell
from rather.studies.folder import StudyFolder, remarks
from rather.studies.jobs import FILM, RESULT, Result
from rather.studies.origins import Origin, difference
from rather.studies.report.wording import CONTROL, TEXT, Wording

EARLY = 0.2  # of a run's steps


@dataclass(frozen=True)
class Entry:
    """One run in a report."""

    cell: Cell
    result: Result
    film: Path
    outdated: str = ""  # how it is from other settings or code

    @property
    def early(self) -> float | None:
        """The mean training return over the start of the run."""
        curve = [point for point in self.result.curve if {"steps", "return"} <= point.keys()]
        returns = [point["return"] for point in curve if point["steps"] <= EARLY * curve[-1]["steps"]]
        return fmean(returns) if returns else None


@dataclass(frozen=True)
class Findings:
    """All that a report is made from."""

    title: str
    entries: list[Entry]
    reference: str = ""
    notes: list[str] = field(default_factory=list)
    wording: Wording = CONTROL

    @classmethod
    def of_run(cls, path: Path, episodes: int, env: EnvLike | None, reward_net: Any, scratch: Path) -> Self:
        run = Run(path)
        config, result, notes = run.config, assess(run, episodes, env, reward_net), run.status()["notices"]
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
    def of_study(cls, folder: StudyFolder) -> Self:
        if not (manifest := folder.read_manifest()):
            raise RatherError(
                f"{folder.manifest} is missing or damaged. "
                f"`rather study` on the study's file, with --out {folder.path}, rebuilds it and keeps every result."
            )
        entries, notes, missing, installed = [], [], 0, Origin.today({})
        for cell in manifest.cells:
            run, error = folder.run(cell.run), manifest.failures.get(cell.run)
            if result := folder.result(cell.run):
                # A folder never causes an import, so only `rather study` could look at more than Rather's own code.
                outdated = manifest.outdated.get(cell.run) or difference(result.origin, installed)
                entries.append(Entry(cell, result, run / FILM, outdated))
                notes += [f"{cell} could not be scored again: {error}"] if error else []
            elif error:
                notes.append(f"{cell} failed and is left out: {error}")
            elif (run / RESULT).exists():
                notes.append(f"{cell} is left out, as its {RESULT} is damaged. `rather study` scores it again.")
            else:
                missing += 1
        if not entries:
            raise RatherError(f"No run of the study in {folder.path} has a result. Run `rather study` on its file.")
        notes += [f"{missing} runs have not finished, and are left out."] if missing else []
        notes += remarks(manifest.cells, {entry.cell.run: entry.outdated for entry in entries if entry.outdated})
        return cls(manifest.title, entries, manifest.reference, notes, TEXT if manifest.kind == "text" else CONTROL)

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
