"""Frames to a film that every browser plays."""

import io
import weakref
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain, islice, repeat

import av
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance

from rather.control.video.captions import caption_band
from rather.control.video.pictures import Frame

MAX_SIDE = 640
MIN_SIDE = 240  # smaller frames are enlarged, or compression would smear their pixels
CAPTIONED_WIDTH = 480  # at the least, for sharp letters


def fitted_size(width: int, height: int) -> tuple[int, int]:
    side = max(width, height)
    scale = MAX_SIDE / side if side > MAX_SIDE else -(-MIN_SIDE // side)
    return max(2, int(width * scale) // 2 * 2), max(2, int(height * scale) // 2 * 2)


def as_jpeg(picture: Frame) -> bytes:
    file, image = io.BytesIO(), Image.fromarray(picture.pixels)
    image = image.resize(fitted_size(*image.size), Image.Resampling.BOX)
    (_captioned(image, picture.caption) if picture.caption else image).save(file, "JPEG", quality=85)
    return file.getvalue()


def _captioned(scene: Image.Image, caption: str) -> Image.Image:
    """Beneath the scene, so that it hides nothing."""
    band = caption_band(caption, max(scene.width, CAPTIONED_WIDTH))
    image = Image.new("RGB", (band.width, scene.height + band.height))
    image.paste(scene, ((band.width - scene.width) // 2, 0))
    image.paste(band, (0, scene.height))
    return image


class VideoEncoder:
    """H.264 in yuv420p with even sides. Frames are encoded as they come, so that none is kept."""

    def __init__(self, frames_per_second: float) -> None:
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", format="mp4")
        weakref.finalize(self, self._container.close)  # left open, it crashes older PyAV when it is collected
        rate = Fraction(frames_per_second).limit_denominator(1000)
        self._stream = self._container.add_stream("libx264", rate, {"preset": "superfast", "tune": "zerolatency"})
        self._stream.pix_fmt, self._stream.thread_count = "yuv420p", 1
        self.frames = 0

    def add(self, picture: Frame) -> None:
        self._last = picture
        self._encode(self._scene(picture), picture.caption)

    def add_ending(self, pictures: Iterable[Frame], frames: int) -> None:
        """Shows the absorbing state, dimmed and marked: these pictures, and then the last one held."""
        for picture in islice(chain(pictures, repeat(None)), max(0, frames)):
            self._last = picture or self._last
            image = ImageEnhance.Brightness(self._scene(self._last)).enhance(0.7)
            draw, line = ImageDraw.Draw(image), max(24, image.height // 10)
            draw.rectangle((0, 0, image.width, line), fill="black")
            draw.text((image.width / 2, line / 2), "Episode ended", "white", anchor="mm", font_size=0.6 * line)
            self._encode(image, self._last.caption)

    def finish(self) -> bytes:
        self._container.mux(self._stream.encode())
        self._container.close()
        return self._file.getvalue()

    def _scene(self, picture: Frame) -> Image.Image:
        image = Image.fromarray(picture.pixels)
        if not self.frames:
            self._size, self._captioned = fitted_size(*image.size), picture.caption is not None
            if self._captioned and max(self._size) < CAPTIONED_WIDTH:
                scale = CAPTIONED_WIDTH / max(self._size)
                self._size = (round(self._size[0] * scale / 2) * 2, round(self._size[1] * scale / 2) * 2)
        return image.resize(self._size, Image.Resampling.BOX)

    def _encode(self, image: Image.Image, caption: str | None) -> None:
        image = _captioned(image, caption or "") if self._captioned else image
        if not self.frames:
            self._stream.width, self._stream.height = image.size
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")))
        self.frames += 1
