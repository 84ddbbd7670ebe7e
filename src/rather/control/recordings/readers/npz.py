"""Rollouts in .npz files, as imitation, D4RL and most scripts lay them out. An array that is a pickle is never read."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from rather.control.recordings.footage import ArrayFootage
from rather.control.recordings.readers import videos
from rather.control.recordings.readers.base import MALFORMED, Loader, Reader, files_in, name_within
from rather.control.recordings.recorded import Recorded

SUFFIXES = (".npz",)
NAMES = {
    "observations": ("observations", "obs", "observation", "states", "state"),
    "next": ("next_observations", "next_obs", "next_states"),
    "actions": ("actions", "acts", "action"),
    "rewards": ("rewards", "rews", "reward"),
    "frames": ("frames", "images", "pixels"),
    "terminated": ("terminations", "termination", "terminated", "terminals", "is_terminal"),
    "truncated": ("truncations", "truncation", "truncated", "timeouts"),
    "done": ("dones", "done", "terminal", "is_last"),  # for either cause
    "starts": ("episode_starts", "is_first"),
    "ends": ("indices", "episode_ends"),
    "lengths": ("episode_lengths", "traj_lengths"),
    "episodes": ("episode_index", "episode_ids", "episode"),
}
FLAGS = "terminated", "truncated", "done"
SHORTEST_BATCH = 20  # steps, below which the second axis is more likely one of copies
MAX_EPISODE_BYTES = 2**31


class NpzReader(Reader):
    """A file, or a folder of them. A file holds one episode, many end to end, or a batch as [episodes, steps, ...].

    One that holds one episode may have a video of the same name beside it.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._files = files_in(path, SUFFIXES)
        films = {each.with_suffix(""): each for each in files_in(path, videos.SUFFIXES)}
        self._films = {file: films[file.with_suffix("")] for file in self._files if file.with_suffix("") in films}
        self.steps_per_second = self._film_rate = videos.rate_of(list(self._films.values()))
        self._longest = 0
        for file in self._files:
            with suppress(*MALFORMED), ExitStack() as stack:
                self._longest = max(self._longest, *np.diff([0, *_Rollouts(file, stack).stops]).tolist())

    def loaders(self) -> Iterator[Loader]:
        for file in self._files:
            with self.noting(str(file)), ExitStack() as stack:
                rollouts = _Rollouts(file, stack)
                for number in range(len(rollouts.stops)):
                    yield f"{file}, episode {number}", partial(self._read, file, rollouts, number)

    def _read(self, file: Path, rollouts: "_Rollouts", number: int) -> Recorded:
        name = name_within(self.path, file) + (f"#{number}" if len(rollouts.stops) > 1 else "")
        recorded = rollouts.read(number, str(number) if file == self.path else name, self._longest)
        if file not in self._films:
            return recorded
        span = videos.whole(self._films[file], self._film_rate or 1)
        if span.steps - recorded.steps not in (0, 1):
            raise ValueError(f"it has {recorded.steps:,} steps, and {span.path.name} has {span.steps:,} frames")
        return replace(recorded, cameras={"frames": span})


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

    def __init__(self, file: Path, stack: ExitStack) -> None:
        archive = stack.enter_context(zipfile.ZipFile(file))
        held = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
        found = {role: next((held[each] for each in names if each in held), "") for role, names in NAMES.items()}
        if not (found["observations"] or found["frames"]):
            raise ValueError(f"none of its arrays ({', '.join(held)}) is named {' or '.join(NAMES['observations'])}")
        opened = {role: _Array(stack.enter_context(archive.open(name))) for role, name in found.items() if name}
        self._arrays = arrays = {role: array for role, array in opened.items() if array.shape}  # and no totals
        self._seen = arrays.get("observations") or arrays["frames"]
        per_step = next((arrays[role] for role in ("rewards", "actions") if role in arrays), self._seen)
        self.stops = self._unbatched(per_step) or self._marked(len(per_step))
        steps, count = self.stops[-1], len(self.stops)
        for role in {"observations", "frames", "actions"} & arrays.keys():
            if len(arrays[role]) not in (steps, steps + count * (role != "actions")):
                raise ValueError(f"it has {len(arrays[role]):,} {role} for {steps:,} steps in {count:,} episode(s)")

    def read(self, number: int, name: str, longest: int) -> Recorded:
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
        terminated = flag("terminated") or (flag("done") and not flag("truncated") and stop - start < longest)
        seen, rewards = pictures("observations") if "observations" in arrays else None, steps("rewards")
        cameras = {"frames": ArrayFootage(pictures("frames"))} if "frames" in arrays else {}
        rewards = None if rewards is None else rewards.ravel()
        return Recorded(name, stop - start, seen, steps("actions"), rewards, terminated, cameras)

    def _unbatched(self, per_step: _Array) -> list[int]:
        """Where the episodes of a batch stop, once they have been laid end to end."""
        seen, beside = self._seen, [self._arrays[r] for r in ("rewards", *FLAGS, "actions") if r in self._arrays]
        pictured = seen.dtype == np.uint8 and len(seen.shape) > 2
        if len(seen.shape) < (4 if pictured else 3) or (pictured and len(seen.shape) < 5 and not beside):
            return []
        if any(len(each.shape) < 2 or seen.shape[1] - each.shape[1] not in (0, 1) for each in beside):
            return []
        count, length = per_step.shape[:2]
        if length == 1 < seen.shape[1]:  # a lone number, with an axis of its own
            return []
        for array in self._arrays.values():
            if len(array.shape) > 1:
                array.merge_first_axes()
        if length == 1:  # a vector environment with one copy
            return []
        ends_within = any(self._flags(role).reshape(count, -1)[:, :-1].any() for role in FLAGS)
        if ends_within or "lengths" in self._arrays or length < min(count, SHORTEST_BATCH):
            raise ValueError(
                f"its arrays begin with the axes ({count}, {length}), and it is unclear which is time or what is "
                "padding. Lay the episodes end to end, with `terminations` and `truncations`"
            )
        return list(range(length, count * length + 1, length))

    def _marked(self, steps: int) -> list[int]:
        arrays = self._arrays
        if len(arrays.get("ends", ())) == steps > 1:  # as flags
            stops = np.flatnonzero(arrays["ends"].rows()) + 1
        elif "ends" in arrays or "lengths" in arrays:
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
