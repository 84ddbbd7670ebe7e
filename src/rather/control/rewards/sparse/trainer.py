"""Infers a sparse reward from the answers. Each fit starts afresh, so no earlier one can mislead it."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from rather.control.data.segments import Segment
from rather.control.rewards.base import SegmentTrainer, any_preference
from rather.control.rewards.settings import RewardSettings
from rather.control.rewards.sparse.basis import Basis, Design
from rather.control.rewards.sparse.model import SparseReward
from rather.control.rewards.sparse.posterior import NOISE, Posterior
from rather.control.rewards.sparse.prior import CONSTANTS, Prior
from rather.control.rewards.sparse.statements import Statements
from rather.feedback.predictions import Prediction
from rather.feedback.records import Label
from rather.runs.checkpoints import State

SCREENING_ANSWERS = 600  # at most, by which terms are screened
KEPT = 128  # terms
SCREENING_SWEEPS, SWEEPS = 5, 10  # many more would settle on one explanation, where several fit
NEIGHBOURS = 20  # statements, whose segments set how fine a rater's eye is
ADAPTATION, FINEST = 0.75, 10  # the power of their spread that the noise follows, and by what factor at most


class SparseTrainer(SegmentTrainer):
    """`load` screens thousands of terms for the likeliest, and `fit` infers their weights."""

    model: SparseReward

    def __init__(self, model: SparseReward, segments: Mapping[str, Segment], settings: RewardSettings) -> None:
        self.model, self.segments, self._settings, self.outputs = model, segments, settings, {}
        self._loaded, self._posteriors = list[int](), dict[bytes, Posterior]()

    def load(self, labels: Sequence[Label]) -> Sequence[Label]:
        labels, self.outputs = list(labels[-self._settings.window :]), {}
        if not any_preference(labels):
            self.model.silence()
            return []
        if self._loaded != (ids := [label.id for label in labels]):
            self._loaded, self._posteriors, self._statements = ids, {}, Statements(labels, self.segments)
            self._screen(labels)
        self._latest = np.ones(len(labels))
        return labels

    def predictions(self) -> list[Prediction]:
        statements, posterior = self._statements, self._posterior(self._latest)
        queries = np.array([label.query.id for label in statements.labels])[statements.places]
        chances = posterior.held_out(queries)  # that each sum is above 0
        said = [(each, chance) for each, chance in zip(statements.each, chances.tolist(), strict=True) if each.verdict]
        counts = Counter(each.place for each, _ in said)
        return [
            Prediction(label.query.id, label.rater, chance if each.verdict > 0 else 1 - chance, 1 / counts[each.place])
            for each, chance in said
            for label in [statements.labels[each.place]]
        ]

    def fit(self, weights: np.ndarray) -> float:
        model, posterior, self._latest = self.model, self._posterior(weights), weights
        noise = np.random.default_rng(len(weights)).standard_normal((model.members, len(posterior.mean)))
        draws = (posterior.mean + (noise - noise.mean(0)) @ posterior.root()) * NOISE / posterior.noise
        of_terms, (ended, absorbed, origin) = draws[:, :-3] / self._design.units, draws[:, -3:].T
        of_steps, _, of_endings = (each.sum(1) for each in self._basis.split(of_terms * self._design.offsets))
        longest = max(each.steps + each.padding for each in self._statements.segments)
        constants = [origin - of_steps, longest * ended - of_endings, origin + absorbed]
        model.basis, model.weights = self._basis, of_terms.astype(np.float32)
        model.constants = np.array(constants, np.float32)[..., None]

        rated = {item: self.segments[item] for label in self._statements.labels for item in label.query.items}
        self.outputs = dict(zip(rated, model.step_outputs(rated.values()), strict=True))
        real = np.hstack([self.outputs[item][:, : each.steps] for item, each in rated.items()])
        centres = real.mean(axis=1, keepdims=True)
        model.normalise(centres, np.full_like(centres, real.mean(axis=0).std() + 1e-3))
        return posterior.loss()

    def forget(self) -> None:
        self.model.silence()

    def state_dict(self) -> State:
        return {"reward": self.model.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self.model.load_state_dict(state["reward"])

    def _screen(self, labels: Sequence[Label]) -> None:
        prior = Prior(self.model.spaces, self._statements.segments)
        some = Statements(labels[:: -(-len(labels) // SCREENING_ANSWERS)], self.segments)
        design = prior.basis.design(some.segments, prior.sample)
        rough = self._infer(some, design, prior.chances, prior.sizes, np.ones(len(some.labels)), SCREENING_SWEEPS)
        worth = (rough.mean**2 + rough.variance)[:-3] * np.isfinite(design.units)
        kept = np.sort(np.argsort(-worth, kind="stable")[:KEPT])
        self._basis: Basis = prior.basis[kept]
        self._design = self._basis.design(self._statements.segments, prior.sample)
        self._prior = prior.chances[kept], prior.sizes[kept]

    def _posterior(self, weights: np.ndarray) -> Posterior:
        if (key := weights.astype(float).tobytes()) not in self._posteriors:
            self._posteriors[key] = self._infer(self._statements, self._design, *self._prior, weights, SWEEPS)
        return self._posteriors[key]

    def _infer(
        self,
        statements: Statements,
        design: Design,
        chances: np.ndarray,
        sizes: np.ndarray,
        trust: np.ndarray,
        sweeps: int,
    ) -> Posterior:
        """The last three weights are for any ending, for the absorbing state, and the origin."""
        steps, padding, ended = np.array(
            [(each.steps, each.padding, each.terminated) for each in statements.segments]
        ).T
        lengths = steps + padding
        features = np.column_stack([design.features, ended * lengths.max() / lengths, padding / lengths])
        chances, sizes = np.hstack([[chances, sizes], CONSTANTS])
        posterior = Posterior(statements.evidence(features, trust), chances, sizes, self._settings.rater_error)
        for sweep in range(sweeps):
            if sweep > 2:
                posterior.coarseness = _coarseness((features @ posterior.mean[:-1])[statements.pairs])
            posterior.refine()
        return posterior


def _coarseness(scores: np.ndarray) -> np.ndarray:
    """People see finer differences among clips that are much alike. From [statements, 2] to the noise in each."""
    mean, square = (
        uniform_filter1d(each.mean(1), NEIGHBOURS, origin=NEIGHBOURS // 2 - 1) for each in (scores, scores**2)
    )
    spreads = ADAPTATION * np.log((square - mean**2).clip(1e-6)) / 2
    return np.asarray(np.exp(spreads - spreads.mean()).clip(1 / FINEST, FINEST))
