"""How well a reward model ranks replies that it was not trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from rather.feedback.predictions import Prediction, accuracy, calibration, preference_probability
from rather.text.data.entries import Entry
from rather.text.reward_model import TextRewardModel


def held_out_accuracy(reward_model: TextRewardModel, entries: Sequence[Entry], error: float) -> dict[str, Any]:
    """Over the pairs that are not ties. Those of one query share its weight, and a draw counts half."""
    entries = [entry for entry in entries if any(entry.margin(*pair) for pair in entry.pairs())]
    if not entries:
        return {"queries": 0}
    texts = [(entry.prompt, reply) for entry in entries for reply in entry.replies]
    scores, calls, longer = iter(reward_model.score(*zip(*texts, strict=True))), [], 0.0
    for number, entry in enumerate(entries):
        own, pairs = [next(scores) for _ in entry.replies], [pair for pair in entry.pairs() if entry.margin(*pair)]
        for i, j in pairs:
            chance, weight = preference_probability(own[i] - own[j], error), entry.margin(i, j) / len(pairs)
            calls += [Prediction(number, "", chance + side * 1e-9, weight / 2) for side in (-1, 1)]
            longer += weight * (1 + np.sign(len(entry.replies[i]) - len(entry.replies[j]))) / 2
    right, total = accuracy(calls), sum(call.weight for call in calls)
    return {
        "queries": len(entries),
        "accuracy": right,
        "interval": interval(right, max(1, round(total))),
        "longer_wins": float(longer / total),
        "calibration": calibration(calls),
    }


def interval(share: float, count: int) -> list[float]:
    """Wilson's, at 95%."""
    return list(map(float, binomtest(round(share * count), count).proportion_ci(method="wilson")))
