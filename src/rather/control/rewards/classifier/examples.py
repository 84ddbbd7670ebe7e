"""Steps with a class each: from the game's own rewards, or from people's marks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple, Self

import numpy as np

from rather.control.data.rollout import Rollout
from rather.control.data.segments import SegmentCache
from rather.control.policies.policy import Policy
from rather.control.rewards.classifier.ensemble import CLASSES
from rather.feedback.answers.marks import Marks
from rather.feedback.records import Label

TICKS = 64  # played at a time
# A good player alone would never show a bad step, nor the places that a new agent starts from.
SKILLS = (1, 1, 0.3, 1, 1, 0)


class Examples(NamedTuple):
    """Steps, each with its class."""

    before: np.ndarray
    actions: np.ndarray
    after: np.ndarray
    classes: np.ndarray  # places in CLASSES

    def pick(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in self))

    def fingerprints(self) -> list[int]:
        return [hash(tuple(np.concatenate(step))) for step in zip(*self[:3], strict=True)]

    def by_class(self) -> list[np.ndarray]:
        """The rows of each class that there is."""
        return [np.flatnonzero(self.classes == each) for each in np.unique(self.classes)]


def played(rollout: Rollout, policy: Policy, steps: int) -> Iterator[Examples]:
    """Fresh steps, each classed by the sign of its reward."""
    goal, (*layers, last), skills = rollout.buffer.steps + steps, policy.layers, cycle(SKILLS)
    while rollout.buffer.steps < goal:
        skill = next(skills)
        taken, rewards = rollout.collect(replace(policy, layers=[*layers, (skill * last[0], skill * last[1])]), TICKS)
        columns = taken.observations, taken.actions, taken.next_observations, np.sign(rewards).astype(int) + 1
        yield Examples(*map(np.concatenate, columns))


def marked(labels: Sequence[Label], segments: SegmentCache) -> Iterator[Examples]:
    for label in labels:
        if isinstance(label.answer, Marks):
            clip = segments[label.query.items[0]]
            yield Examples(clip.observations[:-1], clip.actions, clip.observations[1:], np.add(label.answer.marks, 1))


def sampled(stream: Iterable[Examples], limit: int, rng: np.random.Generator) -> Examples | None:
    """A uniform sample of at most `limit` of each class, in bounded memory."""
    kept: list[Examples] = []
    keys = np.zeros(0)
    for part in stream:
        both = Examples(*map(np.concatenate, zip(*kept, part, strict=True)))
        keys = np.append(keys, rng.random(len(part.classes)))
        rows = np.concatenate([each[keys[each].argsort()[:limit]] for each in both.by_class()])
        kept, keys = [both.pick(rows)], keys[rows]
    return kept[0] if kept else None


def confusion(classes: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """Counts by [true class, called class]."""
    count = len(CLASSES)
    return np.bincount(count * classes + rewards.astype(int) + 1, minlength=count**2).reshape(count, count)
