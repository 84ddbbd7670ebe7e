"""Fits the reward model to answers of any kind."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rather.control.clips import Segment
from rather.control.config import RewardSettings
from rather.control.moments import Moments
from rather.control.nets import Adam
from rather.control.regularisation import AdaptiveL2
from rather.control.reward import RewardModel
from rather.feedback import reliability
from rather.feedback.answers import KINDS
from rather.feedback.calls import Call, held_out_calls, sample_counts, tally
from rather.feedback.records import Label

MIN_EPOCHS = 4
MIN_ERROR = 1e-6  # keeps the logarithm finite


@dataclass(frozen=True)
class Fit:
    loss: float
    calls: list[Call]
    raters: dict[str, reliability.Reliability]


@dataclass(frozen=True)
class Table:
    """The answers of one kind about one number of clips. An answer about steps has a row for each."""

    kind: str
    spans: np.ndarray  # [rows, k, 3]: the first row of the features, real steps, and steps with padding
    targets: Tensor  # [rows, outcomes]
    weights: np.ndarray  # [rows], summing to 1 for each answer
    raters: np.ndarray  # [rows]
    counts: Tensor  # [members, rows]: how often a row is in a member's sample


class Fitter:
    def __init__(self, model: RewardModel, settings: RewardSettings, rng: np.random.Generator) -> None:
        self._model, self._settings, self._rng, self._tensor = model, settings, rng, model.net.tensor
        trained = model.parameters if settings.sparsity else model.ungated
        self.optimiser = Adam(trained, settings.learning_rate, settings.weight_decay, settings.l2)

    def fit(self, labels: Sequence[Label], segments: Mapping[str, Segment]) -> Fit | None:
        """Trains on from where the last fit ended. Returns None if no answer prefers anything."""
        labels = [label for label in labels if label.answer.kind != "skip"]
        if not any(any(label.verdicts().values()) for label in labels):
            self._model.silence()
            return None
        clips = {item: segments[item] for label in labels for item in label.query.items}
        self._model.inputs = Moments(self._model.inputs.mean.shape)
        self._model.inputs.update(np.concatenate([clip.observations for clip in clips.values()]))
        features = self._model.segment_features(list(clips.values()))
        tables = self._tables(labels, clips)

        # The reward and the raters' reliability are estimated in turn, each given the other.
        raters = reliability.estimate(tally(self._calls(labels, clips))) if self._model.informed else {}
        errors = [self._errors(table, raters) for table in tables]
        updates = max(self._settings.updates, MIN_EPOCHS * len(labels) // self._settings.batch)
        l2 = AdaptiveL2(self.optimiser)
        for _ in range(updates):
            losses = [self._loss(table, error, features, l2) for table, error in zip(tables, errors, strict=True)]
            loss = torch.stack(losses).sum() / len(labels)
            self.optimiser.descend(loss + self._settings.sparsity * self._model.gates.abs().sum())

        self._model.normalise(features, saw_ending=any(clip.padding for clip in clips.values()))
        calls = self._calls(labels, clips)
        return Fit(loss.item() / self._settings.members, calls, reliability.estimate(tally(calls)))

    def _tables(self, labels: Sequence[Label], clips: Mapping[str, Segment]) -> list[Table]:
        firsts = dict(zip(clips, np.cumsum([0, *(clip.steps for clip in clips.values())]), strict=False))
        rows = defaultdict(list)
        for label in labels:
            query = label.query
            whole = [(firsts[id], clips[id].steps, clips[id].steps + clips[id].padding) for id in query.items]
            counts = sample_counts(query, self._settings.members, self._settings.bootstrap)
            for outcomes, step, weight in label.answer.targets(len(whole)):
                spans = whole if step is None else [(whole[0][0] + step, 1, 1)]
                rows[query.kind, len(spans)].append((spans, outcomes, weight, label.rater, counts))
        tables = []
        for (kind, _), group in rows.items():
            spans_, targets, weights, raters, counts = map(np.array, zip(*group, strict=True))
            tables.append(Table(kind, spans_, self._tensor(targets), weights, raters, self._tensor(counts.T)))
        return tables

    def _errors(self, table: Table, raters: Mapping[str, reliability.Reliability]) -> Tensor:
        """The chance that each row is a random answer."""
        weigh = self._settings.weigh_raters
        trust = np.array([raters[name].weight if weigh and name in raters else 1 for name in table.raters])
        errors = 1 - (1 - self._settings.rater_error) * trust
        return self._tensor(errors.clip(MIN_ERROR, 1 - MIN_ERROR).astype(np.float32))

    def _loss(self, table: Table, errors: Tensor, features: Tensor, l2: AdaptiveL2) -> Tensor:
        """An estimate, from one batch, of the table's loss summed over answers and members."""
        answers = table.weights.sum()
        count = min(self._settings.batch, len(table.weights))
        rows = self._rng.choice(len(table.weights), count, p=table.weights / answers)
        scores, counts = self._sampled_scores(table.spans[rows], features), table.counts[:, rows]
        losses = KINDS[table.kind].losses(scores, table.targets[rows], errors[rows])
        l2.observe(losses, counts)
        return (losses * counts).sum() * float(answers / count)

    def _sampled_scores(self, spans: np.ndarray, features: Tensor) -> Tensor:
        """Scores [members, rows, k] from a few steps of a random crop, so that long clips cost no more."""
        first, real, padded = spans.transpose(2, 0, 1)[..., None]
        points = min(self._settings.points, int(padded.max()))
        # The clips of a query share their crop, so that one that ended sooner still shows it.
        kept = self._rng.uniform(self._settings.crop, 1, (len(spans), 1, 1))
        offset = self._rng.random(kept.shape) * (1 - kept)
        strata = (np.arange(points) + self._rng.random((len(spans), 1, points))) / points
        steps = ((offset + kept * strata) * padded).astype(int)  # [rows, k, points]
        outputs = self._model.forward(features[(first + np.minimum(steps, real - 1)).ravel()])
        outputs = torch.where(self._tensor(steps < real).ravel(), outputs, self._model.absorbing)
        return self._model.sharpness * outputs.view(-1, *steps.shape).mean(-1)

    def _calls(self, labels: Sequence[Label], clips: Mapping[str, Segment]) -> list[Call]:
        outputs = self._model.step_outputs(list(clips.values()))
        scores = {id: self._model.sharpness * each for id, each in zip(clips, outputs, strict=True)}
        return held_out_calls(labels, scores, self._settings.rater_error, self._settings.bootstrap)
