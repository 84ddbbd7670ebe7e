"""Images as frames. Each is one `bytes`, which every observation, stack and clip that shows it refers to."""

import base64
import math
import zlib
from typing import Any

import numpy as np
from gymnasium import spaces

MIN_SIDE = 16  # anything smaller is taken as plain numbers
MAX_SIDE = 128  # anything larger is shrunk by a whole factor
MAX_FRAMES = 100_000  # in a stored clip
FRAMES = ":frames"  # ends the name of a stored clip's compressed frames


def white_of(box: spaces.Box) -> int | None:
    """The brightest value, if the box is an image."""
    if len(box.shape) < 2 or min(box.shape[_height_axis(box.shape) :][:2]) < MIN_SIDE:
        return None
    bounded = next((white for white in (1, 255) if (box.low == 0).all() and (box.high == white).all()), None)
    return bounded or (255 if box.dtype == np.uint8 else None)


def as_bytes(array: np.ndarray) -> np.ndarray:
    """Makes one `bytes` of the last axis."""
    return np.ascontiguousarray(array).view(f"V{array.shape[-1] * array.itemsize}")[..., 0].astype(object)


def from_bytes(cells: np.ndarray, dtype: type, length: int) -> np.ndarray:
    return np.frombuffer(bytearray().join(cells.flat), dtype).reshape(*cells.shape, length)


def share_frames(before: np.ndarray, after: np.ndarray) -> None:
    """Where a stack has moved on by a step, points it at the frames that are kept already."""
    known = {frame: frame for frame in before}
    after[:] = [known.get(frame, frame) for frame in after]


class ImageCodec:
    """One image of a space. Axes before its height and width are frames, and those after them are channels."""

    width = 0  # it adds nothing to the numbers

    def __init__(self, description: dict[str, Any], path: tuple[str | int, ...]) -> None:
        self.path, self.white = path, description["white"]
        self.shape, self.dtype = tuple(description["shape"]), np.dtype(description["dtype"])
        axis = _height_axis(self.shape)
        height, width = self.shape[axis : axis + 2]
        self.frames, channels = math.prod(self.shape[:axis]), math.prod(self.shape[axis + 2 :])
        self.shrink = min(math.ceil(max(height, width) / MAX_SIDE), height, width)
        self.given = self.frames, height, width, channels
        self.kept = height // self.shrink, width // self.shrink, channels

    def encode(self, value: Any) -> np.ndarray:
        array = np.asarray(value)
        batch = array.shape[: array.ndim - len(self.shape)]
        if array.shape != batch + self.shape:
            raise ValueError(f"expected shape {self.shape} or a batch of that, and got {array.shape}")
        if array.dtype != np.uint8 or self.white != 255 or self.shrink > 1:
            (height, width, channels), n = self.kept, self.shrink
            blocks = array.reshape(-1, *self.given[1:])[:, : height * n, : width * n]
            sums = blocks.reshape(-1, n, width * n * channels).sum(1, np.float32).reshape(-1, n, channels).sum(1)
            if not np.isfinite(sums).all():
                raise ValueError("a pixel is NaN or infinite")
            array = (sums * (255 / self.white / n**2)).round().clip(0, 255).astype(np.uint8)
        return as_bytes(array.reshape(*batch, self.frames, math.prod(self.kept)))

    def pixels(self, frames: np.ndarray) -> np.ndarray:
        """From [...] frames to [..., height, width, channels] bytes."""
        return from_bytes(frames, np.uint8, math.prod(self.kept)).reshape(*frames.shape, *self.kept)

    def decode(self, frames: np.ndarray) -> Any:
        pixels = self.pixels(frames)
        for axis in (-3, -2) if self.shrink > 1 else ():
            pixels = pixels.take(np.arange(self.given[axis]) // self.shrink, axis, mode="clip")
        pixels = pixels.reshape(frames.shape[:-1] + self.shape)
        return (pixels if self.white == 255 else pixels / 255).astype(self.dtype, copy=False)

    def pack(self, name: str, frames: np.ndarray) -> dict[str, np.ndarray]:
        """The distinct frames, compressed, and which of them each observation has."""
        places = {frame: place for place, frame in enumerate(dict.fromkeys(frames.flat))}
        index = np.array([places[frame] for frame in frames.flat], np.int32).reshape(frames.shape)
        packed = np.frombuffer(zlib.compress(b"".join(places), 3), np.uint8)
        return {name: index, name + FRAMES: packed, f"{name}:shape": np.array(self.kept)}

    def unpack(self, name: str, arrays: dict[str, Any]) -> np.ndarray:
        index, packed, size = np.asarray(arrays[name]), arrays[name + FRAMES], math.prod(self.kept)
        if index.shape[1:] != (self.frames,) or index.dtype.kind != "i" or not 0 < index.size <= MAX_FRAMES:
            raise ValueError(f"{name} must list {self.frames} frame numbers for each observation")
        if tuple(arrays[f"{name}:shape"]) != self.kept:
            raise ValueError(f"the frames of {name} are not of this environment's size")
        packed = base64.b64decode(packed) if isinstance(packed, str) else packed
        try:
            data = zlib.decompressobj().decompress(packed, index.size * size)
            return np.asarray(as_bytes(np.frombuffer(data, np.uint8).reshape(-1, size))[index])
        except (zlib.error, IndexError) as error:
            raise ValueError(f"the frames of {name} are damaged: {error}") from error


def _height_axis(shape: tuple[int, ...]) -> int:
    """The height and the width are the neighbours whose shorter side is longest, and then the squarer."""
    return max(range(len(shape) - 1), key=lambda axis: (min(shape[axis : axis + 2]), -max(shape[axis : axis + 2])))
