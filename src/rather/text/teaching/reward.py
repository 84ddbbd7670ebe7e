"""A sparse Bayesian reward on a reply's tokens. It is refitted in a moment, and says what each token is worth."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rather.feedback.answers import Written
from rather.feedback.answers.base import BaseAnswer
from rather.feedback.predictions import Prediction, predictions_of
from rather.feedback.records import Label
from rather.loop.posterior import Evidence, Posterior
from rather.runs.checkpoints import Composite
from rather.text.data.entries import Entry, Reply
from rather.text.teaching.features import Features
from rather.text.teaching.vocabulary import Vocabulary

MEMBERS, SWEEPS, RATER_ERROR = 64, 8, 0.1
SAMPLE = 400  # rated replies, by which features are chosen
ORIGIN = 1, 1  # the chance and size of the weight that says how good a reply must be for a thumb up


class Statement(NamedTuple):
    """That a reply is better than another or, with no other, that it is good."""

    place: int  # of its answer
    first: str
    second: str | None
    verdict: float


class TokenReward(Composite):
    """Each fit starts afresh. `unrated` gives recent replies, so that it knows what it has yet to ask about."""

    _draws: np.ndarray | None
    _posterior: Posterior | None

    def __init__(
        self, vocabulary: Vocabulary, view: Callable[[str], dict[str, Any]], unrated: Callable[[], list[str]]
    ) -> None:
        super().__init__()
        self._vocabulary, self._view, self._unrated = vocabulary, view, unrated
        self.forget()

    @property
    def informed(self) -> bool:
        return self._draws is not None

    def scores(self, candidates: Sequence[Reply]) -> np.ndarray:
        return self.of_texts([reply.text for reply in candidates])

    def of_texts(self, texts: Sequence[str]) -> np.ndarray:
        """[members, texts]"""
        return np.zeros((MEMBERS, len(texts))) if self._draws is None else self._draws @ self._features(texts).T

    def worths(self, count: int, doubt: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Of each token, anywhere and as the first, by some draws that keep this share of the posterior's spread."""
        if self._draws is None:
            return (np.zeros((count, len(self._vocabulary.words))),) * 2
        mean = self._draws.mean(0)
        return self._features.worths(mean + doubt * (rng.choice(self._draws, count) - mean))

    def load(self, labels: Sequence[Label]) -> Sequence[Label]:
        self.forget()
        self._labels = labels
        self._said = [each for place, label in enumerate(labels) for each in self._statements(place, label)]
        if not any(each.verdict for each in self._said):
            return []
        texts = list(dict.fromkeys(text for each in self._said for text in (each.first, each.second) if text))
        self._features = Features(self._vocabulary, [*texts[:: 1 + len(texts) // SAMPLE], *self._unrated()])
        self.shortest = min(map(len, texts))
        rows = dict(zip(texts, self._features(texts), strict=True))
        self._rows = np.array([np.r_[rows[a] - rows.get(b or "", 0), b is None] for _, a, b, _ in self._said])
        self.written = [
            Entry(self._view(label.query.items[0])["prompt"], [label.answer.text], raters=[label.rater])
            for label in labels
            if isinstance(label.answer, Written)
        ]
        self.disliked = {each.first for each in self._said if each.second is None and each.verdict < 0}
        return labels

    def predictions(self) -> list[Prediction]:
        posterior = self._posterior or self._inferred(np.ones(len(self._labels)))
        verdicts = ((each.place, each.verdict) for each in self._said)
        return predictions_of(self._labels, verdicts, posterior.chances_left_out())

    def fit(self, weights: np.ndarray) -> float:
        self._posterior = posterior = self._inferred(weights)
        self._draws = posterior.draws(MEMBERS, len(weights))[:, :-1]
        return posterior.loss()

    def forget(self) -> None:
        self._draws = self._posterior = None
        self.written, self.disliked = list[Entry](), set[str]()  # replies that people wrote, or gave a thumb down
        self.shortest = 0  # the characters of the shortest reply that has been rated

    def _inferred(self, trust: np.ndarray) -> Posterior:
        places = np.array([each.place for each in self._said])
        powers = np.bincount(places)[places] ** -0.5  # those of one answer partly repeat each other
        bounds = np.array([BaseAnswer.bounds(each.verdict) for each in self._said])
        ties = np.array([not each.verdict for each in self._said])
        evidence = Evidence(
            self._rows, bounds, np.where(ties, ties.mean(), (1 - ties.mean()) / 2), trust[places], powers
        )
        chances, sizes = np.c_[[self._features.chances, self._features.sizes], ORIGIN]
        posterior = Posterior(evidence, chances, sizes, RATER_ERROR)
        for _ in range(SWEEPS):
            posterior.refine()
        return posterior

    def _statements(self, place: int, label: Label) -> Iterator[Statement]:
        texts = [self._view(item)["text"] for item in label.query.items]
        if isinstance(label.answer, Written):
            yield from (Statement(place, label.answer.text, text, 1) for text in texts if text != label.answer.text)
        for (first, *second), verdict in label.verdicts().items():
            yield Statement(place, texts[first], texts[second[0]] if second else None, verdict)
