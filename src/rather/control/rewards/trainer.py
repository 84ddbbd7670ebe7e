"""Fits the reward model to answers of any kind."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from rather.control.data.episodes import Window
from rather.control.data.segments import Segment
from rather.control.nets.optimiser import Adam
from rather.control.nets.tensors import array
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


class RewardTrainer:
    """The loop's reward model for control: an ensemble, its optimiser, and the segments that were rated.

    `build` makes an untrained ensemble.
    """

    def __init__(
        self,
        ensemble: RewardEnsemble,
        build: Callable[[], RewardEnsemble],
        segments: Mapping[str, Segment],
        settings: RewardSettings,
        rng: np.random.Generator,
    ) -> None:
        self.ensemble, self._build, self.segments, self._settings, self._rng = ensemble, build, segments, settings, rng
        self._encoder = ensemble.encoder.parameters if ensemble.encoder else []
        own = ensemble.parameters if settings.sparsity else ensemble.ungated
        self._trained = [*own, *([] if settings.joint else self._encoder)]
        self.optimiser = Adam(self._trained, settings.learning_rate, settings.weight_decay, settings.l2)
        self.outputs: dict[str, np.ndarray] = {}  # for each segment of the last fit, [members, steps + padding]
        self._joint: tuple[PreferenceDataset, list[Tensor]] | None = None

    @property
    def informed(self) -> bool:
        return self.ensemble.informed

    def least_chance(self) -> float:
        """Among few answers, a handful of wrong ones can decide the reward. Among many, the surprises are news."""
        settings = self._settings
        return self.ensemble.grown(settings.least_chance, 0) if settings.full_at else settings.least_chance

    def scores(self, candidates: Sequence[Window]) -> np.ndarray:
        if self.ensemble.encoder and not self.informed:  # looking would take long, and tell nothing
            return np.zeros((self._settings.members, len(candidates)))
        return self.ensemble.scores([window.segment for window in candidates])

    def load(self, labels: Sequence[Label]) -> Sequence[Label]:
        settings, labels, self.outputs = self._settings, list(labels[-self._settings.window :]), {}
        epochs = settings.epochs if self.informed else max(settings.epochs, settings.first_epochs)
        self._updates = max(settings.updates, int(epochs * len(labels) / settings.batch))
        self.load_joint(labels)
        # Raters are weighed by all that they have said, and a shared CNN has changed what every segment scores.
        self._brief = epochs < 1 and not settings.joint and len({label.rater for label in labels}) == 1
        some = self._dataset(self._share(labels, self._updates * settings.batch)) if self._brief else None
        if not (dataset := some or self._dataset(labels)):
            self.ensemble.silence()
            return []
        self._loaded = dataset
        self.ensemble.calibrate(dataset.clips())
        return dataset.labels

    def predictions(self) -> list[Prediction]:
        outputs, sharpness = self.outputs or self._loaded.outputs(), self.ensemble.architecture.sharpness
        scores = {id: sharpness * each for id, each in outputs.items()}
        return held_out_predictions(self._loaded.labels, scores, self._settings.rater_error, self._settings.bootstrap)

    def fit(self, weights: np.ndarray) -> float:
        model, dataset = self.ensemble, self._loaded
        if full_at := self._settings.full_at:
            model.capacity = min(1, float(weights.sum()) / full_at)
        errors, l2 = self._errors(dataset, weights), AdaptiveL2(self.optimiser)
        for _ in range(self._updates):
            loss = self._loss(dataset, errors, l2)
            self.optimiser.descend(loss + self._settings.sparsity * model.gates.abs().sum())
        if not loss.isfinite():
            raise RatherError(
                "The reward model diverged: its loss is NaN. Lower reward.learning_rate, or mend the net."
            )
        self.outputs = dataset.outputs()
        model.normalise(dataset.real(self.outputs), dataset.has_ending or (self._brief and model.ending != 0))
        return loss.item() / self._settings.members

    def forget(self) -> None:
        self.ensemble.load_state_dict(self._build().state_dict())
        vectors = np.outer(
            np.array([1, 0, 0], np.float32), array(self.optimiser.weights)
        )  # the weights, and no moments
        self.optimiser.load_state_dict({"vectors": vectors, "count": 0, "l2": self._settings.l2})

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
        return {"ensemble": self.ensemble.state_dict(), "optimiser": self.optimiser.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self.ensemble.load_state_dict(state["ensemble"])
        self.optimiser.load_state_dict(state["optimiser"])

    def _dataset(self, labels: Sequence[Label]) -> PreferenceDataset | None:
        """There is none in answers that prefer nothing."""
        prefers = any(any(label.verdicts().values()) for label in labels)
        return PreferenceDataset(labels, self.segments, self.ensemble, self._settings) if prefers else None

    def _share(self, labels: list[Label], count: int) -> list[Label]:
        """No more than a fit can train on, since scoring clips of images costs about as much. Some are the latest."""
        latest = min(count // LATEST_ONE_IN, len(labels))
        drawn = self._rng.permutation(len(labels) - latest)[: count - latest]
        return [labels[place] for place in sorted(drawn)] + labels[len(labels) - latest :]

    def _errors(self, dataset: PreferenceDataset, trust: np.ndarray) -> list[Tensor]:
        """For each table, the chance that each row is a random answer."""
        errors = (1 - (1 - self._settings.rater_error) * trust).clip(MIN_ERROR, 1 - MIN_ERROR).astype(np.float32)
        return [self.ensemble.tensor(errors[table.places]) for table in dataset.tables]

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
