"""Sparse Bayesian ordinal regression, by expectation propagation (Minka 2001).

An answer says that a weighted sum of its row, plus normal noise, lies between two bounds, unless it was a random one.
Most weights are next to nothing, and a few are large: a spike-and-slab prior. Each answer and each weight's prior is
stood in for by a normal factor, or site, which is matched to it in turn, given all the others.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cholesky, lapack
from scipy.special import ndtr, softmax

NOISE = 1.7  # at which a normal's distribution function is nearest to the logistic one
SLABS, SHARES = (1.2, 3.5, 10), (0.4, 0.4, 0.2)  # the standard deviations that a weight may have if it matters
DAMPING = 0.5  # sites are all updated at once, which would otherwise overshoot
NOISE_DOUBT, ERROR_ANSWERS = 0.7, 15  # of their priors: the spread of its logarithm, and how many answers it is worth
NOISES = NOISE * 2.0 ** np.arange(-5, 3.1, 0.25)
ERRORS = np.array([0.002, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99])
FAINT = 1e-6  # the least precision of an answer's site


class Evidence(NamedTuple):
    """One row for each thing that an answer says."""

    rows: np.ndarray  # [rows, weights]
    bounds: np.ndarray  # [rows, 2]
    guesses: np.ndarray  # the chance that a random answer says so
    trust: np.ndarray  # from 0 to 1, in its rater
    powers: np.ndarray  # below 1 for rows that partly repeat each other, and 0 for those held out
    raters: np.ndarray | int = 0  # numbered from 0, if each is to have an error rate of their own

    def of(self, rows: np.ndarray) -> "Evidence":
        return Evidence._make(np.asarray(each)[rows] if np.ndim(each) else each for each in self)


class Normal(NamedTuple):
    """Independent normal factors, by their natural parameters."""

    precision: np.ndarray
    shift: np.ndarray  # the mean times the precision

    def towards(self, other: "Normal") -> "Normal":
        return Normal(*(old + DAMPING * (new - old) for old, new in zip(self, other, strict=True)))


class Posterior:
    """`chances` are those that each weight matters, and `sizes` scale it if it does.

    The noise and the share of random answers are inferred too, the second starting from `error`.
    """

    def __init__(self, evidence: Evidence, chances: np.ndarray, sizes: np.ndarray, error: float) -> None:
        self.evidence, self._usual_error, self.noise = evidence, error, NOISE
        self._raters, self.error = np.full(len(evidence.rows), evidence.raters), np.full(len(evidence.rows), error)
        slab = chances.clip(max=0.9)[:, None]
        self._shares = np.hstack([1 - slab, slab * np.array(SHARES)])  # [weights, components]
        self._variances = np.c_[chances, np.outer(sizes**2, np.square(SLABS))]
        self._priors = Normal(1 / (self._shares * self._variances).sum(1), np.zeros(len(chances)))
        self._sites = Normal(np.full(len(evidence.rows), FAINT), np.zeros(len(evidence.rows)))
        self.coarseness = np.ones(len(evidence.rows))  # of the noise in each row, against the usual
        self._swept = False
        self.mean, self.variance = np.zeros(len(chances)), 1 / self._priors.precision
        self._doubts = (np.square(evidence.rows) @ self.variance).clip(1e-9)

    def refine(self) -> None:
        """One sweep over the sites."""
        self._sites = self._sites.towards(self._matched_answers())
        if self._swept:
            self._priors = self._priors.towards(self._matched_priors())
        self._swept = True
        self._solve()

    def loss(self) -> float:
        """The mean negative log-likelihood of a row."""
        chances = self._chances(self.evidence.rows @ self.mean, self._doubts, self.noise, self.error)[0]
        return float(-np.log(chances).mean())

    def chances_above(self) -> np.ndarray:
        """That each row's sum is seen to be above 0."""
        spread = np.sqrt(self._doubts + np.square(self.noise * self.coarseness))
        return np.asarray(self.error / 2 + (1 - self.error) * ndtr(self.evidence.rows @ self.mean / spread))

    def chances_left_out(self) -> np.ndarray:
        """The same, as all the other rows would have it: leave-one-out cross-validation, at no cost."""
        mean, variance = self._cavities()
        return np.asarray(self.error / 2 + (1 - self.error) * ndtr(mean / np.sqrt(variance + self.noise**2)))

    def draws(self, count: int, seed: int) -> np.ndarray:
        """[count, weights], whose mean is exactly the posterior's, on the scale of a logistic likelihood."""
        noise = np.random.default_rng(seed).standard_normal((count, len(self.mean)))
        return np.asarray((self.mean + (noise - noise.mean(0)) @ self._root()) * NOISE / self.noise)

    def _root(self) -> np.ndarray:
        """R, where RᵀR is the covariance of the weights."""
        rows = self.evidence.rows
        return _inverse_root((rows.T * self._sites.precision) @ rows + np.diag(self._priors.precision))

    def _solve(self) -> None:
        """The marginals of the weights and of the rows' sums, by whichever way has the smaller matrix."""
        rows, (precision, shift), prior = self.evidence.rows, self._sites, 1 / self._priors.precision
        pull = self._priors.shift + shift @ rows
        if len(rows) >= len(prior):
            root = self._root()
            self.mean, self.variance = root @ pull @ root, np.square(root).sum(0)
            self._doubts = np.square(rows @ root.T).sum(1)
        else:
            scaled = np.multiply(rows, np.sqrt(prior), dtype=np.float32)  # most of a fit's time goes on its products
            weights, pull = np.sqrt(precision), np.multiply(pull, np.sqrt(prior), dtype=np.float32)
            root = _inverse_root(scaled @ scaled.T * np.outer(weights, weights) + np.eye(len(rows)))
            explained = blas.strmm(1, root * weights, scaled.T, side=1, lower=1, trans_a=1, overwrite_b=1).T
            self.mean = np.sqrt(prior) * (pull - explained @ pull @ explained)
            self.variance = prior * (1 - np.einsum("ij,ij->j", explained, explained))
            self._doubts = (1 - np.square(root).sum(0)) / precision
        self._doubts = self._doubts.clip(1e-9)

    def _cavities(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each row's sum, as all the other rows would have it."""
        rest = (1 - self._doubts * self._sites.precision).clip(1e-6)
        return (self.evidence.rows @ self.mean - self._doubts * self._sites.shift) / rest, self._doubts / rest

    def _chances(
        self, mean: np.ndarray, variance: np.ndarray, noise: np.ndarray | float, error: np.ndarray | float
    ) -> tuple[np.ndarray, ...]:
        """Of what each row says. Then that it was not random, its standardised bounds, and their unit."""
        evidence, spread = self.evidence, np.sqrt(variance + np.square(noise * self.coarseness))
        low, high = ((bound - mean) / spread for bound in evidence.bounds.T)
        care = (1 - error) * evidence.trust
        return care * (ndtr(high) - ndtr(low)) + (1 - care) * evidence.guesses, care, low, high, spread

    def _infer_noise(self, mean: np.ndarray, variance: np.ndarray) -> None:
        """Each in turn, from how well the answers are predicted by the rest."""
        powers = self.evidence.powers
        fits = np.log(self._chances(mean, variance, NOISES[:, None], self.error)[0]) @ powers
        self.noise = float(np.exp(softmax(fits - np.square(np.log(NOISES / NOISE) / NOISE_DOUBT) / 2) @ np.log(NOISES)))
        fits = np.log(self._chances(mean, variance, self.noise, ERRORS[:, None])[0]) * powers
        by_rater = np.array([np.bincount(self._raters, each) for each in fits]).T
        self.error = _errors(by_rater, self._usual_error)[self._raters]

    def _matched_answers(self) -> Normal:
        mean, variance = self._cavities()
        if self._swept:
            self._infer_noise(mean, variance)
        chance, care, low, high, spread = self._chances(mean, variance, self.noise, self.error)
        low, high = low.clip(-40, 40), high.clip(-40, 40)
        at_low, at_high = (care / chance * np.exp(-each * each / 2) / np.sqrt(2 * np.pi) for each in (low, high))
        slope = (at_low - at_high) / spread  # of the log of the chance, in the mean
        bend = slope**2 + (high * at_high - low * at_low) / spread**2
        precision = (bend / (1 - bend * variance).clip(1e-6)).clip(FAINT)
        shift = precision * (mean + variance * slope) + slope
        return Normal((self.evidence.powers * precision).clip(FAINT), self.evidence.powers * shift)

    def _matched_priors(self) -> Normal:
        variance = self.variance.clip(1e-12)
        precision = (1 / variance - self._priors.precision).clip(1e-9)
        shift = self.mean / variance - self._priors.shift
        variances = self._variances / (1 + self._variances * precision[:, None])  # under each component
        means = shift[:, None] * variances
        odds = np.log(self._shares) + (np.log(variances / self._variances) + means * shift[:, None]) / 2
        odds = np.exp(odds - odds.max(1, keepdims=True))
        odds /= odds.sum(1, keepdims=True)
        mean = (odds * means).sum(1)
        spread = (odds * (variances + np.square(means - mean[:, None]))).sum(1)
        own = np.maximum(1 / spread - precision, 1 / self._variances.max(1))
        return Normal(own, mean * (own + precision) - shift)


def _errors(fits: np.ndarray, usual: float) -> np.ndarray:
    """Each rater's share of random answers, from the log-likelihoods [raters, ERRORS] of what they said.

    A lone rater is taken to be careful, since their slips cannot be told from the model's flaws. Several show each
    other up, so their prior is uniform.
    """
    careful = ERROR_ANSWERS * (usual * np.log(ERRORS) + (1 - usual) * np.log1p(-ERRORS))
    return np.asarray(softmax(fits + (careful if len(fits) == 1 else np.log(np.gradient(ERRORS))), axis=1) @ ERRORS)


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(lapack.dtrtri(cholesky(matrix, lower=True, check_finite=False), lower=True)[0])
