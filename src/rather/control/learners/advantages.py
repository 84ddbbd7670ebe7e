"""Generalised advantage estimation."""

import numpy as np


def gae(
    rewards: np.ndarray, values: np.ndarray, next_values: np.ndarray, ended: np.ndarray, gamma: float, lam: float
) -> np.ndarray:
    """A[t] = δ[t] + γλ A[t+1] within an episode, where δ[t] = r[t] + γ V(next[t]) − V[t].

    Schulman et al. (2016), over arrays of [time, copies]. There are two masks: `ended` stops the sum at any
    reset, and the caller puts the absorbing state's value into `next_values` at terminations only.
    """
    result = rewards + gamma * next_values - values
    for t in reversed(range(len(result) - 1)):
        result[t] += gamma * lam * ~ended[t] * result[t + 1]
    return np.asarray(result, np.float32)
