"""Frames to a film that every browser plays."""

import io
from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance

MAX_SIDE = 640
MIN_SIDE = 240  # smaller frames are enlarged, or compression would smear their pixels


class Film:
    """H.264 in yuv420p with even sides. Frames are encoded as they come, so that none is kept."""

    def __init__(self, frames_per_second: float) -> None:
        self._file = io.BytesIO()
        self._container = av.open(self._file, "w", format="mp4")
        self._stream = self._container.add_stream(
            "libx264",
            Fraction(frames_per_second).limit_denominator(1000),
            {"preset": "superfast", "tune": "zerolatency"},
        )
        self._stream.pix_fmt, self._stream.thread_count = "yuv420p", 1
        self.frames = 0

    def add(self, picture: np.ndarray) -> None:
        self._last = self._fitted(picture)
        self._encode(self._last)

    def add_ended(self, picture: np.ndarray | None) -> None:
        """Shows the absorbing state: this picture or the last one, dimmed and marked."""
        image = ImageEnhance.Brightness(self._last if picture is None else self._fitted(picture)).enhance(0.7)
        draw, line = ImageDraw.Draw(image), max(24, image.height // 10)
        draw.rectangle((0, 0, image.width, line), fill="black")
        draw.text((image.width / 2, line / 2), "Episode ended", "white", anchor="mm", font_size=0.6 * line)
        self._encode(image)

    def finish(self) -> bytes:
        self._container.mux(self._stream.encode())
        self._container.close()
        return self._file.getvalue()

    def _fitted(self, picture: np.ndarray) -> Image.Image:
        image = Image.fromarray(picture).convert("RGB")
        if not self.frames:
            side = max(image.size)
            scale = MAX_SIDE / side if side > MAX_SIDE else -(-MIN_SIDE // side)
            self._stream.width, self._stream.height = (max(2, int(n * scale) // 2 * 2) for n in image.size)
        return image.resize((self._stream.width, self._stream.height), Image.Resampling.BOX)

    def _encode(self, image: Image.Image) -> None:
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")))
        self.frames += 1
