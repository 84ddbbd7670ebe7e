"""How training and answers keep pace with each other."""

import math
from dataclasses import dataclass

from pydantic import Field

from rather.settings import Settings


class ScheduleSettings(Settings):
    """`[schedule]`: when in a run the labels are asked for."""

    warm_up: int = Field(3200, ge=1, description="steps before the first query, up to a quarter of all")
    first_share: float = Field(0.2, ge=0, le=1, description="of the labels, asked before any training")
    span: float = Field(0.7, gt=0, le=1, description="of the steps, over which the rest are asked")
    slowdown: float = Field(3.0, ge=1, description="the first rate of asking over the last")
    half_rate: int = Field(0, ge=0, description="in place of that, the steps after which the rate has halved")
    rounds: int = Field(12, ge=1, description="batches in which a simulated teacher gives the rest")


@dataclass(frozen=True)
class Schedule:
    """Labels at a rate proportional to c / (T + c) after T steps (Christiano et al. 2017).

    It covers the way from `start_labels` and `start_steps`, which are above 0 when a run is extended.
    """

    settings: ScheduleSettings
    start_labels: int
    labels: int
    start_steps: int
    steps: int

    @property
    def first_labels(self) -> int:
        """How many labels there must be before training starts."""
        return self.start_labels + math.ceil(self.settings.first_share * (self.labels - self.start_labels))

    @property
    def round_size(self) -> int:
        return max(1, math.ceil((self.labels - self.first_labels) / self.settings.rounds))

    def next_round(self, labels: int) -> int:
        """How many labels there should be after the next batch."""
        return self.first_labels if labels < self.first_labels else min(labels + self.round_size, self.labels)

    def steps_allowed(self, labels: int) -> int:
        """How far training may go with this many labels: up to where the next one falls due."""
        if labels >= self.labels:
            return self.steps
        if labels < self.first_labels:
            return self.start_steps
        share = (labels + 1 - self.first_labels) / (self.labels - self.first_labels)
        span, half_rate = self.settings.span * (self.steps - self.start_steps), self.settings.half_rate
        slowdown = 1 + span / half_rate if half_rate else self.settings.slowdown
        elapsed: float = (slowdown**share - 1) / (slowdown - 1) if slowdown > 1 else share
        return self.start_steps + round(elapsed * span)
