"""From answers to a posterior: thousands of terms are screened, and the weights of the likeliest are inferred."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.rewards.settings import RewardSettings
from rather.control.rewards.sparse.basis import Design
from rather.control.rewards.sparse.prior import CONSTANTS, Prior
from rather.control.rewards.sparse.statements import Statements
from rather.feedback.predictions import sample_counts
from rather.feedback.records import Label
from rather.loop.posterior import Evidence, Posterior

FOLDS = 5
WHOLE = FOLDS  # in place of a fold, which leaves out nothing
KEPT = 128  # terms
SCREENING_ANSWERS = 600  # at most
SWEEPS = 10  # many more would settle on one explanation, where several fit
SCREENING_SWEEPS, FOLD_SWEEPS = 5, 3
NEIGHBOURS = 20  # statements, whose segments set how fine a rater's eye is
ADAPTATION, FINEST = 0.75, 10  # the power of their spread that the noise follows, and by what factor at most


class Inference:
    """Each fold screens for itself. Terms chosen with an answer in view would predict it, even if it were random."""

    def __init__(
        self, labels: Sequence[Label], rated: Mapping[str, Segment], spaces: Spaces, settings: RewardSettings
    ) -> None:
        self.statements, self._error = Statements(labels, rated, settings.weigh_raters), settings.rater_error
        self._folds = np.array([sample_counts(label.query, FOLDS, bootstrap=False).argmin() for label in labels])
        prior, stride = Prior(spaces, self.statements.segments), -(-len(labels) // SCREENING_ANSWERS)
        some = Statements(labels[::stride], rated, settings.weigh_raters) if stride > 1 else self.statements
        design = prior.basis.design(some.segments, prior.sample)
        kept = self._screened(some, design, prior.weights, self._folds[::stride][some.places])

        every = np.unique(np.concatenate(kept))
        self._prior, self._columns = prior.weights[:, every], [every.searchsorted(each) for each in kept]
        self._design = (
            prior.basis[every].design(self.statements.segments, prior.sample) if stride > 1 else design.of(every)
        )
        self.basis, self.design = prior.basis[kept[WHOLE]], self._design.of(self._columns[WHOLE])

    def posterior(self, trust: np.ndarray, fold: int = WHOLE) -> Posterior:
        """Its last three weights are for any ending, for the absorbing state, and the origin of ratings."""
        statements, columns = self.statements, self._columns[fold]
        features = statements.features(self._design.features[:, columns])
        evidence = statements.evidence(features, trust)
        evidence = evidence._replace(powers=evidence.powers * (self._folds[statements.places] != fold))
        return self._refined(evidence, features, statements.pairs, self._prior[:, columns], SWEEPS)

    def held_out(self, trust: np.ndarray) -> np.ndarray:
        """For each statement, the chance of a verdict above 0, by the other folds."""
        chances = np.array([self.posterior(trust, fold).chances_above() for fold in range(FOLDS)])
        return np.asarray(self._folds[self.statements.places].choose(chances))

    def _screened(self, some: Statements, design: Design, prior: np.ndarray, folds: np.ndarray) -> list[np.ndarray]:
        """The terms that each fold keeps, and then those that the whole does. `folds` is for each statement."""
        usable, kept = np.flatnonzero(np.isfinite(design.units)), []
        if len(usable) <= KEPT:
            return [usable] * (FOLDS + 1)
        features = some.features(design.features[:, usable])
        evidence = some.evidence(features, np.ones(len(some.labels)))
        for fold in range(FOLDS + 1):
            rows = (folds != fold) | (folds == fold).all()  # a lone answer cannot be left out
            sweeps = SCREENING_SWEEPS if fold == WHOLE else FOLD_SWEEPS
            rough = self._refined(evidence.of(rows), features, some.pairs[rows], prior[:, usable], sweeps)
            worth = (rough.mean**2 + rough.variance)[: len(usable)]
            kept.append(usable[np.sort(np.argsort(-worth, kind="stable")[:KEPT])])
        return kept

    def _refined(
        self, evidence: Evidence, features: np.ndarray, pairs: np.ndarray, prior: np.ndarray, sweeps: int
    ) -> Posterior:
        chances, sizes = np.hstack([prior, CONSTANTS])
        posterior = Posterior(evidence, chances, sizes, self._error)
        for sweep in range(sweeps):
            if sweep > 2:  # once the scores mean something
                posterior.coarseness = _coarseness((features @ posterior.mean[:-1])[pairs])
            posterior.refine()
        return posterior


def _coarseness(scores: np.ndarray) -> np.ndarray:
    """People see finer differences among clips that are much alike. From [statements, 2] to the noise in each."""
    moments = np.stack([scores, scores**2]).mean(-1)
    padded = np.pad(moments, [(0, 0), (NEIGHBOURS - 1, 0)], "symmetric")
    mean, square = sliding_window_view(padded, NEIGHBOURS, axis=1).mean(-1)
    spreads = ADAPTATION * np.log((square - mean**2).clip(1e-6)) / 2
    return np.asarray(np.exp(spreads - spreads.mean()).clip(1 / FINEST, FINEST))
