"""One sitting of a model's training: its folder, checkpoints and metrics, from start to finish or Ctrl-C."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Protocol

from rather.api.display import LINE_SECONDS
from rather.api.interrupts import deferred_interrupt
from rather.errors import RatherError
from rather.runs.checkpoints import Stateful, load_state, save_state
from rather.runs.folder import PathLike, Progress, RunFolder
from rather.runs.metrics import Metrics
from rather.text.data.entries import Entry
from rather.text.settings import Training
from rather.text.team import Team, Trouble

MAY_CHANGE = {"steps", "device", "piece", "save_every", "bfloat16", "max_kl", "least_variety"}


class Learner(Stateful, Protocol):
    step: int
    steps: int

    def look(self) -> dict[str, float]: ...

    def learn(self) -> dict[str, float]: ...


class Sitting:
    """A folder that holds this very training is resumed."""

    def __init__(
        self,
        out: PathLike | None,
        kind: str,
        settings: Training,
        entries: Sequence[Entry],
        team: Team,
        say: Callable[[str], None],
    ) -> None:
        self._out, self._settings, self._team, self._say = out, settings, team, say
        digest = hashlib.sha256()
        for entry in entries:
            digest.update(json.dumps(entry.row()).encode())
        self._manifest: dict[str, Any] = {"kind": kind, "config": settings.model_dump(), "data": digest.hexdigest()}
        if out:
            self._check(RunFolder(out, holds_model=True))
        elif team.size > 1:
            raise RatherError("Several processes need --out, to agree on a folder.")

    @contextmanager
    def folder(self) -> Iterator[RunFolder]:
        """Made only once all else is known to work."""
        self._folder = RunFolder(self._out or RunFolder.numbered(self._manifest["kind"]).path, holds_model=True)
        self._team.wait()
        with self._folder.training() if self._team.leads else nullcontext():
            if self._team.leads:
                self._check(self._folder)
                self._folder.write_manifest(self._manifest)
            self._say(f"Run folder: {self._folder.path}")
            yield self._folder

    def train(self, learner: Learner, on_step: Callable[[], None] = lambda: None) -> str | None:
        """To the end, or back to the last good checkpoint. Gives what went wrong in that case."""
        size = self._restore(learner)
        self._team.wait()
        metrics, said_at = Metrics(self._folder.path, size, learner.step - 1) if self._team.leads else None, 0.0
        try:
            with deferred_interrupt() as interrupted:
                while True:
                    seen, step, stopping = learner.look(), learner.step, interrupted.is_set()
                    on_step()
                    if metrics and (step % self._settings.save_every == 0 or step >= learner.steps or stopping):
                        save_state(self._folder.checkpoint, learner.state() | {"metrics_size": metrics.size})
                        self._folder.write_progress(Progress(steps=step, total_steps=learner.steps))
                    if stopping:
                        self._say("Stopped, and saved. To go on, repeat the command with this folder as --out.")
                        raise KeyboardInterrupt
                    seen |= learner.learn() if step < learner.steps else {}
                    if metrics:
                        metrics.log(step, seen)
                    if time.monotonic() > said_at + LINE_SECONDS or step >= learner.steps:
                        self._say(
                            ", ".join([f"step {step}/{learner.steps}", *(f"{k} {v:.3g}" for k, v in seen.items())])
                        )
                        said_at = time.monotonic()
                    if step >= learner.steps:
                        return None
        except Trouble as trouble:
            failed = learner.step
            self._team.wait()
            self._restore(learner)
            kept = f"The model is the last good one, from step {learner.step}."
            return f"Training stopped at step {failed}: {trouble}. {kept}"

    def finish(self, learner: Learner, trouble: str | None) -> None:
        """Once the model is saved."""
        if self._team.leads:
            notices = [trouble] if trouble else []
            self._folder.write_progress(
                Progress(steps=learner.step, total_steps=learner.steps, finished=not trouble, notices=notices)
            )
        self._team.wait()
        if trouble:
            raise RatherError(trouble)

    def _restore(self, learner: Learner) -> int:
        if not self._folder.checkpoint.exists():
            return 0
        state = load_state(self._folder.checkpoint)
        learner.restore(state)
        return int(state["metrics_size"])

    def _check(self, folder: RunFolder) -> None:
        if not folder.holds_run:
            return folder.check_unused()
        before, now = folder.read_manifest(), self._manifest
        changed = [name for name in ("kind", "data") if before.get(name) != now[name]]
        changed += [
            key
            for key, value in now["config"].items()
            if before["config"].get(key, value) != value and key not in MAY_CHANGE
        ]
        if changed:
            raise RatherError(f"{folder.path} holds a run with another {changed[0]}. Choose another --out.")
        return None
