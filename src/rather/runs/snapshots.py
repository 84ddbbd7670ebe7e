"""The policies that a run has had, as files named by their step, and the owner's wish to go back to one."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from rather.errors import RatherError, writing
from rather.runs.files import Damaged, read_json, write_json

MOST = 20  # snapshots in a run


class Snapshots:
    """A run's `snapshots` folder."""

    def __init__(self, path: Path) -> None:
        self._path, self._request = path, path / "keep.json"

    def steps(self) -> list[int]:
        return sorted(int(file.stem) for file in self._path.glob("*.safetensors") if file.stem.isdecimal())

    def file(self, step: int) -> Path:
        return self._path / f"{step}.safetensors"

    def existing(self, step: int) -> Path:
        if not self.file(step).is_file():
            others = f"Choose from: {', '.join(map(str, self.steps()))}." if self.steps() else "It has none yet."
            raise RatherError(f"{self._path.parent} has no snapshot at step {step}. {others}")
        return self.file(step)

    def remove(self, step: int) -> None:
        with writing(self.file(step)):
            self.file(step).unlink(missing_ok=True)

    @property
    def requested(self) -> int | None:
        """The snapshot that the owner has chosen, until a trainer has gone back to it."""
        with suppress(Damaged, KeyError, TypeError, ValueError):
            return int(read_json(self._request)["step"])
        return None

    def request(self, step: int) -> None:
        write_json(self._request, {"step": step})

    def grant(self, step: int) -> None:
        if self.requested == step:  # or another has been made meanwhile
            self._request.unlink()


def thinned(steps: Collection[int], spared: Collection[int | None] = (), most: int = MOST) -> list[int]:
    """No more than `most`, evenly spread. The first and the last stay, and those that are `spared`."""
    kept = sorted(steps)
    while len(kept) > most:
        inner = (n for n in range(1, len(kept) - 1) if kept[n] not in spared)
        del kept[min(inner, key=lambda n: kept[n + 1] - kept[n - 1])]
    return kept
