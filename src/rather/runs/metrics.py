"""Numbers over the course of a run, as JSON Lines and as TensorBoard events."""

import io
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rather.errors import writing

LINES = "metrics.jsonl"


class Metrics:
    """Appends rows. A resumed run passes its checkpoint's `size` and `step`, to drop what came after."""

    def __init__(self, folder: Path, size: int | None = 0, step: int = -1) -> None:
        self._lines = folder / LINES
        self._events = folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        with writing(self._lines), self._lines.open("ab") as file:
            self.size = file.truncate(self._lines.read_bytes().rfind(b"\n", 0, size) + 1)  # whole lines only
            self._events.parent.mkdir(exist_ok=True)
        self._event(file_version="brain.Event:2")
        self._event(step=step + 1, session_log={"status": "START"})

    def log(self, step: int, values: Mapping[str, float]) -> None:
        with writing(self._lines), self._lines.open("ab") as file:
            self.size += file.write(json.dumps({"step": step, **values}).encode() + b"\n")
        scalars = [{"tag": name, "simple_value": value} for name, value in values.items()]
        self._event(step=step, summary={"value": scalars})

    def _event(self, **fields: Any) -> None:
        # Imported here so that readers of metrics start without it.
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        record = io.BytesIO()
        RecordWriter(record).write(Event(wall_time=time.time(), **fields).SerializeToString())
        with writing(self._events), self._events.open("ab") as file:
            file.write(record.getvalue())


def read_metrics(folder: Path) -> list[dict[str, float]]:
    """Less any line that is being written, or that a crash has spoiled."""
    path, rows = folder / LINES, []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValueError, TypeError, KeyError):
            row = json.loads(line)
            rows.append(row | {"step": int(row["step"])})
    return rows
