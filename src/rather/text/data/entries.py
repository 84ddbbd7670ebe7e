"""What every layout is read into."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from rather.feedback.records import Item
from rather.text.prompts import Prompt, Unusable

MAX_REPLIES = 64


@dataclass(frozen=True)
class Entry:
    """A prompt, and whatever came with it."""

    prompt: Prompt
    replies: list[str] = field(default_factory=list)
    ranks: list[int] = field(default_factory=list)  # 0 is best, and equal ranks tie
    votes: list[list[int]] = field(default_factory=list)  # each rater's ranks, if there were several
    answers: list[str] | None = None  # the right ones, of which an unanswerable question has none
    best_only: bool = False  # the raters chose the best, and said nothing of the order of the others
    label: bool | None = None  # a thumb up or down, for a lone reply

    def __post_init__(self) -> None:
        if not any(turn["content"] for turn in self.prompt):
            raise Unusable("there is no prompt")
        if not all(self.replies):
            raise Unusable("a reply is empty")
        if len(self.replies) > MAX_REPLIES:
            raise Unusable(f"there are over {MAX_REPLIES} replies")
        if self.ranks and len(set(self.replies)) < 2:
            raise Unusable("the replies are the same")
        if self.ranks and any(len(ranks) != len(self.replies) for ranks in (self.ranks, *self.votes)):
            raise Unusable("there is not one rank for each reply")

    @classmethod
    def voted(
        cls, prompt: Prompt, replies: list[str], votes: Sequence[Sequence[float]], best_only: bool = False
    ) -> Self:
        """Ranked as most raters have it. If they split evenly, by their mean."""
        dense = list(map(dense_ranks, votes))
        if not dense:
            raise Unusable("nobody chose between the replies")
        counts = Counter(map(tuple, dense))
        commonest = [ranks for ranks, count in counts.items() if count == max(counts.values())]
        ranks = dense_ranks(list(map(sum, zip(*commonest, strict=False))))
        return cls(prompt, replies, ranks, dense if len(dense) > 1 else [], best_only=best_only and len(replies) > 2)

    def pairs(self) -> Iterator[tuple[int, int]]:
        """Each better reply with each worse one."""
        return ((i, j) for i, first in enumerate(self.ranks) for j, second in enumerate(self.ranks) if first < second)

    def row(self) -> dict[str, Any]:
        optional = ("answers", "label")  # for which [] and False say something
        return {name: value for name, value in vars(self).items() if value or (name in optional and value is not None)}

    def trl_rows(self) -> Iterator[dict[str, Any]]:
        for pair in self.pairs():
            chosen, rejected = ([{"role": "assistant", "content": self.replies[index]}] for index in pair)
            yield {"prompt": self.prompt, "chosen": chosen, "rejected": rejected}

    def items(self) -> list[Item]:
        """For the store and the page."""
        views = [{"prompt": self.prompt, "text": reply} for reply in self.replies]
        datas = [json.dumps(view).encode() for view in views]
        return [
            Item(f"text-{hashlib.sha256(data).hexdigest()[:20]}", data, view)
            for data, view in zip(datas, views, strict=True)
        ]


def dense_ranks(places: Sequence[float]) -> list[int]:
    levels = sorted(set(places))
    return list(map(levels.index, places))
