"""Comparisons that nobody need make: skilled play is better than an untrained agent's (Ibarz et al. 2018)."""

from collections.abc import Callable, Sequence

from rather.control.data.episodes import Episode, Window
from rather.control.data.segments import Segment
from rather.feedback.answers import Choice
from rather.feedback.records import ASSUMED, Item, Label, Query
from rather.feedback.store import Store
from rather.runs.checkpoints import State

FIRST_ID = 2**40  # beyond any query's


class AssumedLabels:
    """If they `fade`, each real preference retires one, so that answers can take the agent past what it was shown."""

    def __init__(self, store: Store, to_item: Callable[[Segment], Item], fade: bool) -> None:
        self._store, self._to_item, self._fade = store, to_item, fade
        self.labels: list[Label] = []

    def beside(self, answers: Sequence[Label]) -> Sequence[Label]:
        return self.labels[self._fade * sum(any(each.verdicts().values()) for each in answers) :]

    def draw(self, better: Sequence[Window], worse: Sequence[Window]) -> None:
        pairs = [[self._to_item(each.segment) for each in pair] for pair in zip(better, worse, strict=True)]
        self._store.add_items([item for pair in pairs for item in pair])
        self.load_state_dict({"pairs": [[item.id for item in pair] for pair in pairs]})

    def state_dict(self) -> State:
        return {"pairs": [label.query.items for label in self.labels]}

    def load_state_dict(self, state: State) -> None:
        """Pairs of items, the better first."""
        queries = (
            Query(id, "choice", tuple(pair), 0, False, False) for id, pair in enumerate(state["pairs"], FIRST_ID)
        )
        self.labels = [Label(query, ASSUMED, Choice(best=0), (0, 1), None, 0, query.id, "") for query in queries]


def as_episode(demo: Segment) -> Episode:
    return Episode(0, 0, list(demo.observations), list(demo.actions), over=True, terminated=demo.terminated)
