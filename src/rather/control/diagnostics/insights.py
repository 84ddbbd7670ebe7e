"""What the dashboard shows of the reward model, as plain data."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rather.control.rewards.ensemble import RewardEnsemble
from rather.control.rewards.trainer import Fit
from rather.feedback.predictions import accuracy, calibration

SHOWN = 4  # clips in each list


def insights(fit: Fit, model: RewardEnsemble) -> dict[str, Any]:
    """Only clips that have been answered about appear, so nobody sees a prediction before they answer."""
    ids, rewards = list(fit.outputs), list(map(model.normalised, fit.outputs.values()))
    by_reward = np.argsort([-each.mean() for each in rewards])
    by_spread = np.argsort([-each.std(axis=0).mean() for each in rewards])

    def curve(index: int) -> dict[str, Any]:
        mean, spread = (part(rewards[index], axis=0, dtype=float).round(3).tolist() for part in (np.mean, np.std))
        return {"item": ids[index], "reward": mean, "spread": spread}

    lists = {"best": by_reward, "worst": by_reward[::-1], "disputed": by_spread}
    return {
        "accuracy": accuracy(fit.predictions) if fit.predictions else None,
        "left_out": fit.left_out,
        "calibration": calibration(fit.predictions),
        "raters": {name: asdict(reliability) for name, reliability in fit.raters.items()},
        "clips": {name: [curve(index) for index in order[:SHOWN]] for name, order in lists.items()},
    }
