"""What a comparison's config.json holds."""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from rather.errors import RatherError
from rather.feedback.simulated import HUMAN
from rather.loop.settings import QuerySettings

LABELS_EACH = 50  # for each contestant, unless a total is given
# What must be the same for two sittings' answers to be pooled, and what it means if it is not.
FIXED = {
    "contestants": "other contestants",
    "setting": "another environment or other prompts",
    "teacher": "another teacher",
    "digests": "contestants, a judge or prompts that have changed since",
    "seed": "another --seed",
    "seconds": "another --seconds",
}


class Turn(NamedTuple):
    """A contestant's part in a match."""

    start: int  # draws the episode's start or the prompt
    seed: int  # for the contestant's own randomness
    number: int = 0  # of its matches before this


class ComparisonSettings(QuerySettings):
    """Who is compared with whom, where, and by which teacher."""

    contestants: tuple[str, ...]
    digests: tuple[str, ...] = Field(description="of whatever may change under the same name")
    setting: str = Field(description="the environment, or the prompts")
    teacher: str = HUMAN
    seed: int = Field(0, ge=0)
    labels: int = Field(ge=1, le=1_000_000, description="answers at most")
    stop_early: bool = Field(True, description="as soon as every pair is clear")
    seconds: float = Field(10, gt=0, le=600, description="of an episode that a film shows at most")
    films: int = Field(3, ge=0, le=100, description="matches that the report shows as films")
    overlap: float = Field(0, ge=0, le=1)  # a second rater says less than a new start does
    lease_seconds: float = Field(300, gt=0)

    @property
    def asks_people(self) -> bool:
        return self.teacher == HUMAN

    def check_continues(self, earlier: Self, folder: object) -> None:
        for name, difference in FIXED.items():
            if getattr(self, name) != getattr(earlier, name):
                raise RatherError(f"{folder} holds a comparison with {difference}. Choose another --out.")

    def turn(self, match: int, contestant: str, number: int = 0) -> Turn:
        """Matches are counted from 0."""
        start, *own = np.random.default_rng([self.seed, match]).integers(2**31, size=1 + len(self.contestants)).tolist()
        return Turn(start, own[self.contestants.index(contestant)], number)
