"""Runs jobs on a Ray cluster. Files travel there and back as bytes, so nothing need be shared."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Self

from rather.api.labels import companions
from rather.control.envs.vector.ray import connected
from rather.runs.files import write_bytes
from rather.studies.design import assign, dotted
from rather.studies.jobs import RESULT, Job

RETRIES = 3  # after the death of a worker or its node
AT_ONCE = 2000  # jobs that Ray is told of, since each wait looks at them all
NAMING_PATHS = ("config.json", "rather.json", "adapter_config.json")


@dataclass(frozen=True)
class FileBundle:
    """A file or a folder on its way to another machine, with whatever beside it belongs to it."""

    path: str  # where it came from
    name: str
    files: dict[str, bytes]  # by their paths from its parent

    @classmethod
    def of(cls, path: Path, beside: Iterable[Path] = ()) -> Self:
        files = (file for each in (path, *beside) for file in (each, *each.rglob("*")) if file.is_file())
        return cls(str(path), path.name, {f.relative_to(path.parent).as_posix(): f.read_bytes() for f in files})

    def unpack(self, parent: Path) -> None:
        # The result goes last, because it marks a run as complete.
        for name in sorted(self.files, key=lambda name: name.endswith(RESULT)):
            write_bytes(parent / name, self.files[name])

    def with_paths(self, moves: dict[str, str]) -> Self:
        """A run records where its models are. It must find them by that on whichever machine it is next."""
        spelled = {json.dumps(old)[:-1].encode(): json.dumps(new)[:-1].encode() for old, new in moves.items()}
        paths = re.compile(b'(?:%b)(?=["/\\\\])' % b"|".join(map(re.escape, sorted(spelled, key=len, reverse=True))))
        manifests = (name for name in self.files if Path(name).name in NAMING_PATHS)
        moved = {name: paths.sub(lambda found: spelled[found[0]], self.files[name]) for name in manifests}
        return replace(self, files=self.files | moved)


def perform_on_ray(
    jobs: Iterator[tuple[Path, Job]], address: str, gigabytes: float, at_once: int
) -> Iterator[tuple[Path, str | None]]:
    """Yields each job's folder and error as it ends."""
    with connected(address) as ray:
        remote = ray.remote(num_cpus=1, memory=int(gigabytes * 2**30), max_retries=RETRIES)(perform_apart)
        sent = cache(lambda path, labels: ray.put(FileBundle.of(path, companions(path) if labels else ())))
        running: dict[Any, Path] = {}
        while True:
            for folder, job in islice(jobs, at_once - len(running)):
                inputs = {key: sent(path, key == "labels_from") for key, path in inputs_of(job).items()}
                running[remote.remote(job, FileBundle.of(folder.parent.resolve() / folder.name), **inputs)] = folder
            if not running:
                return
            (task,), _ = ray.wait(list(running))
            folder = running.pop(task)
            try:
                error, run = ray.get(task)
                run.unpack(folder.parent)
            except ray.exceptions.RayError as failure:
                error = str(failure).strip().splitlines()[-1]
            yield folder, error


def inputs_of(job: Job) -> dict[str, Path]:
    """The files and folders that its settings name, by dotted key. A name on the hub is not among them."""
    settings = dotted(job.settings)
    paths = {key: Path(str(settings[key])).expanduser() for key in job.input_keys if settings.get(key)}
    # A file keeps its own name, which tells its format, even if it is a link.
    return {key: path.resolve() if path.is_dir() else path.absolute() for key, path in paths.items() if path.exists()}


def perform_apart(job: Job, run: FileBundle, **inputs: FileBundle) -> tuple[str | None, FileBundle]:
    """On a worker, in a scratch folder."""
    with tempfile.TemporaryDirectory() as name:
        scratch, settings = Path(name).resolve(), deepcopy(job.settings)
        folder = scratch / run.name
        moves = {run.path: str(folder)}
        for key, bundle in inputs.items():
            if bundle.path not in moves:
                bundle.unpack(scratch / key)
                moves[bundle.path] = str(scratch / key / bundle.name)
            assign(settings, key, moves[bundle.path])
        run.with_paths(moves).unpack(scratch)
        error = replace(job, settings=settings).perform(folder)
        return error, FileBundle.of(folder).with_paths({new: old for old, new in moves.items()})
