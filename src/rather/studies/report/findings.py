"""The results of a run or a study, read from its folder."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from rather.api.run import UNJUDGED, Run
from rather.errors import RatherError
from rather.studies.control_runs import assess
from rather.studies.design import Cell
from rather.studies.folder import StudyFolder, remarks
from rather.studies.jobs import FILM, RESULT, Result
from rather.studies.origins import Origin, difference
from rather.studies.report.wording import CONTROL, JUDGED, MIXED, TEXT, Wording

EARLY = 0.2  # of a run's steps
SEVERAL_SCALES = (
    "The runs of {} were not all scored alike, so each scale stands as a task of its own. "
    "To compare them all, name one judge as `score_by` and run the study again, which only scores."
)


@dataclass(frozen=True)
class Entry:
    """One run in a report."""

    cell: Cell
    result: Result
    film: Path
    outdated: str = ""  # how it is from other settings or code

    @property
    def steps(self) -> float:
        return max((point.get("steps", 0) for point in self.result.curve), default=0)

    def early(self, steps: float | None) -> float | None:
        """The mean training return over the start of a run of so many steps, by default its own."""
        curve = [point for point in self.result.curve if {"steps", "return"} <= point.keys()]
        returns = [point["return"] for point in curve if point["steps"] <= EARLY * (steps or self.steps)]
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
    def of_run(cls, run: Run, episodes: int, reward_net: Any, scratch: Path) -> Self:
        path, config, status = run.path, run.config, run.status()
        result, notes = assess(run, episodes, run.env, reward_net, run.teacher), status["notices"]
        notes += [" ".join(status["account"]["sentences"])] if status["account"] else []
        notes += [UNJUDGED.format(config.teacher)] if config.has_judge and not result.scoring else []
        try:
            run.film(scratch / FILM, seconds=10)
        except RatherError as error:
            notes.append(f"There is no film. {error}")
        if not status["finished"]:
            notes.append("This run has not finished.")
        variant = "true reward" if config.true_reward else config.teacher
        cell = Cell(variant=variant, family="", axes={}, task=config.env, seed=config.seed, run=path.name)
        return cls(
            path.resolve().name,
            [Entry(cell, result, scratch / FILM)],
            notes=notes,
            wording=JUDGED if result.scoring else CONTROL,
        )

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
        for task, group in by_task(entries).items():
            if len({entry.result.scoring for entry in group}) > 1:
                notes.append(SEVERAL_SCALES.format(task))
                entries = [_on_its_own_scale(entry) if entry.cell.task == task else entry for entry in entries]
        judged = [entry.result.scoring is not None for entry in entries]
        wording = JUDGED if all(judged) else MIXED if any(judged) else TEXT if manifest.kind == "text" else CONTROL
        return cls(manifest.title, entries, manifest.reference, notes, wording)

    def scales(self) -> dict[str, tuple[float, float]]:
        """For each task that has both, the random policy's score and the best true-reward variant's.

        No baseline is trained on a judge's scores, so there the best run takes its place.
        """
        scales = {}
        for task, entries in by_task(self.entries).items():
            floor = random_score(entries)
            baselines = by_variant(entry for entry in entries if entry.result.baseline).values()
            tops = [fmean(entry.result.score for entry in group) for group in baselines]
            if entries[0].result.scoring:
                tops = [entry.result.score for entry in entries] if len(entries) > 1 else []
            if floor is not None and tops and max(tops) > floor:
                scales[task] = floor, max(tops)
        return scales

    def common_lengths(self) -> dict[str, float]:
        """For each task with runs that chose their own length, the steps that all of its runs reached."""
        tasks = by_task(entry for entry in self.entries if entry.steps)
        uneven = (task for task, group in tasks.items() if any(entry.result.open_ended for entry in group))
        return {task: min(entry.steps for entry in tasks[task]) for task in uneven}


def _on_its_own_scale(entry: Entry) -> Entry:
    task = f"{entry.cell.task}, by {entry.result.scoring or 'the environment'}"
    return replace(entry, cell=entry.cell.model_copy(update={"task": task}))


def random_score(entries: Iterable[Entry]) -> float | None:
    floors = [entry.result.random_score for entry in entries if entry.result.random_score is not None]
    return fmean(floors) if floors else None


def grouped(entries: Iterable[Entry], key: Callable[[Entry], str]) -> dict[str, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return dict(groups)


def by_variant(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    return grouped(entries, lambda entry: entry.cell.variant)


def by_task(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    return grouped(entries, lambda entry: entry.cell.task)
