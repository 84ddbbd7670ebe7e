"""How training and answers keep pace with each other, with a budget of labels or with none."""

import math
import sys
from dataclasses import dataclass
from typing import TypeAlias

from pydantic import Field

from rather.settings import Settings

STEPS_A_LABEL = 2000
FIRST_WORTH, LEAST_WORTH = 30, 10  # labels' worth of steps that a run gets at the least, and that an extension gets
CHECKED_ONE_IN = 5  # of the labels, at most, are held back to check the trained agent
FINAL_ROUND, LARGE_FINAL_ROUND = 2, 6  # of those, between fits: as a rule, and in a budget of many labels
FIRST_LABELS = 6  # about the untrained agent, at the least, since a reward from fewer can set it off the wrong way
ONE_BY_ONE = 40  # labels, up to which a loop with no learner fits after each
FINAL_CHECKS, CLOSING_STEPS = 6, 6  # of a steady schedule
THIN = 20  # labels, at which each has released half of the steps that it would in a long run with no budget
GROWTH = 12  # with no budget, or many labels, a round adds one part in this many


class ScheduleSettings(Settings):
    """`[schedule]`: when in a run the labels are asked for."""

    warm_up: int = Field(3200, ge=1, description="steps before the first query, up to a quarter of all")
    first_share: float = Field(0.2, ge=0, le=1, description="of a budget of labels, asked before any training")
    span: float = Field(0.7, gt=0, le=1, description="of the steps, over which the rest are asked")
    slowdown: float = Field(3.0, ge=1, description="with a budget, the first rate of asking over the last")
    half_rate: int = Field(0, ge=0, description="in place of that, the steps after which the rate has halved")
    rounds: int = Field(12, ge=1, description="batches in which a simulated teacher gives the rest of a budget")
    many: int = Field(0, ge=0, description="in a budget above this, a batch adds a twelfth at least; 0 is never")
    checks: int = Field(12, ge=0, le=1000, description="answers about the trained agent, at most; 0 checks nothing")
    cap: int = Field(400, ge=10, le=1_000_000, description="answers from a simulated teacher with no budget, at most")


@dataclass(frozen=True)
class Budget:
    """Labels at a rate proportional to c / (T + c) after T steps (Christiano et al. 2017).

    It covers the way from `start_labels` and `start_steps`, which are above 0 when a run is extended.
    """

    settings: ScheduleSettings
    start_labels: int
    labels: int
    start_steps: int
    steps: int
    checks: int = 0  # answers that may be held back until training has ended

    @property
    def final_labels(self) -> int:
        """How many are held back."""
        return min(self.checks, (self.labels - self.start_labels) // CHECKED_ONE_IN)

    @property
    def first_labels(self) -> int:
        """How many labels there must be before training starts."""
        asked = math.ceil(self.settings.first_share * (self._taught - self.start_labels))
        return max(self.start_labels + asked, min(FIRST_LABELS, self._taught // 2) if asked else 0)

    def round_size(self, labels: int) -> int:
        large = 0 < self.settings.many < self.labels
        if labels >= self._taught and self.final_labels:
            return LARGE_FINAL_ROUND if large else FINAL_ROUND
        least = labels // GROWTH if large else 0
        return max(1, least, math.ceil((self._taught - self.first_labels) / self.settings.rounds))

    def next_round(self, labels: int) -> int:
        """How many labels there should be after the next batch."""
        if labels < self.first_labels:
            return self.first_labels
        return min(labels + self.round_size(labels), self._taught if labels < self._taught else self.labels)

    def steps_allowed(self, labels: int) -> int:
        """How far training may go with this many labels: up to where the next one falls due."""
        if labels >= self._taught:
            return self.steps
        if labels < self.first_labels:
            return self.start_steps
        share = (labels + 1 - self.first_labels) / (self._taught - self.first_labels)
        span, half_rate = self.settings.span * (self.steps - self.start_steps), self.settings.half_rate
        slowdown = 1 + span / half_rate if half_rate else self.settings.slowdown
        elapsed: float = (slowdown**share - 1) / (slowdown - 1) if slowdown > 1 else share
        return self.start_steps + round(elapsed * span)

    def end(self, labels: int) -> int:
        """Where training ends if no more answers come."""
        return self.steps

    @property
    def _taught(self) -> int:
        return self.labels - self.final_labels


@dataclass(frozen=True)
class OpenEnded:
    """Each label releases some steps, whatever may follow. The rest of its share comes after the last answer.

    Early labels release fewer, since long training on a thin reward only finds its flaws.
    """

    settings: ScheduleSettings
    start_labels: int
    start_steps: int
    fresh: bool  # it starts a run
    steps: int | None = None  # if the user has fixed them
    checks: int = 0
    caught_up: bool = False  # the agent had been trained on every answer at the start

    labels = None
    final_labels = 0

    @property
    def first_labels(self) -> int:
        return max(self.start_labels, FIRST_LABELS)

    def round_size(self, labels: int) -> int:
        return max(2, labels // GROWTH)

    def next_round(self, labels: int) -> int:
        return self.first_labels if labels < self.first_labels else labels + self.round_size(labels)

    def steps_allowed(self, labels: int) -> int:
        if labels < self.first_labels:
            return self.start_steps
        released = STEPS_A_LABEL * (_ripened(labels) - _ripened(self.start_labels))
        if self.steps is not None:  # a short run still gets about as many answers as the shortest that is open
            stretch = self.steps - self.start_steps
            released = min(stretch, released * min(1, stretch / (STEPS_A_LABEL * _ripened(FIRST_WORTH))))
        return self.start_steps + math.ceil(self.settings.span * released)

    def end(self, labels: int) -> int:
        if self.steps is not None:
            return self.steps
        if self.caught_up and labels == self.start_labels:
            return self.start_steps
        worth = max(labels - self.start_labels, FIRST_WORTH if self.fresh else LEAST_WORTH)
        return max(self.steps_allowed(labels), (0 if self.fresh else self.start_steps) + STEPS_A_LABEL * worth)

    def is_spent(self, labels: int) -> bool:
        """Whether a simulated teacher must stop."""
        capped = self.closed_at(self.next_round(labels)).labels > self.settings.cap
        return capped or self.is_released(labels)

    def is_released(self, labels: int) -> bool:
        """Whether more answers would release no more steps."""
        return labels >= self.first_labels and self.steps_allowed(labels + 1) == self.steps_allowed(labels)

    def closed_at(self, labels: int) -> Budget:
        """The rest of the run, once teaching has ended: its last steps, and its checks."""
        checks = min(self.checks, labels // GROWTH)  # one more round
        return Budget(self.settings, 0, labels + checks, self.start_steps, self.end(labels), checks)


@dataclass(frozen=True)
class Unpaced:
    """For a loop with no learner to keep pace with. It fits after every answer, until there are many."""

    labels: int | None

    first_labels, final_labels, start_steps = 1, 0, 0

    def round_size(self, labels: int) -> int:
        return 1 + labels // ONE_BY_ONE

    def next_round(self, labels: int) -> int:
        return min(labels + self.round_size(labels), self.labels or sys.maxsize)

    def steps_allowed(self, labels: int) -> int:
        return 0

    def end(self, labels: int) -> int:
        return 0


@dataclass(frozen=True)
class Steady:
    """For a learner whose steps take seconds. Each label releases the same share of one, with a budget or without."""

    labels: int | None
    steps_a_label: float
    checks: bool  # whether a few of a budget are held back for the trained learner

    start_steps = 0

    @property
    def first_labels(self) -> int:
        return min(FIRST_LABELS, self._taught)

    @property
    def final_labels(self) -> int:
        return self.checks * min(FINAL_CHECKS, (self.labels or 0) // (2 * CHECKED_ONE_IN))

    def round_size(self, labels: int) -> int:
        return 1

    def next_round(self, labels: int) -> int:
        return min(max(labels + 1, self.first_labels), self.labels or sys.maxsize)

    def steps_allowed(self, labels: int) -> int:
        return self.end(labels) if labels >= self._taught else self._released(labels)

    def end(self, labels: int) -> int:
        return self._released(min(labels, self._taught)) + CLOSING_STEPS

    def _released(self, labels: int) -> int:
        return math.floor(self.steps_a_label * max(0, labels - self.first_labels))

    @property
    def _taught(self) -> int:
        return self.labels - self.final_labels if self.labels else sys.maxsize


Schedule: TypeAlias = Budget | OpenEnded | Unpaced | Steady


def _ripened(labels: int) -> float:
    return labels * labels / (labels + THIN)
