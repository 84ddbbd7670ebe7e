"""The features of a camera's footage, each worked out once."""

import hashlib
import math
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from rather.control.recordings.footage import Footage
from rather.control.rewards.sight import Sight

RATE = 10  # frames a second that are encoded, at most. Those between are interpolated
CHUNK = 256  # frames between commits


class FeatureCache:
    """Kept in a file, if there is one that can be used. It is only ever a saving."""

    def __init__(self, sight: Sight, steps_per_second: float, file: Path | None) -> None:
        self.sight, self._stride = sight, math.ceil(steps_per_second / RATE)
        try:
            self._open(file or "")
        except sqlite3.Error:
            self._open("")  # a temporary one

    def features(self, camera: str, footage: Footage, start: int, stop: int) -> np.ndarray:
        """Of the observations from `start` to `stop`, both included."""
        steps = range(start - start % self._stride, stop + self._stride, self._stride)
        chunks = (steps[first : first + CHUNK] for first in range(0, len(steps), CHUNK))
        known = np.concatenate([self._encoded(camera, footage, chunk) for chunk in chunks])
        wanted = np.arange(start, stop + 1)
        return np.stack([np.interp(wanted, steps, column) for column in known.T], axis=1, dtype=np.float32)

    def close(self) -> None:
        self._db.close()

    def _open(self, file: Path | str) -> None:
        self._db = sqlite3.connect(file, check_same_thread=False)
        self._db.execute("PRAGMA trusted_schema = OFF")
        self._db.execute("CREATE TABLE IF NOT EXISTS features (span, step, value, PRIMARY KEY (span, step))")

    def _encoded(self, camera: str, footage: Footage, steps: Sequence[int]) -> np.ndarray:
        if not footage.identity:
            return self.sight.features(camera, footage.frames(steps))
        span = hashlib.sha256(footage.identity.encode() + self.sight.projections[camera][0].tobytes()).digest()[:12]
        query, found = "SELECT step, value FROM features WHERE span = ? AND step BETWEEN ? AND ?", {}
        with suppress(sqlite3.Error):
            found = dict(self._db.execute(query, (span, steps[0], steps[-1])))
        if missing := [step for step in steps if step not in found]:
            new = dict(zip(missing, map(bytes, self.sight.features(camera, footage.frames(missing))), strict=True))
            found |= new
            with suppress(sqlite3.Error), self._db:
                self._db.executemany("REPLACE INTO features VALUES (?, ?, ?)", [(span, *each) for each in new.items()])
        return np.stack([np.frombuffer(found[step], np.float32) for step in steps])
