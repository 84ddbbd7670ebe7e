"""A stretch of one episode: as vectors, as a judge sees it, and as the store keeps it."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from safetensors.numpy import load, save

from rather.control.envs.spaces import Spaces
from rather.feedback.records import Item
from rather.feedback.store import Store

MAX_PADDING = 2000  # steps, which is the longest that a clip can be


@dataclass(frozen=True)
class Clip:
    """What a judge function gets: real steps only, time first, in the environment's own spaces."""

    observations: Any
    actions: Any
    next_observations: Any
    terminated: bool
    info: list[dict[str, Any]] = field(default_factory=list)  # what each step returned


@dataclass(frozen=True)
class Segment:
    """Consecutive steps of one trajectory, as rows. Raters see it as a clip."""

    observations: np.ndarray  # [steps + 1, columns]
    actions: np.ndarray  # [steps, action width]
    terminated: bool
    padding: int  # steps in the absorbing state that follow a termination

    @property
    def steps(self) -> int:
        return len(self.actions)

    @property
    def endings(self) -> np.ndarray:
        """For each step, whether the episode terminates there."""
        return np.asarray((np.arange(self.steps) == self.steps - 1) & self.terminated)

    def part(self, start: int, stop: int) -> Self:
        ends = self.terminated and stop == self.steps
        return type(self)(self.observations[start : stop + 1], self.actions[start:stop], ends, 0)

    def single_step(self, step: int) -> Self:
        return self.part(step, step + 1)

    def to_clip(self, spaces: Spaces) -> Clip:
        before, after = map(spaces.observation.decode, (self.observations[:-1], self.observations[1:]))
        return Clip(before, spaces.action.decode(self.actions), after, self.terminated, [{} for _ in self.actions])

    def to_arrays(self, spaces: Spaces) -> dict[str, np.ndarray]:
        """Named arrays in the environment's own units."""
        steps = spaces.observation.pack("observations", self.observations) | spaces.action.pack("actions", self.actions)
        ending = {"terminated": np.array(self.terminated), "padding": np.array(self.padding, np.int64)}
        return steps | ending

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any], spaces: Spaces) -> Self:
        observations = spaces.observation.unpack("observations", arrays)
        actions, numbers = spaces.action.unpack("actions", arrays), spaces.observation.numbers(observations)
        if not (observations.ndim == actions.ndim == 2 and len(observations) - 1 == len(actions) > 0):
            raise ValueError("a clip needs one more observation than it has actions")
        if not (np.isfinite(numbers).all() and np.isfinite(actions).all()):
            raise ValueError("a clip holds a number that is not finite")
        if not 0 <= arrays["padding"] <= MAX_PADDING:
            raise ValueError(f"a clip's padding must be from 0 to {MAX_PADDING:,} steps")
        return cls(observations, actions, bool(arrays["terminated"]), int(arrays["padding"]))

    def to_item(self, spaces: Spaces, steps_per_second: float) -> Item:
        data = save(self.to_arrays(spaces))
        view = {"steps": self.steps, "padding": self.padding, "steps_per_second": steps_per_second}
        return Item(f"clip-{hashlib.sha256(data).hexdigest()[:20]}", data, view)

    @classmethod
    def from_item(cls, item: Item, spaces: Spaces) -> Self:
        return cls.from_arrays(load(item.data), spaces)


class SegmentCache(dict[str, Segment]):
    """The store's clips by id. Those of images are read each time, so that memory does not grow with the labels."""

    def __init__(self, store: Store, spaces: Spaces) -> None:
        self._store, self._spaces = store, spaces

    def __missing__(self, id: str) -> Segment:
        segment = Segment.from_item(self._store.item(id), self._spaces)
        return segment if self._spaces.observation.images else self.setdefault(id, segment)
