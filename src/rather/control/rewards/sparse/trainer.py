"""Fits a sparse reward to the answers. Each fit starts afresh, so no earlier one can mislead it."""

from collections.abc import Mapping, Sequence

import numpy as np

from rather.control.data.segments import Segment
from rather.control.rewards.base import SegmentTrainer, any_preference
from rather.control.rewards.settings import RewardSettings
from rather.control.rewards.sparse.inference import Inference
from rather.control.rewards.sparse.model import SparseReward
from rather.feedback.predictions import Prediction, predictions_of
from rather.feedback.records import Label
from rather.runs.checkpoints import State


class SparseTrainer(SegmentTrainer):
    """The model's members are drawn from the posterior."""

    model: SparseReward

    def __init__(self, model: SparseReward, segments: Mapping[str, Segment], settings: RewardSettings) -> None:
        self.model, self.segments, self._settings, self.outputs = model, segments, settings, {}
        self._labels: list[Label] = []

    def load(self, labels: Sequence[Label]) -> Sequence[Label]:
        labels, self.outputs = list(labels[-self._settings.window :]), {}
        if not any_preference(labels):
            self.model.silence()
            return []
        if labels != self._labels:
            self._inference = Inference(labels, self.segments, self.model.spaces, self._settings)
        self._labels, self._trust = labels, np.ones(len(labels))
        return labels

    def predictions(self) -> list[Prediction]:
        verdicts = ((each.place, each.verdict) for each in self._inference.statements.each)
        return predictions_of(self._labels, verdicts, self._inference.held_out(self._trust))

    def fit(self, weights: np.ndarray) -> float:
        model, posterior, self._trust = self.model, self._inference.posterior(weights), weights
        self._adopt(posterior.draws(model.members, len(weights)))
        rated = {item: self.segments[item] for label in self._labels for item in label.query.items}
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

    def _adopt(self, draws: np.ndarray) -> None:
        """From the weights of segments' features, to those of single steps' terms."""
        model, basis, design = self.model, self._inference.basis, self._inference.design
        weights, (ended, absorbed, origin) = draws[:, :-3] / design.units, draws[:, -3:].T
        of_steps, _, of_endings = (each.sum(1) for each in basis.split(weights * design.offsets))
        longest = max(each.steps + each.padding for each in self._inference.statements.segments)
        constants = origin - of_steps, longest * ended - of_endings, origin + absorbed
        model.basis, model.weights = basis, weights.astype(np.float32)
        model.constants = np.array(constants, np.float32)[..., None]
