"""Fits the reward model to answers of any kind."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from rather.control.data.segments import Segment
from rather.control.nets.optimiser import Adam
from rather.control.nets.tensors import array, overwrite
from rather.control.rewards.base import SegmentTrainer, any_preference
from rather.control.rewards.dataset import PreferenceDataset
from rather.control.rewards.ensemble import RewardEnsemble
from rather.control.rewards.regularisation import AdaptiveL2
from rather.control.rewards.settings import RewardSettings
from rather.errors import RatherError
from rather.feedback.answers import KINDS
from rather.feedback.predictions import Prediction, held_out_predictions
from rather.feedback.records import Label
from rather.runs.checkpoints import State

MIN_ERROR = 1e-6  # keeps the logarithm finite
LATEST_ONE_IN = 4  # of the answers in a fit that takes only some


class RewardTrainer(SegmentTrainer):
    """Trains an ensemble by gradient descent. `build` makes an untrained one."""

    model: RewardEnsemble

    def __init__(
        self,
        ensemble: RewardEnsemble,
        build: Callable[[], RewardEnsemble],
        segments: Mapping[str, Segment],
        settings: RewardSettings,
        rng: np.random.Generator,
    ) -> None:
        self.model, self._build, self.segments, self._settings, self._rng = ensemble, build, segments, settings, rng
        self._encoder = ensemble.encoder.parameters if ensemble.encoder else []
        self._trained = [*ensemble.parameters, *([] if settings.joint else self._encoder)]
        self.optimiser = Adam(self._trained, settings.learning_rate, settings.weight_decay, settings.l2)
        self.outputs = {}
        self._joint: tuple[PreferenceDataset, list[Tensor]] | None = None

    def load(self, labels: Sequence[Label]) -> Sequence[Label]:
        settings, labels, self.outputs = self._settings, list(labels[-self._settings.window :]), {}
        epochs = settings.epochs if self.informed else max(settings.epochs, settings.first_epochs)
        self._updates = max(settings.updates, int(epochs * len(labels) / settings.batch))
        self.load_joint(labels)
        # Raters are weighed by all that they have said, and a shared CNN has changed what every segment scores.
        self._brief = epochs < 1 and not settings.joint and len({label.rater for label in labels}) == 1
        some = self._dataset(self._share(labels, self._updates * settings.batch)) if self._brief else None
        if not (dataset := some or self._dataset(labels)):
            self.model.silence()
            return []
        self._loaded = dataset
        self.model.calibrate(dataset.clips())
        return dataset.labels

    def predictions(self) -> list[Prediction]:
        outputs, sharpness = self.outputs or self._loaded.outputs(), self.model.sharpness
        scores = {id: sharpness * each for id, each in outputs.items()}
        return held_out_predictions(self._loaded.labels, scores, self._settings.rater_error, self._settings.bootstrap)

    def fit(self, weights: np.ndarray) -> float:
        model, dataset = self.model, self._loaded
        errors, l2 = self._errors(dataset, weights), AdaptiveL2(self.optimiser)
        for _ in range(self._updates):
            loss = self._loss(dataset, errors, l2)
            self.optimiser.descend(loss)
        if not loss.isfinite():
            raise RatherError(
                "The reward model diverged: its loss is NaN. Lower reward.learning_rate, or mend the net."
            )
        self.outputs = dataset.outputs()
        real = dataset.real(self.outputs)
        centres = real.mean(axis=1, keepdims=True)
        if not (dataset.has_ending or (self._brief and model.ending)):  # with no word on it, an ending is neutral
            overwrite([model.absorbing], [centres])
        model.normalise(centres, real.std(axis=1, keepdims=True) + 1e-3)
        return loss.item() / self._settings.members

    def forget(self) -> None:
        self.model.load_state_dict(self._build().state_dict())
        weights_alone = np.outer(np.array([1, 0, 0], np.float32), array(self.optimiser.weights))
        self.optimiser.load_state_dict({"vectors": weights_alone, "count": 0, "l2": self._settings.l2})

    def load_joint(self, labels: Sequence[Label]) -> None:
        """Gives the joint loss, if there is one, its answers. They all count alike there."""
        usable = [label for label in labels if label.answer.kind != "skip"][-self._settings.window :]
        dataset = self._dataset(usable) if self._settings.joint else None
        self._joint = (dataset, self._errors(dataset, np.ones(len(usable)))) if dataset else None

    def joint_gradients(self) -> list[Tensor]:
        """The preference term of the joint loss: steps the reward's head, and gives the shared CNN's gradients."""
        if self._joint is None:
            return list(map(torch.zeros_like, self._encoder))
        loss = self._loss(*self._joint, AdaptiveL2(self.optimiser))
        gradients = torch.autograd.grad(loss, [*self._trained, *self._encoder], materialize_grads=True)
        self.optimiser.step(gradients[: len(self._trained)])
        return [part * self._settings.joint / self._settings.members for part in gradients[len(self._trained) :]]

    def state_dict(self) -> State:
        return {"reward": self.model.state_dict(), "optimiser": self.optimiser.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self.model.load_state_dict(state["reward"])
        if state["optimiser"]:
            self.optimiser.load_state_dict(state["optimiser"])

    def _dataset(self, labels: Sequence[Label]) -> PreferenceDataset | None:
        """There is none in answers that prefer nothing."""
        return PreferenceDataset(labels, self.segments, self.model, self._settings) if any_preference(labels) else None

    def _share(self, labels: list[Label], count: int) -> list[Label]:
        """No more than a fit can train on, since scoring clips of images costs about as much. Some are the latest."""
        latest = min(count // LATEST_ONE_IN, len(labels))
        drawn = self._rng.permutation(len(labels) - latest)[: count - latest]
        return [labels[place] for place in sorted(drawn)] + labels[len(labels) - latest :]

    def _errors(self, dataset: PreferenceDataset, trust: np.ndarray) -> list[Tensor]:
        """For each table, the chance that each row is a random answer."""
        errors = (1 - (1 - self._settings.rater_error) * trust).clip(MIN_ERROR, 1 - MIN_ERROR).astype(np.float32)
        return [self.model.tensor(errors[table.places]) for table in dataset.tables]

    def _loss(self, dataset: PreferenceDataset, errors: Sequence[Tensor], l2: AdaptiveL2) -> Tensor:
        """An estimate, from a batch of each table, of an answer's loss summed over members."""
        totals = []
        for table, error in zip(dataset.tables, errors, strict=True):
            answers, count = table.weights.sum(), min(self._settings.batch, len(table.weights))
            rows = self._rng.choice(len(table.weights), count, p=table.weights / answers)
            outputs, counts = dataset.sampled_outputs(table.spans[rows], self._rng), table.counts[:, rows]
            losses = KINDS[table.kind].losses(self.model.sharpness * outputs.mean(-1), table.targets[rows], error[rows])
            l2.observe(losses, counts)
            if self._settings.output_l1:
                losses = losses + self._settings.output_l1 * _activity(outputs)
            totals.append((losses * counts).sum() * float(answers / count))
        return torch.stack(totals).sum() / len(dataset.labels)


def _activity(outputs: Tensor) -> Tensor:
    """How far each row's steps stand out. Few are events, yet a net could explain an answer by a little of each."""
    usual = outputs.detach().flatten(1).median(1).values
    return (outputs - usual[:, None, None, None]).abs().mean((2, 3))
