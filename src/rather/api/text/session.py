"""One session of a model's training: its folder, checkpoints and metrics, from start to finish or Ctrl-C."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Protocol

from rather.api.display import LINE_SECONDS
from rather.api.interrupts import deferred_interrupt
from rather.errors import RatherError
from rather.formats import FORMAT
from rather.formats.text import row_as_digested
from rather.runs.checkpoints import Stateful, load_state, save_state
from rather.runs.folder import PathLike, Progress, RunFolder
from rather.runs.metrics import Metrics
from rather.text.data.entries import Entry
from rather.text.distributed import Distributed, TrainingDiverged
from rather.text.settings import TrainingSettings

MAY_CHANGE = {"steps", "device", "piece", "save_every", "bfloat16", "max_kl", "least_variety"}
NAMED_AGAIN = {"reward", "device"}  # a folder never causes an import, and may be on another machine
VERSIONS = "version of a model"


class Trainer(Stateful, Protocol):
    """A reward model's trainer or a policy's, as a session drives it."""

    step: int
    steps: int

    def monitor(self) -> dict[str, float]: ...

    def train_step(self) -> dict[str, float]: ...


class TrainingSession:
    """Runs a trainer in a run folder. One that holds this very training is resumed."""

    def __init__(
        self,
        out: PathLike | None,
        kind: str,
        settings: TrainingSettings,
        entries: Sequence[Entry],
        distributed: Distributed,
        say: Callable[[str], None],
    ) -> None:
        self._out, self._settings, self._distributed, self._say = out, settings, distributed, say
        self._entries, self._said_at = entries, 0.0
        self._manifest: dict[str, Any] = {"kind": kind, "config": settings.model_dump(), "data": _digest(entries)}
        self._manifest[VERSIONS] = [_weights_digest(getattr(settings, name, "")) for name in ("model", "reward")]
        if out:
            self._check(RunFolder(out, holds_model=True))
        elif distributed.size > 1:
            raise RatherError("Several processes need --out, to agree on a folder.")

    @contextmanager
    def folder(self) -> Iterator[RunFolder]:
        """Made only once all else is known to work."""
        self._folder = RunFolder(self._out or RunFolder.numbered(self._manifest["kind"]).path, holds_model=True)
        self._distributed.wait()
        with self._folder.training() if self._distributed.is_main else nullcontext():
            if self._distributed.is_main:
                self._check(self._folder)
                self._folder.write_manifest(self._manifest)
            self._say(f"Run folder: {self._folder.path}")
            yield self._folder

    def train(self, trainer: Trainer, on_step: Callable[[], None] = lambda: None) -> str | None:
        """To the end, or back to the last good checkpoint. Gives what went wrong in that case."""
        size = self._restore(trainer)
        if trainer.step > trainer.steps:
            raise RatherError(
                f"{self._folder.path} has made {trainer.step} steps, and this asks for {trainer.steps} in all. "
                "Ask for more, or choose another --out."
            )
        self._distributed.wait()
        metrics = Metrics(self._folder.path, size, trainer.step - 1) if self._distributed.is_main else None
        try:
            with deferred_interrupt() as interrupted:
                last = False
                while not last:
                    seen, step, stopping = trainer.monitor(), trainer.step, self._distributed.any(interrupted.is_set())
                    last = step == trainer.steps
                    on_step()
                    if metrics and (step % self._settings.save_every == 0 or last or stopping):
                        self._save(trainer, metrics)
                    if stopping:
                        self._say("Stopped, and saved. To go on, repeat the command with this folder as --out.")
                        raise KeyboardInterrupt
                    seen |= {} if last else trainer.train_step()
                    if metrics:
                        metrics.log(step, seen)
                    self._report(f"step {step}/{trainer.steps}", seen, last)
            return None
        except TrainingDiverged as failure:
            failed = trainer.step
            self._distributed.wait()
            self._restore(trainer)
            kept = f"The model is the last good one, from step {trainer.step}."
            return f"Training stopped at step {failed}: {failure}. {kept}"

    def finish(self, trainer: Trainer, failure: str | None) -> None:
        """Once the model is saved."""
        if self._distributed.is_main:
            notices = [failure] if failure else []
            self._folder.write_progress(
                Progress(steps=trainer.step, total_steps=trainer.steps, finished=not failure, notices=notices)
            )
        self._distributed.wait()
        if failure:
            raise RatherError(failure)

    def _report(self, place: str, seen: dict[str, float], last: bool) -> None:
        if last or time.monotonic() > self._said_at + LINE_SECONDS:
            self._say(", ".join([place, *(f"{name} {value:.3g}" for name, value in seen.items())]))
            self._said_at = time.monotonic()

    def _save(self, trainer: Trainer, metrics: Metrics) -> None:
        progress = Progress(steps=trainer.step, total_steps=trainer.steps)
        beside = {"metrics_size": metrics.size, "progress": progress.model_dump()}
        save_state(self._folder.checkpoint, trainer.state_dict() | beside)
        self._folder.write_progress(progress)

    def _restore(self, trainer: Trainer) -> int:
        if not self._folder.checkpoint.exists():
            return 0
        state = load_state(self._folder.checkpoint)
        trainer.load_state_dict(state)
        return int(state["metrics_size"])

    def _check(self, folder: RunFolder) -> None:
        if not folder.holds_run:
            return folder.check_unused()
        before, now = folder.read_manifest(), self._manifest
        if before["kind"] != now["kind"]:
            raise RatherError(f"{folder.path} holds a run of another kind. Choose another --out.")
        changed = ["other data"] * (before["data"] != _digest(self._entries, before["format"]))
        changed += [
            f"another {key}"
            for key, value in now["config"].items()
            if key not in MAY_CHANGE and before["config"][key] != value
        ]
        changed += [f"another {VERSIONS}"] * (before[VERSIONS] != now[VERSIONS])
        if changed:
            raise RatherError(f"{folder.path} holds a run with {changed[0]}. Choose another --out.")
        progress = folder.read_progress()
        failed_at_once = progress.notices and not progress.steps
        if any(folder.path.glob("model*.safetensors")) and not folder.checkpoint.exists() and not failed_at_once:
            raise RatherError(
                f"{folder.path} has lost its checkpoint, and starting again would replace its model. "
                "To train that further, name it as --model, with another --out."
            )
        return None


def with_stored(out: PathLike | None, kind: str, given: dict[str, Any]) -> dict[str, Any]:
    """A run that is resumed keeps the settings that it had, whatever the defaults have become."""
    if not out or not (folder := RunFolder(out, holds_model=True)).holds_run:
        return given
    manifest = folder.read_manifest()
    stored = manifest["config"] if manifest["kind"] == kind else {}
    return {name: value for name, value in stored.items() if name not in NAMED_AGAIN} | given


def _digest(entries: Sequence[Entry], version: int = FORMAT) -> str:
    digest = hashlib.sha256()
    for entry in entries:
        digest.update(json.dumps(row_as_digested(entry.row(), version)).encode())
    return digest.hexdigest()


def _weights_digest(name: str) -> list[str]:
    """A folder may have been trained again since."""
    digests = []
    for path in (
        sorted(Path(name).glob("model*.safetensors")) + sorted(Path(name).glob("adapter_model.*")) if name else []
    ):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests
