"""Rollouts in .npz files, as imitation, D4RL and most scripts lay them out. An array that is a pickle is never read."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO

import numpy as np
from numpy.lib import format as npy

from rather.control.recordings.footage import ArrayFootage
from rather.control.recordings.readers.base import Loader, Reader, files_in, name_within
from rather.control.recordings.recorded import Recorded

SUFFIXES = (".npz",)
NAMES = {
    "observations": ("observations", "obs", "observation", "states", "state"),
    "next": ("next_observations", "next_obs", "next_states"),
    "actions": ("actions", "acts", "action"),
    "rewards": ("rewards", "rews", "reward"),
    "frames": ("frames", "images", "pixels"),
    "terminated": ("terminations", "terminated", "terminals"),
    "truncated": ("truncations", "truncated", "timeouts"),
    "done": ("dones", "done", "terminal"),  # for either cause
    "starts": ("episode_starts",),
    "ends": ("indices", "episode_ends"),
    "lengths": ("episode_lengths", "traj_lengths"),
    "episodes": ("episode_index", "episode_ids", "episode"),
}
FLAGS = "terminated", "truncated", "done"
MAX_EPISODE_BYTES = 2**31


class NpzReader(Reader):
    """A file, or a folder of them. A file holds one episode, many end to end, or a batch as [episodes, steps, ...]."""

    def loaders(self) -> Iterator[Loader]:
        for file in files_in(self.path, SUFFIXES):
            with self.noting(str(file)), ExitStack() as stack:
                rollouts = _Rollouts(stack.enter_context(zipfile.ZipFile(file)), stack)
                name, several = name_within(self.path, file), len(rollouts.stops) > 1
                for number in range(len(rollouts.stops)):
                    own = str(number) if file == self.path else f"{name}#{number}" if several else name
                    yield f"{file}, episode {number}", partial(rollouts.read, number, own)


class _Array:
    """Read a few rows at a time, and quickly only from front to back."""

    def __init__(self, file: IO[bytes]) -> None:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        self.shape, by_columns, self.dtype = read_header(file)
        if self.dtype.kind not in "biuf":
            raise ValueError(f"{file.name} holds {self.dtype}, and not numbers. A pickle is never loaded")
        self._file, self._start, self._whole = file, file.tell(), None
        if by_columns:
            self._whole = self._read(0, math.prod(self.shape)).reshape(self.shape, order="F")

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 0

    def merge_first_axes(self) -> None:
        self.shape = (self.shape[0] * self.shape[1], *self.shape[2:])
        self._whole = None if self._whole is None else self._whole.reshape(self.shape)

    def rows(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        stop, width = len(self) if stop is None else min(stop, len(self)), math.prod(self.shape[1:])
        if self._whole is not None:
            return self._whole[start:stop]
        return self._read(start * width, max(0, stop - start) * width).reshape(-1, *self.shape[1:])

    def _read(self, start: int, count: int) -> np.ndarray:
        if count * self.dtype.itemsize > MAX_EPISODE_BYTES:
            raise ValueError(f"{self._file.name} has over {MAX_EPISODE_BYTES >> 30} GB to be read at once")
        self._file.seek(self._start + start * self.dtype.itemsize)
        return np.frombuffer(self._file.read(count * self.dtype.itemsize), self.dtype)


class _Rollouts:
    """The arrays of one file, and where its episodes end."""

    def __init__(self, archive: zipfile.ZipFile, stack: ExitStack) -> None:
        held = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
        found = {role: next((held[each] for each in names if each in held), "") for role, names in NAMES.items()}
        if not (found["observations"] or found["frames"]):
            raise ValueError(f"none of its arrays ({', '.join(held)}) is named {' or '.join(NAMES['observations'])}")
        self._arrays = arrays = {role: _Array(stack.enter_context(archive.open(n))) for role, n in found.items() if n}
        self._seen = arrays.get("observations") or arrays["frames"]
        per_step = next((arrays[role] for role in ("rewards", "actions") if role in arrays), self._seen)
        self.stops = self._unbatched(per_step) or self._marked(len(per_step))
        self._longest = int(np.diff([0, *self.stops]).max())
        self._spare = len(self._seen) - self.stops[-1]  # observations beyond the steps: one an episode, or none
        if self._spare not in (0, len(self.stops)):
            counts = f"{len(self._seen):,} observations for {self.stops[-1]:,} steps"
            raise ValueError(f"it has {counts} in {len(self.stops):,} episodes")

    def read(self, number: int, name: str) -> Recorded:
        start, stop, arrays = self.stops[number - 1] if number else 0, self.stops[number], self._arrays

        def steps(role: str) -> np.ndarray | None:
            return arrays[role].rows(start, stop) if role in arrays else None

        def pictures(role: str) -> np.ndarray:
            if len(arrays[role]) > self.stops[-1]:
                return arrays[role].rows(start + number, stop + number + 1)
            rows = arrays[role].rows(start, stop)
            has_last = role == "observations" and "next" in arrays
            return np.concatenate([rows, arrays["next"].rows(stop - 1, stop) if has_last else rows[-1:]])

        def flag(role: str) -> bool:
            last = stop - 1 if role in arrays and len(arrays[role]) == self.stops[-1] else number
            return role in arrays and bool(arrays[role].rows(last, last + 1).any())

        # What is only said to be done has terminated, unless it ran as long as any did.
        terminated = flag("terminated") or (flag("done") and not flag("truncated") and stop - start < self._longest)
        seen, rewards = pictures("observations") if "observations" in arrays else None, steps("rewards")
        cameras = {"frames": ArrayFootage(pictures("frames"))} if "frames" in arrays else {}
        rewards = None if rewards is None else rewards.ravel()
        return Recorded(name, stop - start, seen, steps("actions"), rewards, terminated, cameras)

    def _unbatched(self, per_step: _Array) -> list[int]:
        """Where the episodes of a batch stop, once they have been laid end to end."""
        marks = [self._arrays[role] for role in ("rewards", *FLAGS) if role in self._arrays]
        if marks:
            batched = len(marks[0].shape) > 1 and marks[0].shape[1] > 1
        else:
            batched = len(self._seen.shape) == 3 and self._seen.dtype.kind == "f"
        if not batched:
            return []
        count, length = per_step.shape[:2]
        for array in self._arrays.values():
            if len(array.shape) > 1:
                array.merge_first_axes()
        if "lengths" in self._arrays or any(self._flags(role).reshape(count, -1)[:, :-1].any() for role in FLAGS):
            raise ValueError(
                f"its arrays begin with the axes ({count}, {length}), and episodes end within them, so it is unclear "
                "which is time and what is padding. Lay the episodes end to end, with `terminations` and `truncations`"
            )
        return list(range(length, count * length + 1, length))

    def _marked(self, steps: int) -> list[int]:
        arrays = self._arrays
        if "ends" in arrays or "lengths" in arrays:
            stops = arrays["ends"].rows() if "ends" in arrays else arrays["lengths"].rows().cumsum()
        elif "starts" in arrays:
            stops = np.flatnonzero(arrays["starts"].rows())
        elif len(arrays.get("episodes", ())) == steps:
            stops = np.flatnonzero(np.diff(arrays["episodes"].rows().ravel())) + 1
        else:
            stops = np.concatenate([np.flatnonzero(self._flags(role)) + 1 for role in FLAGS])
        if not steps or stops.max(initial=0) > steps:
            raise ValueError(f"it has {steps:,} steps, and an episode that ends at step {stops.max(initial=0):,}")
        return sorted({*stops.astype(int).tolist(), steps} - {0})

    def _flags(self, role: str) -> np.ndarray:
        return self._arrays[role].rows().ravel() if role in self._arrays else np.zeros(0)
