"""Chooses which replies to put to a person: those whose order the reward model is least sure of."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import entr, softmax

from rather.text.data.entries import Entry
from rather.text.models import chunks
from rather.text.policy import LanguagePolicy
from rather.text.reward_model import Reward, checked_scores

CANDIDATES = 3  # groups of replies, of which one is asked about
POOL = 96  # rows of a file that are scored at a time
PATIENCE = 10  # rounds of sampling that may give nothing new


class Chooser:
    """Active learning by uncertainty sampling. It never gives a group twice: `asked` holds the ids of those it has."""

    def __init__(self, k: int, reward: Reward | None, asked: set[frozenset[str]]) -> None:
        self._k, self._reward, self._asked = k, reward, asked

    def from_file(self, entries: Sequence[Entry]) -> Iterator[Entry]:
        for pool in chunks(entries, POOL):
            yield from filter(self._claim, self._doubtful_first(pool))

    def from_policy(
        self, entries: Sequence[Entry], policy: LanguagePolicy, rng: np.random.Generator
    ) -> Iterator[Entry]:
        """Without end, unless the policy runs out of things to say."""
        order, failures = cycle(rng.permutation(len(entries))), 0
        while failures < PATIENCE:
            prompts = [entries[n].prompt for n in islice(order, CANDIDATES) for _ in range(self._k)]
            turns = policy.sample(prompts, rng.integers(2**62, size=len(prompts)).tolist())
            groups = [
                Entry(part[0].prompt, [turn.text for turn in part if turn.text]) for part in chunks(turns, self._k)
            ]
            chosen = list(islice(filter(self._claim, self._doubtful_first(groups)), 1 if self._reward else None))
            failures = 0 if chosen else failures + 1
            yield from chosen

    def _claim(self, group: Entry) -> bool:
        ids, before = frozenset(item.id for item in group.items()), len(self._asked)
        self._asked.add(ids)
        return len(self._asked) > before

    def _doubtful_first(self, entries: Sequence[Entry]) -> list[Entry]:
        found = [self._closest(entry) for entry in entries if len(set(entry.replies)) > 1]
        return [group for _, group in sorted(found, key=lambda each: -each[0])]

    def _closest(self, entry: Entry) -> tuple[float, Entry]:
        """The k of its replies that score most alike, and the entropy of which is best, from 0 to 1."""
        replies = list(dict.fromkeys(entry.replies))
        scores = np.array(
            checked_scores(self._reward, [entry.prompt] * len(replies), replies) if self._reward else [0] * len(replies)
        )
        runs = sliding_window_view(scores.argsort(kind="stable"), min(self._k, len(replies)))
        doubts = entr(softmax(scores[runs], axis=1)).sum(axis=1) / np.log(runs.shape[1])
        return float(doubts.max().round(9)), Entry(entry.prompt, [replies[n] for n in sorted(runs[doubts.argmax()])])
