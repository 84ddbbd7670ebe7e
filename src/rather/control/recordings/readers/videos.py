"""A folder of videos, each of which is an episode."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from rather.control.recordings.footage import VideoSpan, opened
from rather.control.recordings.readers.base import Loader, Reader, files_in, name_within
from rather.control.recordings.recorded import BARE, Recorded
from rather.errors import RatherError

SUFFIXES = ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif"


class VideoReader(Reader):
    """A step is a frame, at the rate of the first video unless another is set."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._files = files_in(path, SUFFIXES)
        self.steps_per_second = rate_of(self._files)

    def loaders(self) -> Iterator[Loader]:
        return ((str(file), partial(self._read, file)) for file in self._files)

    def _read(self, file: Path) -> Recorded:
        span = whole(file, self.steps_per_second or 1)
        return Recorded(name_within(self.path, file), span.steps, cameras={BARE: span})


def rate_of(files: list[Path]) -> float | None:
    """Of the first that can be played."""
    for file in files:
        with suppress(RatherError), opened(file) as (_, stream):
            return float(stream.average_rate or stream.guessed_rate or 0) or None
    return None


def whole(file: Path, steps_per_second: float) -> VideoSpan:
    with opened(file) as (container, stream):  # by its packets, since a header may have no length or a wrong one
        times = (each.pts for each in container.demux(stream) if each.pts is not None and not each.is_discard)
        seconds = float((max(times, default=0) - (stream.start_time or 0)) * stream.time_base)
    return VideoSpan.checked(file, 0, round(seconds * steps_per_second) + 1, steps_per_second)
