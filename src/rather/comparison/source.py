"""Offers what two contestants make of the same start."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rather.comparison.scoreboard import Scoreboard
from rather.comparison.settings import ComparisonSettings, Turn
from rather.feedback.records import Item
from rather.feedback.store import Store
from rather.loop.model_teachers import Rater
from rather.loop.protocols import Offer, shown_at_once
from rather.runs.checkpoints import Composite
from rather.runs.files import write_bytes
from rather.runs.folder import RunFolder


@dataclass(frozen=True)
class Play:
    """An episode or a reply. Nothing in its item may tell whose it is."""

    contestant: str
    item: Item
    rewards: Sequence[float] = ()  # for a simulated rater: of each step, or a judge's one score
    film: bytes | None = None


class Arena(Protocol):
    """Where contestants play."""

    model_rater: Rater | None = None  # that answers in place of the teacher

    @abstractmethod
    def play(self, contestant: str, turn: Turn) -> Play: ...

    def turns(self, contestant: str) -> float:
        """How many matches it has in it."""
        return math.inf


class MatchSource(Composite):
    """Each match is between the pair that has met least, of those that are in doubt. The store is all its state."""

    def __init__(
        self, arena: Arena, scoreboard: Scoreboard, settings: ComparisonSettings, folder: RunFolder, store: Store
    ) -> None:
        super().__init__()
        self._arena, self._scoreboard, self._settings, self._folder = arena, scoreboard, settings, folder
        self._met = Counter(frozenset(store.query(n + 1).origins) for n in range(store.query_count()))
        # A rater could work out the store's own shuffle, so for people this one has no seed.
        self._rng = np.random.default_rng(None if settings.asks_people else [settings.seed, store.query_count()])

    def offers(self, first: int, sizes: Sequence[int]) -> Iterator[Offer[Play]]:
        """One at a time, since the next answer may settle it."""
        pairs, contestants = self._scoreboard.pairs, self._settings.contestants
        played = {name: sum(count for pair, count in self._met.items() if name in pair) for name in contestants}
        wanted = [pair for pair in pairs if not (self._settings.stop_early and pair.clear)] or pairs
        spent = {name for name in contestants if played[name] >= self._arena.turns(name)}
        if not (wanted := [pair for pair in wanted if spent.isdisjoint((pair.first, pair.second))]):
            return
        names = min(([pair.first, pair.second] for pair in wanted), key=lambda each: self._met[frozenset(each)])
        self._met[frozenset(names)] += 1
        self._rng.shuffle(names)
        yield Offer([self._arena.play(name, self._settings.turn(first, name, played[name])) for name in names])

    def origin(self, candidate: Play) -> str:
        return candidate.contestant

    def item(self, candidate: Play) -> Item:
        return candidate.item

    def show(self, candidates: Sequence[Play], then: Callable[[list[Item]], None]) -> Future[None]:
        for play in candidates:
            if play.film:
                write_bytes(self._folder.film(play.item.id), play.film)
        return shown_at_once([play.item for play in candidates], then)
