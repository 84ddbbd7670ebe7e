"""What an environment draws and says, in the one form that a film takes."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

CHANNELS = (1, 3, 4)
RENDER_MODE = 'Have it return an array of [height, width, 3] in the render mode "rgb_array".'


class Frame(NamedTuple):
    """One frame of a film."""

    pixels: np.ndarray  # [height, width, 3] of uint8
    caption: str | None = None  # None where observations hold no text

    @property
    def flat(self) -> bool:
        return bool((self.pixels == self.pixels[0, 0]).all())


def as_rgb(drawn: Any) -> np.ndarray:
    """From grey, RGB or RGBA, with channels first or last, as numbers up to 255 or as fractions of 1."""
    image = np.asarray(drawn)
    if image.ndim == 3 and image.shape[2] not in CHANNELS and image.shape[0] in CHANNELS:
        image = np.moveaxis(image, 0, 2)
    image = image[..., None] if image.ndim == 2 else image
    if image.ndim != 3 or image.shape[2] not in CHANNELS or image.dtype.kind not in "buif" or not image.size:
        what = f"{image.dtype} of shape {image.shape}" if image.ndim else type(drawn).__name__
        raise ValueError(f"render() returned {what}, which is no image. {RENDER_MODE}")
    if image.dtype != np.uint8:
        low, high = float(image.min()), float(image.max())
        scale = 255 if image.dtype.kind in "bf" and high < 2 else 1  # fractions may overshoot a little
        if not -32 < low * scale <= high < 256:
            raise ValueError(
                f"render() returned values from {low:g} to {high:g}. Scale them to 0 to 255, or to floats from 0 to 1."
            )
        image = (image.astype(np.float32) * scale).round().clip(0, 255).astype(np.uint8)
    return image.repeat(3, 2) if image.shape[2] == 1 else image[..., :3]


def caption_of(observation: Any) -> str | None:
    """The text in an observation, such as a mission."""
    texts = list(_strings(observation))
    return " | ".join(filter(None, texts)) if texts else None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(part)
