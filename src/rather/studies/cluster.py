"""Runs jobs on a Ray cluster. Folders travel there and back as bytes, so nothing need be shared."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from rather.control.remote import connected
from rather.runs.files import write_bytes
from rather.studies.jobs import INPUTS, RESULT, Job

RETRIES = 3  # after the death of a worker or its node
Files: TypeAlias = dict[str, bytes]


def perform_on_ray(jobs: dict[Path, Job], address: str, gigabytes: float) -> Iterator[tuple[Path, str | None]]:
    """Yields each job's folder and error as it ends."""
    with connected(address) as ray:
        remote = ray.remote(num_cpus=1, memory=int(gigabytes * 2**30), max_retries=RETRIES)(_perform)
        sources = {job.settings[name] for job in jobs.values() for name in INPUTS if job.settings.get(name)}
        packed = {source: ray.put(_pack(Path(source))) for source in sources}
        running = {}
        for folder, job in jobs.items():
            inputs = {name: packed[job.settings[name]] for name in INPUTS if job.settings.get(name)}
            running[remote.remote(job, folder.name, _pack(folder), **inputs)] = folder
        while running:
            (task,), _ = ray.wait(list(running))
            folder = running.pop(task)
            try:
                error, files = ray.get(task)
            except ray.exceptions.RayError as failure:
                error, files = str(failure).strip().splitlines()[-1], {}
            _unpack(files, folder.parent)
            yield folder, error


def _perform(job: Job, run: str, earlier: Files, **inputs: Files) -> tuple[str | None, Files]:
    with tempfile.TemporaryDirectory() as scratch:
        settings = dict(job.settings)
        for name, files in inputs.items():
            _unpack(files, Path(scratch, name))
            settings[name] = str(Path(scratch, name, Path(settings[name]).name))
        _unpack(earlier, Path(scratch))
        folder = Path(scratch, run)
        return replace(job, settings=settings).perform(folder), _pack(folder)


def _pack(path: Path) -> Files:
    files = [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.is_file())
    return {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in files}


def _unpack(files: Files, parent: Path) -> None:
    # The result goes last, because it marks a run as complete.
    for name in sorted(files, key=lambda name: name.endswith(RESULT)):
        write_bytes(parent / name, files[name])
