"""Fits the reward model to answers of any kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rather.control.clips import Segment
from rather.control.lesson import Lesson
from rather.control.net_settings import RewardSettings
from rather.control.nets import Adam, array
from rather.control.regularisation import AdaptiveL2
from rather.control.reward import RewardModel
from rather.feedback import reliability
from rather.feedback.answers import KINDS
from rather.feedback.calls import Call, held_out_calls, tally
from rather.feedback.records import Label

MIN_ERROR = 1e-6  # keeps the logarithm finite
LATEST_ONE_IN = 4  # of the answers in a fit that takes only some


@dataclass(frozen=True)
class Fit:
    loss: float
    left_out: int  # answers that seemed too unlikely
    calls: list[Call]
    raters: dict[str, reliability.Reliability]
    outputs: dict[str, np.ndarray]  # for each clip, [members, steps + padding]


class Fitter:
    def __init__(self, model: RewardModel, settings: RewardSettings, rng: np.random.Generator) -> None:
        self._model, self._settings, self._rng = model, settings, rng
        self._eyes = model.eyes.parameters if model.eyes else []
        self._trained = [
            *(model.parameters if settings.sparsity else model.ungated),
            *([] if settings.joint else self._eyes),
        ]
        self.optimiser = Adam(self._trained, settings.learning_rate, settings.weight_decay, settings.l2)
        self._joint: tuple[Lesson, list[Tensor]] | None = None

    def forget(self, untrained: RewardModel) -> None:
        """Takes the weights of a new model, and nothing of what the optimiser has gathered."""
        self._model.restore(untrained.state())
        weights = array(self.optimiser.weights)
        self.optimiser.restore(
            {"vectors": np.stack([weights, 0 * weights, 0 * weights]), "count": 0, "l2": self._settings.l2}
        )
        self._joint = None

    def take_up(self, labels: Sequence[Label], shelf: Mapping[str, Segment]) -> None:
        """Gives the joint loss its answers, which all count alike there."""
        lesson = self._lesson(self._usable(labels), shelf)
        self._joint = (lesson, self._errors(lesson, np.ones(len(lesson.labels)))) if lesson else None

    def fit(self, labels: Sequence[Label], shelf: Mapping[str, Segment]) -> Fit | None:
        """Trains on from where the last fit ended."""
        model, settings, labels = self._model, self._settings, self._usable(labels)
        epochs = settings.epochs if model.informed else max(settings.epochs, settings.first_epochs)
        updates = max(settings.updates, int(epochs * len(labels) / settings.batch))
        if settings.joint:
            self.take_up(labels, shelf)
        # Raters are weighed by all that they have said, and shared eyes have changed what every clip scores.
        brief = epochs < 1 and not settings.joint and len({label.rater for label in labels}) == 1
        lesson = self._lesson(self._share(labels, updates * settings.batch), shelf) if brief else None
        lesson = lesson or self._lesson(labels, shelf)
        if lesson is None:
            model.silence()
            return None
        model.calibrate(lesson.clips())

        # The reward and the answers' reliability are estimated in turn, each given the other.
        weigh = model.informed and (settings.weigh_raters or settings.least_chance)
        calls = self._calls(lesson, lesson.outputs()) if weigh else []
        trust = reliability.trust(lesson.labels, calls, settings.weigh_raters, settings.least_chance)
        errors, l2 = self._errors(lesson, trust), AdaptiveL2(self.optimiser)
        for _ in range(updates):
            loss = self._loss(lesson, errors, l2)
            self.optimiser.descend(loss + settings.sparsity * model.gates.abs().sum())

        outputs = lesson.outputs()
        model.normalise(lesson.real(outputs), lesson.has_ending or (brief and model.ending != 0))
        calls, left_out = self._calls(lesson, outputs), int((trust == 0).sum())
        return Fit(loss.item() / settings.members, left_out, calls, reliability.estimate(tally(calls)), outputs)

    def joint_gradients(self) -> list[Tensor]:
        """The preference term of the joint loss: steps the reward's head, and gives the gradients for shared eyes."""
        if self._joint is None:
            return list(map(torch.zeros_like, self._eyes))
        loss = self._loss(*self._joint, AdaptiveL2(self.optimiser))
        gradients = torch.autograd.grad(loss, [*self._trained, *self._eyes], materialize_grads=True)
        self.optimiser.step(gradients[: len(self._trained)])
        return [part * self._settings.joint / self._settings.members for part in gradients[len(self._trained) :]]

    def _usable(self, labels: Sequence[Label]) -> list[Label]:
        return [label for label in labels if label.answer.kind != "skip"][-self._settings.window :]

    def _lesson(self, labels: Sequence[Label], shelf: Mapping[str, Segment]) -> Lesson | None:
        """There is none in answers that prefer nothing."""
        prefers = any(any(label.verdicts().values()) for label in labels)
        return Lesson(labels, shelf, self._model, self._settings) if prefers else None

    def _share(self, labels: list[Label], count: int) -> list[Label]:
        """No more than a fit can train on, since scoring clips of images costs about as much. Some are the latest."""
        latest = min(count // LATEST_ONE_IN, len(labels))
        drawn = self._rng.permutation(len(labels) - latest)[: count - latest]
        return [labels[place] for place in sorted(drawn)] + labels[len(labels) - latest :]

    def _errors(self, lesson: Lesson, trust: np.ndarray) -> list[Tensor]:
        """For each table, the chance that each row is a random answer."""
        errors = (1 - (1 - self._settings.rater_error) * trust).clip(MIN_ERROR, 1 - MIN_ERROR).astype(np.float32)
        return [self._model.net.tensor(errors[table.places]) for table in lesson.tables]

    def _loss(self, lesson: Lesson, errors: Sequence[Tensor], l2: AdaptiveL2) -> Tensor:
        """An estimate, from a batch of each table, of an answer's loss summed over members."""
        totals = []
        for table, error in zip(lesson.tables, errors, strict=True):
            answers, count = table.weights.sum(), min(self._settings.batch, len(table.weights))
            rows = self._rng.choice(len(table.weights), count, p=table.weights / answers)
            scores, counts = lesson.sampled_scores(table.spans[rows], self._rng), table.counts[:, rows]
            losses = KINDS[table.kind].losses(scores, table.targets[rows], error[rows])
            l2.observe(losses, counts)
            totals.append((losses * counts).sum() * float(answers / count))
        return torch.stack(totals).sum() / len(lesson.labels)

    def _calls(self, lesson: Lesson, outputs: Mapping[str, np.ndarray]) -> list[Call]:
        scores = {id: self._model.sharpness * each for id, each in outputs.items()}
        return held_out_calls(lesson.labels, scores, self._settings.rater_error, self._settings.bootstrap)
