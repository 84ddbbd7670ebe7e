"""One recorded episode, whatever format it came in."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from rather.control.data.segments import Segment
from rather.control.envs.images import MIN_SIDE
from rather.control.envs.spaces import Layout, Spaces
from rather.control.recordings.footage import ArrayFootage, Footage

BARE = ""  # the name of a camera whose pictures are the whole observation
FAR = 5  # half widths of the bounds. Unclipped samples stay well within that
STATE = "state"  # of an array of numbers, once it has cameras beside it


@dataclass(frozen=True)
class Recorded:
    """Arrays have time first. A part that was not recorded is None."""

    name: str  # as its data set has it: a number, or a file's name
    steps: int
    observations: Any = None  # [steps + 1], without the cameras
    actions: Any = None
    rewards: np.ndarray | None = None
    terminated: bool = False
    cameras: Mapping[str, Footage] = field(default_factory=dict)
    infos: Mapping[str, np.ndarray] = field(default_factory=dict)  # one number for each step
    task: str = ""
    seed: int | None = None  # and the options, of its reset
    options: dict[str, Any] | None = None

    def checked(self) -> Self:
        """With its images as cameras. Raises ValueError."""
        if self.steps < 1:
            raise ValueError("it has no steps")
        parts = {"observations": self.steps + 1, "actions": self.steps, "rewards": self.steps}
        for name, length in parts.items():
            for array in map(np.asarray, _leaves(getattr(self, name))):
                if array.shape[:1] != (length,):
                    raise ValueError(f"it has {self.steps} steps, but {name} of shape {array.shape}")
                if array.dtype.kind == "f" and not np.isfinite(array).all():
                    raise ValueError(f"its {name} are NaN or infinite at step {np.argwhere(~np.isfinite(array))[0, 0]}")
        seen = self.observations if isinstance(self.observations, dict) else {BARE: self.observations}
        images = {name: ArrayFootage(part) for name, part in seen.items() if _is_image(part)}
        numbers = {name: part for name, part in seen.items() if name not in images}
        infos = {
            name: np.asarray(values)[-self.steps :]  # Minari's begin with that of the reset
            for name, values in self.infos.items()
            if np.shape(values) in ((self.steps,), (self.steps + 1,)) and np.asarray(values).dtype.kind in "biuf"
        }
        observations = numbers.get(BARE, numbers or None)
        return replace(self, observations=observations, cameras={**images, **self.cameras}, infos=infos)

    def segment(self, wanted: Spaces, seen: Mapping[str, np.ndarray] | None = None) -> Segment:
        """The whole of it, in those spaces, with what was `seen` for each camera. Raises ValueError."""
        actions = np.zeros((self.steps, 1)) if self.actions is None else self.actions
        images = {name: each.images for name, each in self.cameras.items() if isinstance(each, ArrayFootage)}
        pictured = joined(self.observations, images if seen is None else seen)
        parts = self.observations if isinstance(self.observations, dict) else {}
        lone = [part for name, part in parts.items() if len(parts) == 1 or name == "observation.state"]
        rows = _rows(wanted.observation, "observations", self.steps + 1, pictured, self.observations, *lone)
        done = _rows(wanted.action, "actions", self.steps, actions)
        if np.median(np.abs(done - wanted.action.within_bounds(done)).max(1)) > FAR:
            raise ValueError("most of its actions lie far outside the bounds, as if in other units")
        return Segment(rows, wanted.action.within_bounds(done), self.terminated, 0)


def joined(numbers: Any, cameras: Mapping[str, Any]) -> Any:
    """An observation, a batch of them or their space, from the numbers and from a part for each camera."""
    if not cameras:
        return numbers
    if numbers is None:
        return cameras[BARE] if BARE in cameras else dict(cameras)
    return {**(numbers if isinstance(numbers, Mapping) else {STATE: numbers}), **cameras}


def space_of(values: Any) -> spaces.Space[Any]:
    """For recordings that declare none: any number, in the shape of one step's."""
    if isinstance(values, dict):
        return spaces.Dict([(name, space_of(part)) for name, part in values.items()])
    array = np.zeros((1, 1), np.float32) if values is None else np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"it holds {array.dtype} where numbers should be")
    return spaces.Box(-np.inf, np.inf, array.shape[1:], np.float64 if array.dtype == np.float64 else np.float32)


def _rows(layout: Layout, what: str, length: int, *forms: Any) -> np.ndarray:
    """From the first of the forms that fits."""
    if not layout.leaves:
        return np.zeros((length, 0), np.float32)
    for form in forms:
        with suppress(ValueError, LookupError, TypeError):
            parts = zip(layout.split(form), layout.leaves, strict=True)
            return layout.encode_parts([np.reshape(part, (length, *_shape(leaf, part))) for part, leaf in parts])
    found, needed = [np.shape(each)[1:] for each in _leaves(forms[0])], [leaf.shape for leaf in layout.leaves]
    if found == needed:
        raise ValueError(f"its {what} have other names or other choices than those that are needed")
    raise ValueError(f"its {what} have the shapes {found}, where {needed} are needed")


def _shape(leaf: Any, part: Any) -> tuple[int, ...]:
    """Axes of length 1 may have been stored, or left out."""
    if [n for n in np.shape(part)[1:] if n != 1] != [n for n in leaf.shape if n != 1]:
        raise ValueError
    return tuple(leaf.shape)


def _is_image(part: Any) -> bool:
    return isinstance(part, np.ndarray) and part.dtype == np.uint8 and sum(n >= MIN_SIDE for n in part.shape[1:]) > 1


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif value is not None:
        yield value
