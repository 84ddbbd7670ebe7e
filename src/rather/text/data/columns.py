"""Which column is which: as the user names them, or by their usual names."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import model_validator

from rather.errors import RatherError
from rather.settings import Settings

# Of each group the first that is present counts, and the groups are joined in this order.
PROMPTS = (
    ("system",),
    ("history",),
    ("context",),
    ("prompt", "instruction", "question", "query", "conversations", "messages"),
    ("input",),
)
CHOSEN = ("chosen", "preferred_output", "chosen_response")
REJECTED = ("rejected", "non_preferred_output", "rejected_response")
WINNERS = ("winner", "preference", "preferred", "choice", "selected", "vote", "label")
RATER = re.compile(r"(annotator|rater|vote|label)[ _-]?\d+")  # a column of one rater's votes
RATER_IDS = ("rater", "annotator")
REPLY = re.compile(
    r"(response|reply|answer|completion|output|text)[ _-]?(\d|[a-f]|left|right)|left|right|completion|response"
)


class Columns(Settings):
    """Several prompt columns are joined, and each winner column is a rater."""

    prompt: tuple[str, ...] = ()
    chosen: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    reply: tuple[str, ...] = ()
    winner: tuple[str, ...] = ()
    answer: tuple[str, ...] = ()
    first: tuple[int, ...] = ()  # the numbers by which a winner column means the first reply
    second: tuple[int, ...] = ()  # and the second, unless the replies are simply counted from the first

    @model_validator(mode="after")
    def _check(self) -> Self:
        counted = self.first in ((), (0,), (1,))
        if not (self.first and not set(self.first) & set(self.second) if self.second else counted):
            raise ValueError("In --columns, give first=0, first=1, or other numbers for each of first and second.")
        return self

    @classmethod
    def named(cls, given: str | Mapping[str, Any] | None) -> Self:
        """From "prompt=q,reply=a,reply=b,winner=w", or a mapping from those roles to a name or to several."""
        pairs = (
            [each.partition("=")[::2] for each in given.split(",")] if isinstance(given, str) else (given or {}).items()
        )
        roles: dict[str, list[str]] = {}
        for role, names in pairs:
            for name in names if isinstance(names, list | tuple) else [names]:
                if name == "":
                    raise RatherError('Write --columns like "prompt=question,chosen=good,rejected=bad".')
                roles.setdefault(role.strip(), []).append(str(name).strip().lower())
        return cls.parse(roles)

    @property
    def names(self) -> set[str]:
        return {*self.prompt, *self.chosen, *self.rejected, *self.reply, *self.winner, *self.answer}

    def among(self, present: Iterable[str]) -> Self:
        """With the usual names for the roles that the user left open."""
        names = list(present)

        def first_of(known: Iterable[str]) -> list[str]:
            return [name for name in known if name in names][:1]

        usual: dict[str, list[str]] = {
            "prompt": [name for group in PROMPTS for name in first_of(group)],
            "chosen": [] if self.reply else first_of(CHOSEN),
            "rejected": [] if self.reply else first_of(REJECTED),
            "reply": sorted(filter(REPLY.fullmatch, names)),
            "winner": list(filter(RATER.fullmatch, names)) or first_of(WINNERS),
            "answer": [name for name in ("answers", "answer", "aliases") if name in names],
        }
        return self.model_copy(update={role: getattr(self, role) or tuple(found) for role, found in usual.items()})

    def is_header(self, words: set[str]) -> bool:
        return bool(words & self.names if self.names else words & {*PROMPTS[2], *PROMPTS[3], "input", *CHOSEN})
