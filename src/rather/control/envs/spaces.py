"""Between an environment's own values and the rows that networks take.

A row is a float32 vector. If the space has images, it holds `bytes` instead: each frame, and then that vector.
"""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem
from typing import Any, Self, TypeAlias

import numpy as np
from gymnasium import spaces

from rather.control.envs.images import ImageCodec, as_bytes, from_bytes, white_of
from rather.control.envs.words import BUCKETS, bags_of_words
from rather.errors import RatherError

MAX_WIDTH = 8192
MAX_PIXELS = 2**25  # counting each channel of each frame
NO_BOUND = 2**31 - 1  # a bound this far from 0 stands for none, as the largest number of a type does
FAR = 2**16  # from 0, where float32 no longer tells hundredths apart
Path: TypeAlias = tuple[str | int, ...]  # to an array, through Dicts and Tuples
ColumnNames: TypeAlias = tuple[Sequence[str], Sequence[str]]  # of the observation and the action; either may be empty


class ArrayCodec:
    """One array of a space. A Box takes a column for each number, and anything else is one-hot."""

    def __init__(self, description: dict[str, Any], path: Path) -> None:
        self.path = path
        self.shape = tuple(description["shape"])
        self.dtype = np.dtype(description["dtype"])
        self.size = int(np.prod(self.shape))
        self.counts = np.array(description.get("counts", []), int)
        self.discrete = "counts" in description
        self.width = int(self.counts.sum()) if self.discrete else self.size
        self._first_columns = self.counts.cumsum() - self.counts
        self.starts = np.array(description.get("starts", []), int)
        # Only actions have bounds. Those that are finite on both sides are mapped to -1 and 1.
        self.low = np.array(description.get("low", ["-inf"] * self.size), float)
        self.high = np.array(description.get("high", ["inf"] * self.size), float)
        self.bounded = np.isfinite(self.low) & np.isfinite(self.high)
        low, high = np.where(self.bounded, self.low, -1), np.where(self.bounded, self.high, 1)
        self.centre, self.radius = (high + low) / 2, np.where(high > low, (high - low) / 2, 1)
        self.centre += description.get("origin", 0)  # only observations have one

    def encode(self, value: Any) -> np.ndarray:
        array = np.asarray(value)
        batch = array.shape[: array.ndim - len(self.shape)]
        if array.shape != batch + self.shape:
            raise ValueError(f"expected shape {self.shape} or a batch of that, and got {array.shape}")
        flat = array.reshape(*batch, self.size)
        if not self.discrete:
            return np.asarray((flat - self.centre) / self.radius, np.float32)
        index = flat - self.starts
        if not ((index >= 0) & (index < self.counts)).all():
            raise ValueError(f"a value is outside its {self.counts.tolist()} choices")
        vectors = np.zeros((*batch, self.width), np.float32)
        np.put_along_axis(vectors, index.astype(int) + self._first_columns, 1, axis=-1)
        return vectors

    def decode(self, vectors: np.ndarray) -> Any:
        if self.discrete:
            groups = np.split(vectors, self._first_columns[1:], axis=-1)
            flat = np.stack([group.argmax(-1) for group in groups], axis=-1) + self.starts
        else:
            flat = (vectors * self.radius + self.centre).clip(self.low, self.high)
            flat = flat if self.dtype.kind == "f" else flat.round()
        return flat.reshape(vectors.shape[:-1] + self.shape).astype(self.dtype)[()]

    def pack(self, name: str, vectors: np.ndarray) -> dict[str, np.ndarray]:
        return {name: self.decode(vectors)}

    def unpack(self, name: str, arrays: dict[str, Any]) -> np.ndarray:
        return self.encode(arrays[name])


class TextCodec(ArrayCodec):
    """A text, as the counts of its hashed words. It takes those counts as well, and decodes to them."""

    def encode(self, value: Any) -> np.ndarray:
        array = np.asarray(value)
        return super().encode(bags_of_words(array) if array.dtype.kind in "UO" else array)


class Layout:
    """Flattens a whole space, nested or not, to rows and back. Methods take any leading batch dimensions."""

    def __init__(self, description: dict[str, Any]) -> None:
        self.description = description
        self.leaves = [_leaf(each, path) for each, path in _arrays(description, ())]
        self.images = [leaf for leaf in self.leaves if isinstance(leaf, ImageCodec)]
        self.vectors = [leaf for leaf in self.leaves if isinstance(leaf, ArrayCodec)]
        self.texts = [leaf for leaf in self.leaves if isinstance(leaf, TextCodec)]
        self._nested = "shape" not in description
        self.width = sum(leaf.width for leaf in self.vectors)
        self._ends = np.cumsum([leaf.width for leaf in self.vectors]).tolist()
        self.continuous: list[int] = []  # columns
        self.choices: list[slice] = []  # the columns of each one-hot group
        for leaf, end in zip(self.vectors, self._ends, strict=True):
            edges = (end - leaf.width + np.cumsum([0, *leaf.counts])).tolist()
            self.choices += map(slice, edges, edges[1:])
            self.continuous += [] if leaf.discrete else range(end - leaf.width, end)
        bounded = [np.resize(leaf.bounded, leaf.width) for leaf in self.vectors]
        self._limits = np.where(np.concatenate([[], *bounded]), 1, np.inf).astype(np.float32)

    @property
    def bounded_and_continuous(self) -> bool:
        return all(leaf.bounded.all() for leaf in self.vectors)

    def names(self, prefix: str) -> list[str]:
        """A name for each array, such as "observations/position" for a part of a Dict."""
        return ["/".join(map(str, (prefix, *leaf.path))) for leaf in self.leaves]

    def within_bounds(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray(vectors.clip(-self._limits, self._limits))

    def split(self, value: Any) -> list[Any]:
        return [reduce(getitem, leaf.path, value) for leaf in self.leaves]

    def join(self, parts: Sequence[Any]) -> Any:
        return _assemble(self.description, iter(parts))

    def texts_of(self, value: Any) -> list[str]:
        return [str(reduce(getitem, leaf.path, value)) for leaf in self.texts]

    def with_texts(self, value: Any, texts: Sequence[Sequence[str]]) -> Any:
        """A decoded batch, with the `texts_of` each observation in place of its counts."""
        strings: dict[object, np.ndarray] = dict(zip(self.texts, np.array(texts, object).T, strict=True))
        return self.join([strings.get(leaf, part) for leaf, part in zip(self.leaves, self.split(value), strict=True)])

    def columns_in(self, other: "Layout") -> np.ndarray:
        """Where each of its columns lies in a layout of the same arrays in another order."""
        ends = dict(zip((leaf.path for leaf in other.vectors), other._ends, strict=True))
        return np.array([ends[leaf.path] - n for leaf in self.vectors for n in range(leaf.width, 0, -1)], int)

    @property
    def centres(self) -> np.ndarray:
        """The value that is 0 in each column."""
        return np.concatenate([[], *(np.resize(leaf.centre, leaf.width) for leaf in self.vectors)])

    def encode(self, value: Any) -> np.ndarray:
        return self.encode_parts(self.split(value))

    def encode_each(self, values: Sequence[Any]) -> np.ndarray:
        return self.encode_parts(list(zip(*map(self.split, values), strict=True)) if self._nested else [values])

    def encode_parts(self, parts: Sequence[Any]) -> np.ndarray:
        return self._combined([leaf.encode(part) for leaf, part in zip(self.leaves, parts, strict=True)])

    def decode(self, vectors: np.ndarray) -> Any:
        return self.join(self.decode_parts(vectors))

    def decode_each(self, vectors: np.ndarray) -> Sequence[Any]:
        parts = self.decode_parts(vectors)
        return [self.join(each) for each in zip(*parts, strict=True)] if self._nested else parts[0]

    def decode_parts(self, rows: np.ndarray) -> list[Any]:
        return [leaf.decode(part) for leaf, part in zip(self.leaves, self._separated(rows), strict=True)]

    def pack(self, prefix: str, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Named arrays to store, in the environment's own units."""
        each = zip(self.leaves, self.names(prefix), self._separated(rows), strict=True)
        return {key: array for leaf, name, part in each for key, array in leaf.pack(name, part).items()}

    def unpack(self, prefix: str, arrays: dict[str, Any]) -> np.ndarray:
        each = zip(self.leaves, self.names(prefix), strict=True)
        return self._combined([leaf.unpack(name, arrays) for leaf, name in each])

    def numbers(self, rows: np.ndarray) -> np.ndarray:
        """All but the images, as vectors."""
        return from_bytes(rows[..., -1], np.float32, self.width) if self.images else rows

    def frames(self, rows: np.ndarray) -> list[np.ndarray]:
        """Those of each image."""
        return np.split(rows, np.cumsum([image.frames for image in self.images]), -1)[:-1] if self.images else []

    def rows(self, numbers: np.ndarray, frames: list[np.ndarray]) -> np.ndarray:
        """The inverse of those two."""
        if not self.images:
            return numbers
        last = as_bytes(numbers.astype(np.float32)) if self.width else np.full(numbers.shape[:-1], b"", object)
        return np.concatenate([*frames, last[..., None]], -1)

    def _combined(self, parts: list[np.ndarray]) -> np.ndarray:
        if not self.images:
            return np.concatenate(parts, -1)
        frames, vectors = ([part for part in parts if (part.dtype == object) == side] for side in (True, False))
        return self.rows(np.concatenate(vectors, -1) if vectors else frames[0][..., :0], frames)

    def _separated(self, rows: np.ndarray) -> list[np.ndarray]:
        numbers, frames, ends = self.numbers(rows), iter(self.frames(rows)), iter(self._ends)
        return [
            next(frames) if isinstance(leaf, ImageCodec) else numbers[..., (end := next(ends)) - leaf.width : end]
            for leaf in self.leaves
        ]


@dataclass(frozen=True)
class Spaces:
    """The layouts of an environment's observations and actions, as a model file records them."""

    observation: Layout
    action: Layout
    stock: dict[str, Any] | None = None  # with preprocessing: the raw frames' shape, and what is done to them
    names: ColumnNames | None = None  # where a suite knows them

    @classmethod
    def of(cls, observation: spaces.Space[Any], action: spaces.Space[Any]) -> Self:
        described = {"observation": _describe(observation, False), "action": _describe(action, True)}
        for name, description in described.items():
            arrays = [each for each, _ in _arrays(description, ())]
            pixels = sum(math.prod(each["shape"]) for each in arrays if "white" in each)
            numbers = sum(sum(each.get("counts", [math.prod(each["shape"])])) for each in arrays) - pixels
            if pixels > MAX_PIXELS:
                raise RatherError(f"The images have {pixels:,} values, and Rather takes {MAX_PIXELS:,}. Shrink them.")
            if not numbers + pixels or numbers > MAX_WIDTH:
                raise RatherError(
                    f"The {name} space has {numbers:,} numbers, and Rather takes 1 to "
                    f"{MAX_WIDTH:,}. If they are an image, make them uint8, or bound them by 0 and 1."
                )
        return cls.from_description(described)

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        layouts = Layout(description["observation"]), Layout(description["action"])
        return cls(*layouts, description.get("stock"), description.get("names"))

    def centred_on(self, observation: Any) -> Self:
        """Measures numbers that are far from 0 from where they are in this observation, before float32 rounds them."""
        description = deepcopy(self.observation.description)
        for (each, _), part in zip(_arrays(description, ()), self.observation.split(observation), strict=True):
            if not {"white", "counts", "text"} & set(each) and not np.can_cast(each["dtype"], np.float32):
                values = np.asarray(part, float).ravel()
                if (far := np.isfinite(values) & (np.abs(values) >= FAR)).any():
                    each["origin"] = np.where(far, values.round(), 0).tolist()
        return replace(self, observation=Layout(description))

    def matching(self, description: dict[str, Any], origin: object) -> Self:
        """The same spaces with the columns and the units that a stored description gave them, or a refusal."""
        ours, screens = self.describe(), [each["screen"] for each in (self.stock, description.get("stock")) if each]
        if screens[1:] not in ([], screens[:1]) or any(
            _essence(ours[side]) != _essence(description[side]) for side in ("observation", "action")
        ):
            raise RatherError(
                f"The environment's screen, observation space or action space is not that of {origin}. "
                "Use the same environment, with the same arguments and screen."
            )
        return replace(self.from_description(description), stock=self.stock, names=self.names)

    def describe(self) -> dict[str, Any]:
        known = {key: value for key, value in {"stock": self.stock, "names": self.names}.items() if value}
        return {"observation": self.observation.description, "action": self.action.description, **known}


def _describe(space: spaces.Space[Any], with_bounds: bool) -> dict[str, Any]:
    match space:
        case spaces.Dict():
            return {"dict": {key: _describe(part, with_bounds) for key, part in space.spaces.items()}}
        case spaces.Tuple():
            return {"tuple": [_describe(part, with_bounds) for part in space.spaces]}
        case spaces.Box() if not with_bounds and (white := white_of(space)):
            details: dict[str, Any] = {"white": white}
        case spaces.Box():
            details = _bounds(space.low, space.high) if with_bounds else {}
        case spaces.Discrete():
            details = {"counts": [int(space.n)], "starts": [int(space.start)]}
        case spaces.MultiDiscrete():
            details = {"counts": space.nvec.ravel().tolist(), "starts": space.start.ravel().tolist()}
        case spaces.MultiBinary():
            details = {"counts": [2] * spaces.flatdim(space), "starts": [0] * spaces.flatdim(space)}
        case _ if not with_bounds and space.dtype is not None and space.dtype.kind == "U":  # Text, or one's own
            return {"shape": [BUCKETS], "dtype": "float32", "text": True}
        case _:
            raise RatherError(
                f"Rather cannot use a {type(space).__name__} space. Wrap the environment so that it uses "
                "Box, Discrete, MultiDiscrete, MultiBinary or, in observations, Text: alone or in a Dict or Tuple."
            )
    return {"shape": list(space.shape or ()), "dtype": str(space.dtype), **details}


def _bounds(low: Any, high: Any) -> dict[str, list[str]]:
    """As text, because JSON has no infinity."""
    ends = np.array([low, high], float).reshape(2, -1)
    unreal = (np.abs(ends) >= NO_BOUND) & (ends[0] <= 0) & (ends[1] >= 0)
    low, high = np.where(unreal, np.copysign(np.inf, ends), ends).tolist()
    return {"low": list(map(str, low)), "high": list(map(str, high))}


def _essence(description: dict[str, Any]) -> dict[Path, dict[str, Any]]:
    """What makes two spaces the same, which neither the order of a Dict's keys nor an origin changes."""
    return {
        path: each | {"origin": None} | (_bounds(each["low"], each["high"]) if "low" in each else {})
        for each, path in _arrays(description, ())
    }


def _leaf(description: dict[str, Any], path: Path) -> ArrayCodec | ImageCodec:
    codec = ImageCodec if "white" in description else TextCodec if "text" in description else ArrayCodec
    return codec(description, path)


def _arrays(description: dict[str, Any], path: Path) -> Iterator[tuple[dict[str, Any], Path]]:
    if "shape" in description:
        yield description, path
    for key, part in [*description.get("dict", {}).items(), *enumerate(description.get("tuple", []))]:
        yield from _arrays(part, (*path, key))


def _assemble(description: dict[str, Any], parts: Iterator[Any]) -> Any:
    if "dict" in description:
        return {key: _assemble(part, parts) for key, part in description["dict"].items()}
    if "tuple" in description:
        return tuple(_assemble(part, parts) for part in description["tuple"])
    return next(parts)
