"""Comparisons that nobody need make: skilled play is better than an untrained agent's (Ibarz et al. 2018)."""

from collections.abc import Callable, Sequence

import numpy as np

from rather.control.data.episodes import Episode, sample_windows
from rather.control.data.segments import Segment
from rather.feedback.answers import Choice
from rather.feedback.records import Item, Label, Query
from rather.feedback.store import Store
from rather.loop.fitting import ASSUMED
from rather.runs.checkpoints import State

FIRST_ID = 2**40  # beyond any query's


class AssumedLabels:
    """If they `fade`, they give way to real answers, which can then take the agent past what it was shown."""

    def __init__(self, store: Store, to_item: Callable[[Segment], Item], fade: bool) -> None:
        self._store, self._to_item, self._fade = store, to_item, fade
        self.labels: list[Label] = []

    def beside(self, answers: Sequence[Label]) -> Sequence[Label]:
        preferences = sum(any(each.verdicts().values()) for each in answers)
        return self.labels[self._fade * preferences :]

    def draw(
        self,
        skilled: Sequence[Episode],
        untrained: Sequence[Episode],
        count: int,
        length: int,
        rng: np.random.Generator,
    ) -> None:
        sides = [sample_windows(episodes, count, length, 0, rng) for episodes in (skilled, untrained)]
        better, worse = ([self._to_item(window.segment) for window in side] for side in sides)
        self._store.add_items(better + worse)
        self.load_state_dict({"pairs": [(first.id, second.id) for first, second in zip(better, worse, strict=True)]})

    def state_dict(self) -> State:
        return {"pairs": [label.query.items for label in self.labels]}

    def load_state_dict(self, state: State) -> None:
        queries = (
            Query(id, "choice", tuple(pair), 0, False, False) for id, pair in enumerate(state["pairs"], FIRST_ID)
        )
        self.labels = [Label(query, ASSUMED, Choice(best=0), (0, 1), None, 0, query.id, "") for query in queries]


def as_episode(demo: Segment) -> Episode:
    return Episode(0, 0, list(demo.observations), list(demo.actions), over=True, terminated=demo.terminated)
