"""The records that the store keeps."""

import unicodedata
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from rather.feedback.answers import Answer

OWNER = "owner"
IMPORTED = "imported "  # begins the key of an imported answer, and of none from the page
MODEL = "model:"  # begins the name of a rater that is a language model
ASSUMED = ""  # in place of a rater, for a label that nobody gave


def is_model(rater: str) -> bool:
    return rater.startswith(MODEL)


def folded(name: str) -> str:
    """What is the same in all spellings of a rater's name: Unicode's caseless matching."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", name).casefold())


def fingerprint(ids: Iterable[int]) -> int:
    """Of a set of labels. It is the same again once an exclusion or a change has been undone."""
    return zlib.crc32(str(sorted(ids)).encode())


@dataclass(frozen=True)
class Item:
    """A thing to judge. `data` is what a model trains on, and `view` what the page needs to show it."""

    id: str
    data: bytes = field(repr=False)
    view: dict[str, Any]


@dataclass(frozen=True)
class Query:
    """One question about some items."""

    id: int
    kind: str
    items: tuple[str, ...]
    step: int  # of training, when it was asked
    gold: bool  # the owner's answer is the right one, and every rater is asked
    suspect: bool  # asked because the agent seemed to exploit the reward model
    origins: tuple[str, ...] = ()  # where each item came from, such as "policy@12000"


@dataclass(frozen=True)
class Label:
    """A rater's present answer to a query, in the query's own order of items."""

    query: Query
    rater: str
    answer: Answer
    shown: tuple[int, ...]  # the item at each position on the screen
    seconds: float | None
    time: float
    id: int  # of its record, which a change replaces and an undo brings back
    key: str  # that it was sent with

    @property
    def imported(self) -> bool:
        return self.key.startswith(IMPORTED)

    def verdicts(self) -> dict[tuple[int, ...], float]:
        return self.answer.verdicts(len(self.query.items))


@dataclass(frozen=True)
class Rater:
    """Someone, or something, that answers."""

    name: str
    answered: int
    invited: bool  # holds a link that works
    excluded: bool
