"""Checks a model against answers that it was not trained on."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rather.feedback.records import Label, Query

CONFIDENCE_BINS = 5


class Prediction(NamedTuple):
    """The model's prediction of one verdict that was not a tie."""

    query: int
    rater: str
    chance: float  # that the model gave to what the rater said
    weight: float  # the predictions of one answer share a weight of 1


def sample_counts(query: Query, members: int, bootstrap: bool) -> np.ndarray:
    """How often this query is in each member's training sample. The same query always gives the same.

    A bootstrap sample of a growing set has Poisson counts, which leave out 1/e of it. Otherwise every query
    is held out from just one member, and a lone net trains on everything.
    """
    if bootstrap:
        return np.random.default_rng(query.id).poisson(1, members).astype(np.float32)
    # Members take turns, from a new start in each round: kinds of query take turns too, and must not keep step.
    turn, place = divmod(query.id, members)
    held_out = (place + zlib.crc32(str(turn).encode())) % members
    return np.array((np.arange(members) != held_out) | (members == 1), np.float32)


def held_out_predictions(
    labels: Sequence[Label], scores: Mapping[str, np.ndarray], error: float, bootstrap: bool = False
) -> list[Prediction]:
    """`scores` has [members, steps] for each item, whose mean over steps is the item's score."""
    predictions = []
    for label in labels:
        counts = sample_counts(label.query, len(scores[label.query.items[0]]), bootstrap)
        if counts.all():
            continue
        steps = [scores[item][counts.argmin()] for item in label.query.items]
        judged = steps[0] if label.answer.per_step else [each.mean() for each in steps]
        verdicts = {unit: verdict for unit, verdict in label.verdicts().items() if verdict}
        for (first, *second), verdict in verdicts.items():
            gap = np.sign(verdict) * (judged[first] - sum(judged[other] for other in second))
            chance = preference_probability(gap, error)
            predictions.append(Prediction(label.query.id, label.rater, chance, 1 / len(verdicts)))
    return predictions


def predictions_of(
    labels: Sequence[Label], verdicts: Iterable[tuple[int, float]], above: np.ndarray
) -> list[Prediction]:
    """From each verdict, beside its answer's place among the labels, and the chance that it would be above 0."""
    both = zip(verdicts, above.tolist(), strict=True)
    said = [(place, chance if verdict > 0 else 1 - chance) for (place, verdict), chance in both if verdict]
    counts = Counter(place for place, _ in said)
    return [Prediction(labels[n].query.id, labels[n].rater, chance, 1 / counts[n]) for n, chance in said]


def preference_probability(gap: float, error: float) -> float:
    """That a rater prefers what the model scores `gap` higher."""
    return 0.5 + 0.5 * (1 - error) * float(np.tanh(gap / 2))


def tally(predictions: Sequence[Prediction]) -> dict[str, tuple[float, float]]:
    """How often each rater agreed with the model, and how often not."""
    counts: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for prediction in predictions:
        counts[prediction.rater][prediction.chance <= 0.5] += prediction.weight
    return {rater: (agreed, differed) for rater, (agreed, differed) in counts.items()}


def accuracy(predictions: Sequence[Prediction]) -> float:
    right = [prediction.chance > 0.5 for prediction in predictions]
    return float(np.average(right, weights=[prediction.weight for prediction in predictions]))


def evidence(predictions: Sequence[Prediction]) -> float:
    """The log of how much likelier the answers are by the model than by the toss of a coin."""
    return sum(each.weight * math.log(2 * max(each.chance, 1e-6)) for each in predictions)


def calibration(predictions: Sequence[Prediction]) -> list[dict[str, float]]:
    """For each band of confidence, how sure the model was and how often it was right."""
    bands = defaultdict(list)
    for prediction in predictions:
        bands[min(int(abs(2 * prediction.chance - 1) * CONFIDENCE_BINS), CONFIDENCE_BINS - 1)].append(prediction)
    rows = []
    for _, band in sorted(bands.items()):
        weights = [each.weight for each in band]
        confidence = np.average([max(each.chance, 1 - each.chance) for each in band], weights=weights)
        rows.append({"confidence": float(confidence), "accuracy": accuracy(band), "answers": sum(weights)})
    return rows
