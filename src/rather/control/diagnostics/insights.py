"""The segments that the dashboard shows, with what the reward model makes of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rather.control.rewards.base import StepReward

SHOWN = 4  # in each list


def notable_clips(outputs: Mapping[str, np.ndarray], model: StepReward) -> dict[str, list[dict[str, Any]]]:
    """Only those that have been answered about appear, so nobody sees a prediction before they answer."""
    if not outputs:
        return {"best": [], "worst": [], "disputed": []}
    ids, ends = list(outputs), np.cumsum([each.shape[1] for each in outputs.values()])
    starts, rewards = np.r_[0, ends[:-1]], model.normalised(np.hstack(list(outputs.values())))
    steps = np.stack([rewards.mean(axis=0), rewards.std(axis=0)], dtype=float)
    by_reward, by_spread = np.argsort(-np.add.reduceat(steps, starts, axis=1) / (ends - starts))

    def curve(index: int) -> dict[str, Any]:
        mean, spread = steps[:, starts[index] : ends[index]].round(3).tolist()
        return {"item": ids[index], "reward": mean, "spread": spread}

    lists = {"best": by_reward, "worst": by_reward[::-1], "disputed": by_spread}
    return {name: [curve(index) for index in order[:SHOWN]] for name, order in lists.items()}
