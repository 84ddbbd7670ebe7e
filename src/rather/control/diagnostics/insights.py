"""The segments that the dashboard shows, with what the reward model makes of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rather.control.rewards.base import StepReward

SHOWN = 4  # in each list


def notable_clips(outputs: Mapping[str, np.ndarray], model: StepReward) -> dict[str, list[dict[str, Any]]]:
    """Only those that have been answered about appear, so nobody sees a prediction before they answer."""
    ids, rewards = list(outputs), list(map(model.normalised, outputs.values()))
    by_reward = np.argsort([-each.mean() for each in rewards])
    by_spread = np.argsort([-each.std(axis=0).mean() for each in rewards])

    def curve(index: int) -> dict[str, Any]:
        mean, spread = (part(rewards[index], axis=0, dtype=float).round(3).tolist() for part in (np.mean, np.std))
        return {"item": ids[index], "reward": mean, "spread": spread}

    lists = {"best": by_reward, "worst": by_reward[::-1], "disputed": by_spread}
    return {name: [curve(index) for index in order[:SHOWN]] for name, order in lists.items()}
