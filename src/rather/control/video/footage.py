"""The latest steps of an environment with their pictures, in bounded memory."""

import io
import threading
from collections import deque
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
from PIL import Image

from rather.control.video.encoding import fitted_size
from rather.control.video.pictures import Frame

MAX_BYTES = 256 * 2**20
OVERHEAD = 1000  # bytes of Python objects for each step


@dataclass(frozen=True)
class JpegFrame:
    """A picture, compressed."""

    jpeg: bytes
    caption: str | None

    @classmethod
    def of(cls, picture: Frame) -> Self:
        image, file = Image.fromarray(picture.pixels), io.BytesIO()
        image.resize(fitted_size(*image.size), Image.Resampling.BOX).save(file, "JPEG", quality=85)
        return cls(file.getvalue(), picture.caption)

    def picture(self) -> Frame:
        return Frame(np.asarray(Image.open(io.BytesIO(self.jpeg))), self.caption)


@dataclass(frozen=True)
class RecordedStep:
    """One step, as the reward model would see it and as a person would."""

    episode: int  # counted, since seeds may repeat
    seed: int | None
    number: int  # within the episode
    before: np.ndarray
    action: np.ndarray
    after: np.ndarray
    terminated: bool
    stills: list[JpegFrame]  # between two frames of the film, those of the frame before
    fresh: bool  # whether they are of this very step
    ending: list[JpegFrame]  # what followed a termination

    @property
    def size(self) -> int:
        row = sum(map(len, self.after)) if self.after.dtype == object else self.after.nbytes
        stills = self.stills * self.fresh + self.ending
        return OVERHEAD + row + self.action.nbytes + sum(len(still.jpeg) for still in stills)


class StepRecording:
    """The trainer's thread adds to it while another reads. The oldest steps make way."""

    def __init__(self, max_steps: int) -> None:
        self._max_steps, self._steps, self._lock = max_steps, deque[RecordedStep](), threading.Lock()
        self.size = 0

    def __len__(self) -> int:
        return len(self._steps)

    def add(self, step: RecordedStep) -> None:
        with self._lock:
            self._steps.append(step)
            self.size += step.size
            while len(self._steps) > 1 and (self.size > MAX_BYTES or len(self._steps) > self._max_steps):
                self.size -= self._steps.popleft().size

    def episodes(self) -> list[list[RecordedStep]]:
        """What is left of each, oldest first."""
        with self._lock:
            return [list(steps) for _, steps in groupby(self._steps, lambda step: step.episode)]
