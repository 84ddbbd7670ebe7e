"""Which items to ask about."""

import numpy as np


def disagreement(scores: np.ndarray) -> np.ndarray:
    """How far an ensemble's members differ about groups of items: [members, groups, k] to [groups].

    It is the variance of the chance that each item is best, or of a lone item's score.
    """
    if scores.shape[-1] > 1:
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        scores = odds / odds.sum(axis=-1, keepdims=True)
    return np.asarray(scores.var(axis=0).sum(axis=-1))


def most_disputed(scores: np.ndarray, k: int, candidates: int, rng: np.random.Generator, fixed: int = 0) -> np.ndarray:
    """The best of `candidates` random groups of k items, which the members scored as [members, items].

    The first `fixed` items are in every group.
    """
    others = (fixed + rng.choice(scores.shape[1] - fixed, k - fixed, replace=False) for _ in range(candidates))
    groups = np.array([[*range(fixed), *each] for each in others])
    return np.asarray(groups[disagreement(scores[:, groups]).argmax()])
