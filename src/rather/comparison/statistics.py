"""Win rates that may be looked at after every answer, and ratings. An outcome is 1 for a win, 0.5 for a tie."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

BETS = (np.arange(1000) + 0.5) / 1000  # the win rates that the gambler's stake is spread over
EDGE = 1e-9
PRIOR_SPREAD = 2.0  # of a strength, in log-odds. It keeps the rating of an unbeaten contestant finite
NEWTON_STEPS = 50


def log_wealth(outcomes: Sequence[float], rate: float) -> float:
    """Of a gambler who bets at odds that are fair if `rate` is the mean outcome: a mixture of betting martingales.

    W = mean over q of the product over x of (q x / rate + (1 − q)(1 − x) / (1 − rate)). Their order does not matter.
    """
    values, counts = np.unique(outcomes, return_counts=True)
    gains = np.outer(BETS, values / rate) + np.outer(1 - BETS, (1 - values) / (1 - rate))  # [bets, values]
    logs = np.log(gains) @ counts
    return float(logs.max() + np.log(np.exp(logs - logs.max()).mean()))


@lru_cache(maxsize=256)  # an answer changes only one pair's
def confidence_sequence(outcomes: tuple[float, ...], alpha: float) -> tuple[float, float]:
    """The rates against which the gambler has won less than 1 / alpha.

    By Ville's inequality, the chance that the true rate is ever left out, after any answer, is at most `alpha`.
    The wealth is convex in the rate, and at most 1 at the mean, so there is one bound on either side of that.
    """

    def excess(rate: float) -> float:
        return log_wealth(outcomes, rate) + float(np.log(alpha))

    mean = np.clip(np.mean(outcomes), EDGE, 1 - EDGE) if outcomes else 0.5
    low = brentq(excess, EDGE, mean) if excess(EDGE) > 0 else 0.0
    high = brentq(excess, mean, 1 - EDGE) if excess(1 - EDGE) > 0 else 1.0
    return low, high


def bradley_terry(wins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Strengths s with a mean of 0, where P(i beats j) = σ(s[i] − s[j]), and their standard deviations.

    `wins[i, j]` is how often i beat j. They are the posterior's mode and its Laplace approximation.
    """
    count, games = len(wins), wins + wins.T
    strengths = np.zeros(count)
    for _ in range(NEWTON_STEPS):
        chances = expit(strengths[:, None] - strengths)
        gradient = (wins - games * chances).sum(axis=1) - strengths / PRIOR_SPREAD**2
        information = games * chances * (1 - chances)
        precision = np.diag(information.sum(axis=1) + 1 / PRIOR_SPREAD**2) - information
        strengths = strengths + np.linalg.solve(precision, gradient)
    centring = np.eye(count) - 1 / count
    return strengths, np.sqrt(np.diag(centring @ np.linalg.solve(precision, centring)))
