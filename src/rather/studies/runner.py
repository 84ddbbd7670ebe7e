"""Runs whatever of a study is not done yet."""

from dataclasses import dataclass
from pathlib import Path

from rather.api.display import Display
from rather.errors import RatherError
from rather.runs.files import read_json, write_json
from rather.runs.folder import PathLike, RunFolder
from rather.settings import read_toml
from rather.studies.cluster import perform_on_ray
from rather.studies.design import Cell, Design
from rather.studies.jobs import RESULT
from rather.studies.local import affordable_workers, perform_locally

MANIFEST, FORMAT = "study.json", 1


@dataclass(frozen=True)
class Study:
    path: Path
    cells: list[Cell]
    episodes: int
    failures: dict[str, str]  # by the run's name

    def is_done(self, cell: Cell) -> bool:
        result = self.path / "runs" / cell.run / RESULT
        return result.exists() and read_json(result)["episodes"] == self.episodes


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
    design, display = Design.parse(read_toml(Path(file))), Display(quiet)
    planned = design.cells()
    for cell, job in {(cell.variant, cell.task): (cell, job) for cell, job in planned}.values():
        try:
            job.check()
        except RatherError as mistake:
            raise RatherError(f"In the variant {cell.variant}: {mistake}") from None
    if workers is not None and (workers < 1 or ray):
        raise RatherError("--workers must be at least 1, and is not for --ray, where the cluster's cores decide.")
    folder = RunFolder(out or Path("runs", Path(file).stem))
    if not (folder.path / MANIFEST).exists():
        folder.check_unused()
    result = Study(folder.path, [cell for cell, _ in planned], design.episodes, {})
    if dry_run:
        return result

    def write_manifest() -> None:
        cells = [cell.model_dump() for cell in result.cells]
        about = {"title": design.title or Path(file).stem, "kind": design.kind, "reference": design.reference}
        write_json(folder.path / MANIFEST, {"format": FORMAT, **about, "cells": cells, "failures": result.failures})

    with folder.training():
        write_manifest()
        jobs = {folder.path / "runs" / cell.run: job for cell, job in planned if not result.is_done(cell)}
        for run in jobs:
            (run / RESULT).unlink(missing_ok=True)  # scored on another number of episodes
        names = {cell.run: f"{cell.variant}, {cell.task}, seed {cell.seed}" for cell in result.cells}
        display.say(f"{len(names) - len(jobs)} of {len(names)} runs are already done in {folder.path}")
        if ray and jobs:
            endings = perform_on_ray(jobs, ray, design.gigabytes)
        else:
            endings = perform_locally(jobs, workers or affordable_workers(design.gigabytes))
        try:
            for number, (run, error) in enumerate(endings, len(names) - len(jobs) + 1):
                display.say(f"[{number}/{len(names)}] {names[run.name]}: {f'FAILED: {error}' if error else 'done'}")
                if error:
                    result.failures[run.name] = error
                    write_manifest()
        except KeyboardInterrupt:
            display.say("Stopped. The same command goes on from here.")
            raise
    return result
