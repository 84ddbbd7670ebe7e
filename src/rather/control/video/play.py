"""A person plays episodes by keyboard, in the filming process's copy of the environment."""

import random
import threading
from collections.abc import Collection

import numpy as np

from rather.control.data.buffer import TRAINING_SEEDS
from rather.control.data.demonstrations import to_bytes
from rather.control.data.segments import Segment
from rather.control.envs.images import share_frames
from rather.control.envs.spaces import Spaces
from rather.control.video.process import CameraProcess
from rather.control.video.renderer import stride_at
from rather.feedback.records import OWNER
from rather.feedback.store import Store


class KeyboardPlay:
    """An episode is on the disk before the page hears that it is over."""

    def __init__(self, camera: CameraProcess, spaces: Spaces, steps_per_second: float, store: Store) -> None:
        self._camera, self._spaces, self._store, self._lock = camera, spaces, store, threading.RLock()
        self._keyboard, self._stride = camera.keyboard(), stride_at(steps_per_second)
        self.legend, self.waits = self._keyboard.legend(), self._keyboard.waits
        self.moves_per_second = steps_per_second / self._stride
        self.start()

    @property
    def steps(self) -> int:
        return len(self._actions)

    def start(self) -> None:
        """A new episode, in place of any that is under way."""
        with self._lock:
            self._seed, self._actions, self.over = random.randrange(*TRAINING_SEEDS), list[np.ndarray](), False
            first, self.picture = self._camera.start(self._seed)
            self._rows = [first]

    def move(self, held: Collection[str]) -> None:
        with self._lock:
            if self.over or (action := self._keyboard.action(held)) is None:
                return
            played, truncated, self.picture = self._camera.advance(action, self._stride)
            for row in played.observations:
                if self._spaces.observation.images:
                    share_frames(self._rows[-1], row)
                self._rows.append(row)
            self._actions += list(played.actions)
            if played.terminated or truncated:
                self.finish(played.terminated)

    def finish(self, terminated: bool = False) -> None:
        """Stores what has been played."""
        with self._lock:
            if self._actions and not self.over:
                episode = Segment(np.array(self._rows), np.array(self._actions), terminated, 0)
                self._store.demonstrations.add(to_bytes(episode, self._spaces, self._seed), OWNER)
                self.over = True
