"""What a camera saw of one episode, in a video file or in an array."""

import hashlib
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol, Self

import av
import numpy as np
from PIL import Image

from rather.control.video.encoding import VideoEncoder
from rather.control.video.pictures import CHANNELS, Frame, as_rgb
from rather.control.video.renderer import stride_at
from rather.errors import RatherError, writing

SEEK_SECONDS = 2  # a longer gap is skipped, and not decoded
SLACK_SECONDS = 0.25  # by which a video may fall short of its episode
ASPECT = 1.2  # of a film that shows several cameras


class Footage(Protocol):
    """One picture for each observation."""

    def frames(self, steps: Sequence[int]) -> Iterator[np.ndarray]:
        """As RGB, at steps that never go down."""

    @property
    def identity(self) -> str:
        """The same for as long as the pictures are, or empty if that cannot be told."""


@dataclass(frozen=True)
class ArrayFootage:
    """Images among the observations. Of a stack of frames, the latest is shown."""

    images: Any  # an array, or whatever gives one for a step
    identity = ""

    def frames(self, steps: Sequence[int]) -> Iterator[np.ndarray]:
        for step in steps:
            image = self.images[min(step, len(self.images) - 1)]
            stacked = image.ndim == 4 or (image.ndim == 3 and image.shape[2] not in CHANNELS and len(image) != 3)
            yield as_rgb(image[-1] if stacked else image)


@dataclass(frozen=True)
class PackedFootage:
    """Pictures that would not fit in memory, each compressed without loss into a file."""

    path: str
    edges: np.ndarray  # of each in the file
    shape: tuple[int, ...]
    identity: str

    @classmethod
    def of(cls, pictures: Iterable[np.ndarray], file: IO[bytes]) -> Self:
        edges, digest = [file.tell()], hashlib.sha256()
        for picture in pictures:
            digest.update(data := zlib.compress(np.ascontiguousarray(picture).data, 1))
            with writing(Path(file.name)):
                edges.append(edges[-1] + file.write(data))
        return cls(file.name, np.array(edges), picture.shape, digest.hexdigest())

    def frames(self, steps: Sequence[int]) -> Iterator[np.ndarray]:
        for step in steps:
            start, stop = self.edges[min(step, len(self.edges) - 2) :][:2]
            data = np.fromfile(self.path, np.uint8, stop - start, offset=start)
            yield np.frombuffer(zlib.decompress(data.data), np.uint8).reshape(self.shape)


@dataclass(frozen=True)
class VideoSpan:
    """Part of a video. Frames are found by their times, so its own rate may be another, or may vary."""

    path: Path
    start: float  # seconds
    steps: int
    steps_per_second: float

    @classmethod
    def checked(cls, path: Path, start: float, steps: int, steps_per_second: float) -> Self:
        """Sees that its last frame can be decoded."""
        span = cls(path, start, steps, steps_per_second)
        list(span.frames([steps - 1]))
        return span

    @property
    def identity(self) -> str:
        facts = self.path.stat()
        return repr((str(self.path.resolve()), self.start, self.steps_per_second, facts.st_size, facts.st_mtime_ns))

    def frames(self, steps: Sequence[int]) -> Iterator[np.ndarray]:
        with opened(self.path) as (container, stream):
            origin, at = float((stream.start_time or 0) * stream.time_base) + self.start, -math.inf
            for step in steps:
                before, at = at, origin + min(step, self.steps - 1) / self.steps_per_second
                if at - before > SEEK_SECONDS:
                    container.seek(int(at / stream.time_base), stream=stream)
                    decoded = container.decode(stream)
                    shown = coming = next(decoded, None)
                while coming is not None and coming.time <= at + 0.5 / self.steps_per_second:
                    shown, coming = coming, next(decoded, None)
                if shown is None or (coming is None and shown.time + _lasts(shown) + SLACK_SECONDS < at):
                    raise ValueError(f"it ends before {at:.1f} s")
                yield np.rot90(shown.to_ndarray(format="rgb24"), round(shown.rotation / 90))  # as a phone notes it


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """The container and its video stream."""
    try:
        # From an open file, with no other protocol, so that a playlist in disguise fetches nothing.
        with path.open("rb") as file, av.open(file, options={"protocol_whitelist": "none"}) as container:
            if not container.streams.video:
                raise ValueError("it has no pictures")
            yield container, container.streams.video[0]
    except (av.FFmpegError, OSError, ValueError) as error:
        raise RatherError(f"{path} cannot be played: {getattr(error, 'strerror', None) or error}") from error


def film(cameras: Mapping[str, Footage], steps: range, padding: int, steps_per_second: float, caption: str) -> bytes:
    """Those steps at real speed, with the cameras side by side, and then `padding` steps of the absorbing state."""
    stride = stride_at(steps_per_second)
    encoder = VideoEncoder(steps_per_second / stride)
    for views in zip(*(each.frames(steps[::stride]) for each in cameras.values()), strict=True):
        encoder.add(Frame(_tiled(views), caption or None))
    encoder.add_ending([], padding // stride)
    return encoder.finish()


def _tiled(views: Sequence[np.ndarray]) -> np.ndarray:
    """Each is fitted into a tile of the first one's size."""
    height, width = views[0].shape[:2]
    across = min(
        range(1, len(views) + 1), key=lambda n: abs(math.log(n * width / (-(-len(views) // n) * height) / ASPECT))
    )
    sheet = Image.new("RGB", (across * width, -(-len(views) // across) * height))
    for place, view in enumerate(views):
        image = Image.fromarray(view)
        scale = min(width / image.width, height / image.height)
        image = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
        sheet.paste(image, (place % across * width, place // across * height))
    return np.asarray(sheet)


def _lasts(frame: Any) -> float:
    return float((frame.duration or 0) * frame.time_base)
