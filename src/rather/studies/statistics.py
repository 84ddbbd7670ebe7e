"""Statistics for few seeds, after Agarwal et al. (2021). A sample is one array of scores for each task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import stats

Sample: TypeAlias = Sequence[np.ndarray]
RESAMPLES = 5000
LEVEL = 0.05


@dataclass(frozen=True)
class Estimate:
    """A statistic and its 95% confidence interval."""

    value: float
    low: float | None = None  # one seed has no interval
    high: float | None = None


@dataclass(frozen=True)
class Comparison:
    """The probability of improvement, and a permutation test's p-value."""

    chance: Estimate  # that a run of the first beats a run of the second
    p_value: float

    @property
    def decided(self) -> bool:
        # Not by the interval, which is far too narrow for a handful of seeds.
        return self.p_value < LEVEL


def interquartile_mean(scores: np.ndarray, axis: int = -1) -> Any:
    return stats.trim_mean(scores, 0.25, axis=axis)


def aggregate(sample: Sample) -> Estimate:
    """The mean of the middle half of all runs."""
    return _bootstrap(sample, lambda *tasks, axis: interquartile_mean(np.concatenate(tasks, axis), axis))


def compare(first: Sample, second: Sample) -> Comparison:
    """The chance of a win, a tie counting half, averaged over tasks; and a permutation test within tasks."""

    def chance(*samples: np.ndarray, axis: int = -1) -> Any:
        pairs = zip(samples[: len(first)], samples[len(first) :], strict=True)
        return np.mean([_wins(a, b) for a, b in pairs], axis=0)

    rng = np.random.default_rng(0)
    shuffled = []
    for a, b in zip(first, second, strict=True):
        pooled = rng.permuted(np.tile(np.concatenate([a, b]), (RESAMPLES, 1)), axis=1)
        shuffled.append(_wins(pooled[:, : len(a)], pooled[:, len(a) :]))
    estimate = _bootstrap([*first, *second], chance)
    as_extreme = np.abs(np.mean(shuffled, axis=0) - 0.5) >= abs(estimate.value - 0.5) - 1e-9
    return Comparison(estimate, (as_extreme.sum() + 1) / (RESAMPLES + 1))


def _wins(a: np.ndarray, b: np.ndarray) -> Any:
    """Mann and Whitney's U over the number of pairs. Ranks give it without a look at every pair."""
    n, m = a.shape[-1], b.shape[-1]
    ranks = stats.rankdata(np.concatenate([a, b], -1), axis=-1)
    return (ranks[..., :n].sum(-1) - n * (n + 1) / 2) / (n * m)


def _bootstrap(sample: Sample, statistic: Callable[..., Any]) -> Estimate:
    """A 95% percentile interval. Each array is resampled apart from the others, which stratifies it."""
    value = float(statistic(*sample, axis=-1))
    if min(map(len, sample)) < 2:
        return Estimate(value)
    result = stats.bootstrap(
        tuple(sample), statistic, n_resamples=RESAMPLES, method="percentile", vectorized=True, rng=0
    )
    return Estimate(value, *map(float, result.confidence_interval))
