"""A query strategy of your own: entropy sampling, which asks where the ensemble as a whole is least sure.

python examples/own_selector.py
rather teach Pendulum-v1 --selector examples.own_selector:entropy_sampling
rather study studies/own-selector.toml
"""

import numpy as np
from scipy.special import entr, softmax

import rather

GROUPS = 20  # weighed up for each query, as many as the default strategy draws


def entropy(scores):
    """Of the ensemble's belief about which item is best: [members, groups, k] to [groups]."""
    chances = softmax(scores, axis=-1).mean(axis=0)  # Bradley-Terry, where k is 2
    return entr(chances).sum(axis=-1)


def entropy_sampling(scores, k, rng):
    """The k candidates to ask about, given each member's score for each: [members, candidates].

    Query by committee, the default, passes over a pair that every member calls a toss-up. This seeks it out.
    """
    candidates = scores.shape[1]
    groups = np.array([rng.choice(candidates, k, replace=False) for _ in range(GROUPS)])
    return groups[entropy(scores[:, groups]).argmax()]


if __name__ == "__main__":
    run = rather.teach("Pendulum-v1", selector=entropy_sampling, teacher="oracle", labels=30, steps=20_000, quiet=True)
    print(f"Mean return: {run.evaluate(10).mean_return:.0f}")
