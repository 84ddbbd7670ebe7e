"""Chooses which replies to put to a person: those whose order the reward model is least sure of."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from scipy.special import entr, softmax

from rather.text.data.entries import Entry
from rather.text.scorer import Reward, checked
from rather.text.speaker import Speaker, pieces

CANDIDATES = 3  # groups of replies, of which one is asked about
POOL = 96  # rows of a file that are scored at a time
PATIENCE = 10  # rounds of sampling that may give only equal replies


def from_file(entries: Sequence[Entry], k: int, reward: Reward | None) -> Iterator[Entry]:
    groups = [Entry(entry.prompt, list(dict.fromkeys(entry.replies))[:k]) for entry in entries]
    for pool in pieces([group for group in groups if len(group.replies) > 1], POOL):
        yield from _doubtful_first(pool, reward)


def from_policy(
    entries: Sequence[Entry], k: int, reward: Reward | None, speaker: Speaker, rng: np.random.Generator
) -> Iterator[Entry]:
    """Without end, unless the policy has only one thing to say."""
    order, size, failures = rng.permutation(len(entries)), CANDIDATES if reward else 2, 0
    for start in count(0, size):
        prompts = [entries[order[n % len(order)]].prompt for n in range(start, start + size)]
        turns = speaker.sample(
            [prompt for prompt in prompts for _ in range(k)], rng.integers(2**62, size=size * k).tolist()
        )
        groups = [
            Entry(part[0].prompt, list(dict.fromkeys(turn.text for turn in part if turn.text)))
            for part in pieces(turns, k)
        ]
        groups = [group for group in groups if len(group.replies) > 1]
        failures = 0 if groups else failures + 1
        if failures == PATIENCE:
            return
        yield from _doubtful_first(groups, reward)[: 1 if reward else size]


def _doubtful_first(groups: Sequence[Entry], reward: Reward | None) -> list[Entry]:
    """By the entropy of which reply is best, as a share of the most that it could be."""

    def doubt(group: Entry) -> float:
        scores = checked(reward, [group.prompt] * len(group.replies), group.replies) if reward else [0, 0]
        return float(entr(softmax(scores)).sum() / np.log(len(scores)))

    return sorted(groups, key=doubt, reverse=True)
