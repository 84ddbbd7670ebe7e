"""Runs whatever of a study is not done yet."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from rather.api.display import Display
from rather.errors import RatherError, UnusedSetting
from rather.runs.folder import PathLike, RunFolder
from rather.settings import read_toml
from rather.studies.cluster import AT_ONCE, perform_on_ray
from rather.studies.design import Cell, Design, dotted
from rather.studies.folder import Manifest, StudyFolder, remarks
from rather.studies.jobs import Job, Scoring
from rather.studies.local import affordable_workers, perform_locally
from rather.studies.origins import Origin, difference
from rather.studies.scoring import scorings

CODE = ("env", "teacher", "reward_net", "selector", "learner", "eval.judge")  # settings that may name a module


@dataclass(frozen=True)
class Study:
    """What `study` returns. `failures` and `outdated` are by the run's name."""

    path: Path
    cells: list[Cell]
    episodes: int
    failures: dict[str, str] = field(default_factory=dict)
    outdated: dict[str, str] = field(default_factory=dict)  # how a result is from other settings or code
    scorings: dict[str, Scoring] = field(default_factory=dict)  # of the runs that a judge scores

    def is_done(self, cell: Cell) -> bool:
        result = StudyFolder(self.path).result(cell.run)
        return result is not None and (result.episodes, result.scoring) == (self.episodes, self.scorings.get(cell.run))


def study(
    file: PathLike,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    ray: str | None = None,
    dry_run: bool = False,
    quiet: bool = False,
) -> Study:
    """Runs a study file into `out`, which is runs/NAME by default. A failed run stops no other.

    Workers are spawned, so a script that calls this needs `if __name__ == "__main__":`.
    """
    if workers is not None and (workers < 1 or ray):
        raise RatherError("--workers must be at least 1, and is not for --ray, where the cluster's cores decide.")
    design, display = Design.parse(read_toml(Path(file))), Display(quiet)
    planned = design.cells()
    origins, exclusive = _checked(planned)
    judged = scorings(planned, origins)
    if exclusive and workers not in (None, 1):
        raise RatherError("Only one copy of this study's environment can be open at a time. Use --workers 1.")
    root = RunFolder(out or Path("runs", Path(file).stem))
    folder = StudyFolder(root.path)
    if not folder.holds_study:
        root.check_unused()
    folder.read_manifest()  # refuses a newer Rather's
    cells = [cell for cell, _ in planned]
    result = Study(root.path, cells, design.episodes, scorings=judged)
    result = replace(result, outdated=_outdated(result, origins))

    def write_manifest() -> None:
        about = {"title": design.title or Path(file).stem, "kind": design.kind, "reference": design.reference}
        folder.write_manifest(Manifest(**about, cells=cells, failures=result.failures, outdated=result.outdated))

    if not dry_run:
        with root.training():
            write_manifest()
            jobs = {c.run: replace(job, scoring=judged.get(c.run)) for c, job in planned if not result.is_done(c)}
            display.say(f"{len(origins) - len(jobs)} of {len(origins)} runs are already done in {root.path}")
            begun = ((folder.run(n), replace(job, origin=folder.begin(n, origins[n]))) for n, job in jobs.items())
            if ray and jobs:
                endings = perform_on_ray(begun, ray, design.gigabytes, 1 if exclusive else AT_ONCE)
            else:
                endings = perform_locally(begun, 1 if exclusive else workers or affordable_workers(design.gigabytes))
            try:
                _follow(endings, result, len(origins) - len(jobs), display)
            finally:
                result = replace(result, outdated=_outdated(result, origins))
                write_manifest()
    if result.outdated:  # not progress, so `quiet` does not hide it
        advice = "They are kept. For today's results use a new --out, or move their folders out of runs/."
        Display(quiet=False).say("\n".join([*remarks(result.cells, result.outdated), advice]))
    return result


def _checked(planned: list[tuple[Cell, Job]]) -> tuple[dict[str, Origin], bool]:
    """What each run would begin with today, and whether any needs the only copy of its environment."""
    origins, exclusive, unused = {}, False, []
    for cell, job in planned:
        if cell.seed == planned[0][0].seed:  # the other seeds of a variant follow its first
            try:
                resolved = job.check()
            except RatherError as mistake:
                raise RatherError(f"In the variant {cell.variant}: {mistake}") from None
            settings = {key: value for key, value in dotted(resolved.settings).items() if key != "seed"}
            code = [job.kind, job.score_by, *(str(settings[key]) for key in CODE if key in settings)]
            origin = Origin.today(settings, code)
            exclusive |= resolved.exclusive
            unused.append(set(resolved.unused))
        origins[cell.run] = origin
    for sentence in sorted(set.intersection(*unused)):  # a base setting need not suit every variant
        warnings.warn(sentence, UnusedSetting, stacklevel=3)
    return origins, exclusive


def _outdated(study: Study, origins: dict[str, Origin]) -> dict[str, str]:
    found, folder, episodes = {}, StudyFolder(study.path), study.episodes
    for run, today in origins.items():
        if stored := folder.result(run):
            count = f"scored on {stored.episodes} episodes, not {episodes}" if stored.episodes != episodes else ""
            then, now = (each or "the environment's reward" for each in (stored.scoring, study.scorings.get(run)))
            scale = f"scored by {then}, not {now}" if then != now else ""
            if reason := " and ".join(filter(None, [difference(stored.origin, today), count, scale])):
                found[run] = reason
    return found


def _follow(endings: Iterable[tuple[Path, str | None]], result: Study, done: int, display: Display) -> None:
    cells = {cell.run: cell for cell in result.cells}
    try:
        for number, (run, error) in enumerate(endings, done + 1):
            display.say(f"[{number}/{len(cells)}] {cells[run.name]}: {f'FAILED: {error}' if error else 'done'}")
            if error:
                result.failures[run.name] = error
    except KeyboardInterrupt:
        display.say("Stopped. The same command goes on from here.")
        raise
