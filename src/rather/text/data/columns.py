"""Which column is which: as the user names them, or by their usual names."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

from rather.errors import RatherError
from rather.settings import Settings

PROMPTS = ("system", "conversations", "messages", "history", "prompt", "instruction", "question", "query", "input")
CHOSEN = ("chosen", "preferred_output", "preferred", "chosen_response")
REJECTED = ("rejected", "non_preferred_output", "dispreferred", "rejected_response")
REPLY = re.compile(
    r"(response|reply|answer|completion|output|text)[ _-]?(\d|[a-f]|left|right)|left|right|completion|response"
)
WINNER = re.compile(r"(annotator|rater|winner|label|preference|choice|vote|selected)[ _-]?\d*")


class Columns(Settings):
    """Several prompt columns are joined, and each winner column is a rater."""

    prompt: tuple[str, ...] = ()
    chosen: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    reply: tuple[str, ...] = ()
    winner: tuple[str, ...] = ()
    answer: tuple[str, ...] = ()
    first: tuple[int, ...] = ()  # the number by which a winner column means the first reply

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
        usual: dict[str, list[str]] = {
            "prompt": [name for name in PROMPTS if name in names],
            "chosen": [] if self.reply else [name for name in CHOSEN if name in names],
            "rejected": [] if self.reply else [name for name in REJECTED if name in names],
            "reply": sorted(filter(REPLY.fullmatch, names)),
            "winner": list(filter(WINNER.fullmatch, names)),
            "answer": [name for name in ("answers", "answer", "aliases") if name in names],
        }
        return self.model_copy(update={role: getattr(self, role) or tuple(found) for role, found in usual.items()})

    def is_header(self, words: set[str]) -> bool:
        return bool(words & self.names if self.names else words & {*PROMPTS, *CHOSEN, "context"})
