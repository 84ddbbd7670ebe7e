"""Recordings, read once and then open to any clip. Their numbers lie in a scratch file, so memory stays level."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rather.control.data.segments import Segment
from rather.control.envs.spaces import Layout, Spaces
from rather.control.recordings.footage import Footage, PackedFootage, VideoSpan
from rather.control.recordings.readers import Reader
from rather.control.recordings.recorded import BARE, STATE, Recorded, space_of
from rather.control.rewards.sight import COMPONENTS, Sight
from rather.errors import writing

NOTHING: dict[str, Any] = {"dict": {}}  # the layout of no numbers


@dataclass(frozen=True, slots=True)
class Entry:
    """An episode without its arrays, and where they lie."""

    about: Recorded
    offset: int
    rewarded: bool
    infos: tuple[tuple[str, np.dtype[Any]], ...]


class Library(ExitStack):
    """`spaces` are those of the numbers: the recordings' own, an environment's, or any that fit the first episode."""

    def __init__(self, reader: Reader, steps_per_second: float, spaces: Spaces | None = None) -> None:
        super().__init__()
        self.path, self.steps_per_second, self._reader, self._given = reader.path, steps_per_second, reader, spaces
        self.cameras: list[str] | None = None
        with ExitStack() as opening:
            self._scratch = Path(opening.enter_context(tempfile.TemporaryDirectory(prefix="rather-")))
            self._file = opening.enter_context((self._scratch / "rows").open("w+b"))
            self.entries = list(reader.each(self._add))
            self._file.flush()
            self.push(opening.pop_all())

    @property
    def steps(self) -> int:
        return sum(entry.about.steps for entry in self.entries)

    def read(self, entry: Entry, start: int, stop: int) -> tuple[Segment, np.ndarray, list[dict[str, Any]]]:
        """Those steps, their rewards and their infos."""
        widths = [self.spaces.observation.width, self.spaces.action.width, 1, len(entry.infos)]
        offset, count = entry.offset + 4 * start * sum(widths), (stop + 1 - start) * sum(widths)
        rows = np.fromfile(self._file.name, np.float32, count, offset=offset).reshape(-1, sum(widths))
        seen, done, rewards, values = np.split(rows, np.cumsum(widths)[:-1], axis=1)
        infos = [
            {name: value.astype(kind).item() for (name, kind), value in zip(entry.infos, row, strict=True)}
            for row in values[:-1]
        ]
        return Segment(seen, done[:-1], entry.about.terminated and stop == entry.about.steps, 0), rewards[:-1, 0], infos

    def sample_frames(self, camera: str, count: int) -> Iterator[np.ndarray]:
        """Spread over all the steps, but not evenly, or they might all catch one moment of their episodes."""
        steps = np.sort(np.random.default_rng(0).choice(self.steps, min(count, self.steps), replace=False))
        stops = np.cumsum([entry.about.steps for entry in self.entries])
        owners = stops.searchsorted(steps, "right")
        for owner in np.unique(owners).tolist():
            about = self.entries[owner].about
            yield from about.cameras[camera].frames((steps[owners == owner] - stops[owner] + about.steps).tolist())

    def _add(self, recorded: Recorded) -> Entry:
        if self.cameras is None:
            self.spaces = self._spaces_for(recorded)
        elif lacking := [name or "video" for name in self.cameras if name not in recorded.cameras]:
            raise ValueError(f"it has no {lacking[0]}, which the first episode has")
        segment = recorded.segment(self.spaces, {})
        self.cameras = list(recorded.cameras) if self.cameras is None else self.cameras
        rewards = np.zeros(recorded.steps) if recorded.rewards is None else recorded.rewards
        of_steps = np.column_stack([segment.actions, rewards, *recorded.infos.values()])
        offset, infos = self._file.tell(), tuple((name, part.dtype) for name, part in recorded.infos.items())
        with writing(self._scratch):
            self._file.write(np.hstack([segment.observations, np.pad(of_steps, ((0, 1), (0, 0)))]).astype("f4").data)
        cameras = {name: self._kept(recorded.cameras[name], recorded.steps + 1) for name in self.cameras}
        about = replace(recorded, observations=None, actions=None, rewards=None, infos={}, cameras=cameras)
        return Entry(about, offset, recorded.rewards is not None, infos)

    def _spaces_for(self, first: Recorded) -> Spaces:
        reader = self._reader
        spaces = self._given or Spaces.of(*(reader.spaces or map(space_of, (first.observations, first.actions))))
        seen = spaces.observation.description
        if first.observations is None or "white" in seen:
            seen = NOTHING
        elif "dict" in seen:
            seen = {"dict": {name: part for name, part in seen["dict"].items() if name not in first.cameras}}
        if Layout(seen).images:
            raise ValueError("it has images that are not of uint8, or that lie deeper than the top of a Dict")
        return Spaces(Layout(seen), spaces.action, names=spaces.names or reader.names)

    def _kept(self, footage: Footage, frames: int) -> Footage:
        is_video = isinstance(footage, VideoSpan)
        return footage if is_video else PackedFootage.of(footage.frames(range(frames)), self._file)


def seeing(spaces: Spaces, sight: Sight | None) -> Spaces:
    """With each camera's features after the numbers, under the names that `joined` gives."""
    if sight is None:
        return spaces
    # With a digest, so that features of another making are never taken for these.
    digest = hashlib.sha256(b"".join(mean.tobytes() for mean, _ in sight.projections.values())).hexdigest()[:16]
    cameras, numbers = list(sight.projections), spaces.observation.description
    features = {"shape": [COMPONENTS], "dtype": "float32", "sight": digest}
    parts = numbers.get("dict", {STATE: numbers}) | dict.fromkeys(cameras, features)
    seen, done = spaces.names or ((), ())
    named = [f"{camera or 'video'} feature {n + 1}" for camera in cameras for n in range(COMPONENTS)]
    seen = [*seen, *named] if len(seen) == spaces.observation.width else []
    return Spaces(Layout(features if list(parts) == [BARE] else {"dict": parts}), spaces.action, names=(seen, done))
