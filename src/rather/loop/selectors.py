"""Query strategies: which of the candidates to ask about."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rather.errors import check_call
from rather.loop.protocols import Selector


def disagreement(scores: np.ndarray) -> np.ndarray:
    """How far an ensemble's members differ about groups of items: [members, groups, k] to [groups].

    It is the variance of the chance that each item is best, or of a lone item's score.
    """
    if scores.shape[-1] > 1:
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        scores = odds / odds.sum(axis=-1, keepdims=True)
    return np.asarray(scores.var(axis=0).sum(axis=-1))


@dataclass(frozen=True)
class Disagreement:
    """Query by committee: of some random groups, the one on which the members differ most."""

    groups: int

    def __call__(self, scores: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
        groups = np.array([rng.choice(scores.shape[1], k, replace=False) for _ in range(self.groups)])
        return np.asarray(groups[disagreement(scores[:, groups]).argmax()])


# Each is made from the number of groups that it may weigh up.
SELECTORS: dict[str, Callable[[int], Selector]] = {"disagreement": Disagreement, "random": lambda _: Disagreement(1)}


def make_selector(name: str, groups: int, own: Selector | type[Selector] | None) -> Selector:
    """The user's `own`, if there is one. A class is made anew for each run."""
    if own is None:
        return SELECTORS[name](groups)
    if isinstance(own, type):
        check_call("A selector's class", own)
        own = own()
    check_call("The selector", own, "scores", "k", "rng")
    return own
