"""How well a reward model ranks replies that it was not trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from rather.feedback.predictions import Prediction, accuracy, calibration, chance_of
from rather.text.data.entries import Entry
from rather.text.reward_model import TextRewardModel


def held_out_accuracy(reward_model: TextRewardModel, entries: Sequence[Entry], error: float) -> dict[str, Any]:
    """Over the pairs that are not ties. Those of one query share a weight of 1, and a draw counts half."""
    entries = [entry for entry in entries if any(entry.ranks)]
    if not entries:
        return {"queries": 0}
    texts = [(entry.prompt, reply) for entry in entries for reply in entry.replies]
    scores, calls, longer = iter(reward_model.score(*zip(*texts, strict=True))), [], 0.0
    for number, entry in enumerate(entries):
        own, pairs = [next(scores) for _ in entry.replies], list(entry.pairs())
        for i, j in pairs:
            chance = chance_of(own[i] - own[j], error)
            calls += [Prediction(number, "", chance + side * 1e-9, 0.5 / len(pairs)) for side in (-1, 1)]
            longer += (1 + np.sign(len(entry.replies[i]) - len(entry.replies[j]))) / 2 / len(pairs)
    right = accuracy(calls)
    return {
        "queries": len(entries),
        "accuracy": right,
        "interval": interval(right, len(entries)),
        "longer_wins": float(longer / len(entries)),
        "calibration": calibration(calls),
    }


def interval(share: float, count: int) -> list[float]:
    """Wilson's, at 95%."""
    return list(map(float, binomtest(round(share * count), count).proportion_ci(method="wilson")))
