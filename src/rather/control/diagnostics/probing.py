"""A reward model's inputs as a person would list them, and rated steps in which they can be altered."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, islice
from typing import Literal

import numpy as np

from rather.control.data.segments import Segment
from rather.control.envs.spaces import ArrayCodec, Layout, Path, TextCodec
from rather.control.rewards.base import StepReward

STEPS = 512  # that stand for all the rated ones


@dataclass(frozen=True)
class Input:
    """One number, one discrete choice, one text, or all the images. An observed one has a value before and after."""

    name: str
    kind: Literal["number", "choice", "text", "image"]
    columns: range  # in a probe's table
    after: range = range(0)
    values: Sequence[str] = ()  # of a choice
    centre: float = 0  # a number in the environment's own units is this, plus its column times the radius
    radius: float = 1


class Probe:
    """Steps spread over the segments, as a table. A row is [before, after, action, the step whose images it has].

    Numbers change as they do over the whole segment. Jitter cancels in a clip's score, but would swamp one step's.
    """

    def __init__(self, model: StepReward, segments: Sequence[Segment], rng: np.random.Generator) -> None:
        self._model, layout, spaces = model, model.spaces.observation, model.spaces
        steps = [each.single_step(int(rng.integers(each.steps))) for each in islice(cycle(segments), STEPS)]
        seen = np.stack([each.observations for each in steps])
        self._frames, actions = layout.frames(seen), np.concatenate([each.actions for each in steps])
        numbers = layout.numbers(seen).reshape(STEPS, 2 * layout.width)
        self.table = np.hstack([numbers, actions, np.arange(STEPS)[:, None]], dtype=np.float32)
        ends = layout.numbers(np.stack([each.observations[[0, -1]] for each in segments]))
        self.drifts = (ends[:, 1] - ends[:, 0]) / [[each.steps] for each in segments]  # of each segment, in a step
        moving = np.array(layout.continuous, int)
        self.table[:, layout.width + moving] = self.table[:, moving] + np.resize(
            self.drifts[:, moving], (STEPS, len(moving))
        )
        self.inputs = _inputs(layout, spaces.action, *map(tuple, spaces.names or ((), ())))

    def rewards(self, rows: np.ndarray) -> np.ndarray:
        """From [..., columns] to each member's normalised reward: [members, ...]."""
        model, layout, flat = self._model, self._model.spaces.observation, rows.reshape(-1, rows.shape[-1])
        before, after, actions, shown = np.split(flat, [layout.width, 2 * layout.width, -1], axis=1)
        frames = [each[shown[:, 0].astype(int)] for each in self._frames]
        before, after = (layout.rows(part, [each[:, n] for each in frames]) for n, part in enumerate((before, after)))
        return model.normalised(model.outputs(before, actions, after, np.zeros(len(flat), bool))).reshape(
            -1, *rows.shape[:-1]
        )


@lru_cache(maxsize=1)
def _inputs(observation: Layout, action: Layout, seen: Sequence[str], done: Sequence[str]) -> list[Input]:
    width, last = observation.width, 2 * observation.width + action.width
    images = ", ".join(_name("image", leaf.path) for leaf in observation.images)
    return [
        *_of_layout(observation, "observation", seen, first=0, twin=width),
        *_of_layout(action, "action", done, first=2 * width, twin=0),
        *([Input(images, "image", range(last, last + 1))] if images else []),
    ]


def _of_layout(layout: Layout, side: str, names: Sequence[str], first: int, twin: int) -> list[Input]:
    """Its columns begin at `first`, and those for after a step lie `twin` further on."""
    found, start = [], first
    for leaf in layout.vectors:
        text = isinstance(leaf, TextCodec)
        for n, width in enumerate([leaf.width] if text else leaf.counts if leaf.discrete else [1] * leaf.size):
            columns, known = range(start, start + width), names[start - first : start - first + width]
            places = columns, range(start + twin, start + twin + width * bool(twin))
            name, start = _name(side, leaf.path) + ("" if text else _index(leaf, n)), columns.stop
            if text:
                found.append(Input(name, "text", *places))
            elif leaf.discrete:
                found.append(Input(name, "choice", *places, known or [str(leaf.starts[n] + k) for k in range(width)]))
            else:
                found.append(Input(known[0] if known else name, "number", *places, (), leaf.centre[n], leaf.radius[n]))
    return found


def _name(side: str, path: Path) -> str:
    """As code would reach it: observation.arm[1]."""
    return side + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)


def _index(leaf: ArrayCodec, n: int) -> str:
    return f"[{', '.join(map(str, np.unravel_index(n, leaf.shape)))}]" if leaf.size > 1 else ""
