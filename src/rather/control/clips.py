"""A stretch of one episode: as vectors, as a judge sees it, and as the store keeps it."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from safetensors.numpy import load, save

from rather.control.spaces import Spaces
from rather.feedback.records import Item


@dataclass(frozen=True)
class Clip:
    """What a judge function gets: real steps only, time first, in the environment's own spaces."""

    observations: Any
    actions: Any
    next_observations: Any
    terminated: bool


@dataclass(frozen=True)
class Segment:
    observations: np.ndarray  # [steps + 1, observation width]
    actions: np.ndarray  # [steps, action width]
    terminated: bool
    padding: int  # steps in the absorbing state that follow a termination

    @property
    def steps(self) -> int:
        return len(self.actions)

    def single_step(self, step: int) -> Self:
        last = step == self.steps - 1
        return type(self)(self.observations[step : step + 2], self.actions[step, None], self.terminated and last, 0)

    def to_clip(self, spaces: Spaces) -> Clip:
        before, after = map(spaces.observation.decode, (self.observations[:-1], self.observations[1:]))
        return Clip(before, spaces.action.decode(self.actions), after, self.terminated)

    def to_arrays(self, spaces: Spaces) -> dict[str, np.ndarray]:
        """Named arrays in the environment's own units."""
        parts = spaces.observation.decode_parts(self.observations) + spaces.action.decode_parts(self.actions)
        names = spaces.observation.names("observations") + spaces.action.names("actions")
        ending = {"terminated": np.array(self.terminated), "padding": np.array(self.padding, np.int64)}
        return dict(zip(names, parts, strict=True)) | ending

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any], spaces: Spaces) -> Self:
        observations, actions = (
            layout.encode_parts([arrays[name] for name in layout.names(prefix)])
            for prefix, layout in (("observations", spaces.observation), ("actions", spaces.action))
        )
        if not (observations.ndim == actions.ndim == 2 and len(observations) - 1 == len(actions) > 0):
            raise ValueError("a clip needs one more observation than it has actions")
        if not (np.isfinite(observations).all() and np.isfinite(actions).all() and arrays["padding"] >= 0):
            raise ValueError("a clip holds a number that is not finite, or negative padding")
        return cls(observations, actions, bool(arrays["terminated"]), int(arrays["padding"]))

    def to_item(self, spaces: Spaces, steps_per_second: float) -> Item:
        data = save(self.to_arrays(spaces))
        view = {"steps": self.steps, "padding": self.padding, "steps_per_second": steps_per_second}
        return Item(f"clip-{hashlib.sha256(data).hexdigest()[:20]}", data, view)

    @classmethod
    def from_item(cls, item: Item, spaces: Spaces) -> Self:
        return cls.from_arrays(load(item.data), spaces)
