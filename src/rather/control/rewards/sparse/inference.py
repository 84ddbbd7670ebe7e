"""From answers to a posterior: thousands of terms are screened, and the weights of the likeliest are inferred."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.rewards.settings import RewardSettings
from rather.control.rewards.sparse.basis import Design
from rather.control.rewards.sparse.prior import CONSTANTS, Prior
from rather.control.rewards.sparse.statements import Statements
from rather.feedback.predictions import sample_counts
from rather.feedback.records import Label
from rather.loop.posterior import Posterior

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
        kept = [self._screened(some, design, prior.weights, fold, stride) for fold in range(FOLDS + 1)]

        every = np.unique(np.concatenate(kept))
        self._prior, self._columns = prior.weights[:, every], [every.searchsorted(each) for each in kept]
        self._design = (
            prior.basis[every].design(self.statements.segments, prior.sample) if stride > 1 else design.of(every)
        )
        self.basis, self.design = prior.basis[kept[WHOLE]], self._design.of(self._columns[WHOLE])

    def posterior(self, trust: np.ndarray, fold: int = WHOLE) -> Posterior:
        """Its last three weights are for any ending, for the absorbing state, and the origin of ratings."""
        columns = self._columns[fold]
        design, prior = self._design.of(columns), self._prior[:, columns]
        return self._refined(self.statements, design, prior, trust, self._folds != fold, SWEEPS)

    def held_out(self, trust: np.ndarray) -> np.ndarray:
        """For each statement, the chance of a verdict above 0, by the other folds."""
        chances = np.array([self.posterior(trust, fold).chances_above() for fold in range(FOLDS)])
        return np.asarray(self._folds[self.statements.places].choose(chances))

    def _screened(self, some: Statements, design: Design, prior: np.ndarray, fold: int, stride: int) -> np.ndarray:
        usable = np.flatnonzero(np.isfinite(design.units))
        if len(usable) <= KEPT:
            return usable
        used, sweeps = self._folds[::stride] != fold, SCREENING_SWEEPS if fold == WHOLE else FOLD_SWEEPS
        rough = self._refined(some, design.of(usable), prior[:, usable], np.ones(len(used)), used, sweeps)
        worth = (rough.mean**2 + rough.variance)[: len(usable)]
        return np.asarray(usable[np.sort(np.argsort(-worth, kind="stable")[:KEPT])])

    def _refined(
        self,
        statements: Statements,
        design: Design,
        prior: np.ndarray,
        trust: np.ndarray,
        used: np.ndarray,
        sweeps: int,
    ) -> Posterior:
        steps, padding, ended = np.array(
            [(each.steps, each.padding, each.terminated) for each in statements.segments]
        ).T
        lengths = steps + padding
        features = np.column_stack([design.features, ended * lengths.max() / lengths, padding / lengths])
        chances, sizes = np.hstack([prior, CONSTANTS])
        posterior = Posterior(statements.evidence(features, trust, used), chances, sizes, self._error)
        for sweep in range(sweeps):
            if sweep > 2:  # once the scores mean something
                posterior.coarseness = _coarseness((features @ posterior.mean[:-1])[statements.pairs])
            posterior.refine()
        return posterior


def _coarseness(scores: np.ndarray) -> np.ndarray:
    """People see finer differences among clips that are much alike. From [statements, 2] to the noise in each."""
    moments = np.stack([scores, scores**2]).mean(-1)
    mean, square = uniform_filter1d(moments, NEIGHBOURS, origin=NEIGHBOURS // 2 - 1)
    spreads = ADAPTATION * np.log((square - mean**2).clip(1e-6)) / 2
    return np.asarray(np.exp(spreads - spreads.mean()).clip(1 / FINEST, FINEST))
