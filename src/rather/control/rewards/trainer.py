"""Fits the reward model to answers of any kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rather.control.data.segments import Segment
from rather.control.nets.optimiser import Adam
from rather.control.nets.tensors import array
from rather.control.rewards.dataset import PreferenceDataset
from rather.control.rewards.ensemble import RewardEnsemble
from rather.control.rewards.regularisation import AdaptiveL2
from rather.control.rewards.settings import RewardSettings
from rather.feedback import reliability
from rather.feedback.answers import KINDS
from rather.feedback.predictions import Prediction, held_out_predictions, tally
from rather.feedback.records import Label

MIN_ERROR = 1e-6  # keeps the logarithm finite
LATEST_ONE_IN = 4  # of the answers in a fit that takes only some


@dataclass(frozen=True)
class Fit:
    loss: float
    left_out: int  # answers that seemed too unlikely
    predictions: list[Prediction]
    raters: dict[str, reliability.Reliability]
    outputs: dict[str, np.ndarray]  # for each clip, [members, steps + padding]


class RewardTrainer:
    def __init__(self, model: RewardEnsemble, settings: RewardSettings, rng: np.random.Generator) -> None:
        self._model, self._settings, self._rng = model, settings, rng
        self._encoder = model.encoder.parameters if model.encoder else []
        self._trained = [
            *(model.parameters if settings.sparsity else model.ungated),
            *([] if settings.joint else self._encoder),
        ]
        self.optimiser = Adam(self._trained, settings.learning_rate, settings.weight_decay, settings.l2)
        self._joint: tuple[PreferenceDataset, list[Tensor]] | None = None

    def forget(self, untrained: RewardEnsemble) -> None:
        """Takes the weights of a new model, and nothing of what the optimiser has gathered."""
        self._model.load_state_dict(untrained.state_dict())
        weights = array(self.optimiser.weights)
        self.optimiser.load_state_dict(
            {"vectors": np.stack([weights, 0 * weights, 0 * weights]), "count": 0, "l2": self._settings.l2}
        )
        self._joint = None

    def take_up(self, labels: Sequence[Label], segments: Mapping[str, Segment]) -> None:
        """Gives the joint loss its answers, which all count alike there."""
        dataset = self._dataset(self._usable(labels), segments)
        self._joint = (dataset, self._errors(dataset, np.ones(len(dataset.labels)))) if dataset else None

    def fit(self, labels: Sequence[Label], segments: Mapping[str, Segment]) -> Fit | None:
        """Trains on from where the last fit ended."""
        model, settings, labels = self._model, self._settings, self._usable(labels)
        epochs = settings.epochs if model.informed else max(settings.epochs, settings.first_epochs)
        updates = max(settings.updates, int(epochs * len(labels) / settings.batch))
        if settings.joint:
            self.take_up(labels, segments)
        # Raters are weighed by all that they have said, and shared eyes have changed what every clip scores.
        brief = epochs < 1 and not settings.joint and len({label.rater for label in labels}) == 1
        dataset = self._dataset(self._share(labels, updates * settings.batch), segments) if brief else None
        dataset = dataset or self._dataset(labels, segments)
        if dataset is None:
            model.silence()
            return None
        model.calibrate(dataset.clips())

        # The reward and the answers' reliability are estimated in turn, each given the other.
        weigh = model.informed and (settings.weigh_raters or settings.least_chance)
        predictions = self._predictions(dataset, dataset.outputs()) if weigh else []
        trust = reliability.trust(dataset.labels, predictions, settings.weigh_raters, settings.least_chance)
        errors, l2 = self._errors(dataset, trust), AdaptiveL2(self.optimiser)
        for _ in range(updates):
            loss = self._loss(dataset, errors, l2)
            self.optimiser.descend(loss + settings.sparsity * model.gates.abs().sum())

        outputs = dataset.outputs()
        model.normalise(dataset.real(outputs), dataset.has_ending or (brief and model.ending != 0))
        predictions, left_out = self._predictions(dataset, outputs), int((trust == 0).sum())
        return Fit(
            loss.item() / settings.members, left_out, predictions, reliability.estimate(tally(predictions)), outputs
        )

    def joint_gradients(self) -> list[Tensor]:
        """The preference term of the joint loss: steps the reward's head, and gives the gradients for shared eyes."""
        if self._joint is None:
            return list(map(torch.zeros_like, self._encoder))
        loss = self._loss(*self._joint, AdaptiveL2(self.optimiser))
        gradients = torch.autograd.grad(loss, [*self._trained, *self._encoder], materialize_grads=True)
        self.optimiser.step(gradients[: len(self._trained)])
        return [part * self._settings.joint / self._settings.members for part in gradients[len(self._trained) :]]

    def _usable(self, labels: Sequence[Label]) -> list[Label]:
        return [label for label in labels if label.answer.kind != "skip"][-self._settings.window :]

    def _dataset(self, labels: Sequence[Label], segments: Mapping[str, Segment]) -> PreferenceDataset | None:
        """There is none in answers that prefer nothing."""
        prefers = any(any(label.verdicts().values()) for label in labels)
        return PreferenceDataset(labels, segments, self._model, self._settings) if prefers else None

    def _share(self, labels: list[Label], count: int) -> list[Label]:
        """No more than a fit can train on, since scoring clips of images costs about as much. Some are the latest."""
        latest = min(count // LATEST_ONE_IN, len(labels))
        drawn = self._rng.permutation(len(labels) - latest)[: count - latest]
        return [labels[place] for place in sorted(drawn)] + labels[len(labels) - latest :]

    def _errors(self, dataset: PreferenceDataset, trust: np.ndarray) -> list[Tensor]:
        """For each table, the chance that each row is a random answer."""
        errors = (1 - (1 - self._settings.rater_error) * trust).clip(MIN_ERROR, 1 - MIN_ERROR).astype(np.float32)
        return [self._model.net.tensor(errors[table.places]) for table in dataset.tables]

    def _loss(self, dataset: PreferenceDataset, errors: Sequence[Tensor], l2: AdaptiveL2) -> Tensor:
        """An estimate, from a batch of each table, of an answer's loss summed over members."""
        totals = []
        for table, error in zip(dataset.tables, errors, strict=True):
            answers, count = table.weights.sum(), min(self._settings.batch, len(table.weights))
            rows = self._rng.choice(len(table.weights), count, p=table.weights / answers)
            scores, counts = dataset.sampled_scores(table.spans[rows], self._rng), table.counts[:, rows]
            losses = KINDS[table.kind].losses(scores, table.targets[rows], error[rows])
            l2.observe(losses, counts)
            totals.append((losses * counts).sum() * float(answers / count))
        return torch.stack(totals).sum() / len(dataset.labels)

    def _predictions(self, dataset: PreferenceDataset, outputs: Mapping[str, np.ndarray]) -> list[Prediction]:
        scores = {id: self._model.sharpness * each for id, each in outputs.items()}
        return held_out_predictions(dataset.labels, scores, self._settings.rater_error, self._settings.bootstrap)
