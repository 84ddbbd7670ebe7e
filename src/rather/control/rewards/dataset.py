"""Answers laid out for training: tables of what they say, and the steps that they are about."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from rather.control.data.segments import Segment
from rather.control.rewards.ensemble import Features, RewardEnsemble
from rather.control.rewards.settings import RewardSettings
from rather.feedback.predictions import sample_counts
from rather.feedback.records import Label


@dataclass(frozen=True)
class Table:
    """The answers of one kind about one number of clips. An answer about steps has a row for each."""

    kind: str
    spans: np.ndarray  # [rows, k, 3]: the first step among all clips', real steps, and steps with padding
    targets: Tensor  # [rows, outcomes]
    weights: np.ndarray  # [rows], summing to 1 for each answer
    places: np.ndarray  # [rows]: of their answers among the data set's
    counts: Tensor  # [members, rows]: how often a row is in a member's sample


class PreferenceDataset:
    """The answers of one fit, and the segments that they are about."""

    def __init__(
        self, labels: Sequence[Label], segments: Mapping[str, Segment], model: RewardEnsemble, settings: RewardSettings
    ) -> None:
        self.labels, self._segments, self._model, self._settings = labels, segments, model, settings
        self._ids = list(dict.fromkeys(item for label in labels for item in label.query.items))
        self._steps, self._padding = np.array([(each.steps, each.padding) for each in self.clips()]).T
        self._firsts = self._steps.cumsum() - self._steps
        self.has_ending = bool(self._padding.any())
        self.tables = self._tables()
        self._features: Features | None = None

    def clips(self) -> "map[Segment]":
        return map(self._segments.__getitem__, self._ids)

    def outputs(self) -> dict[str, np.ndarray]:
        """For each clip, [members, steps + padding]."""
        return dict(zip(self._ids, self._model.step_outputs(self.clips()), strict=True))

    def real(self, outputs: Mapping[str, np.ndarray]) -> np.ndarray:
        """Those outputs side by side, without the padding."""
        return np.hstack([each[:, :steps] for each, steps in zip(outputs.values(), self._steps, strict=True)])

    def sampled_outputs(self, spans: np.ndarray, rng: np.random.Generator) -> Tensor:
        """[members, rows, k, points], for a few steps of a random crop, so that long clips cost no more."""
        first, real, padded = spans.transpose(2, 0, 1)[..., None]
        model, settings = self._model, self._settings
        points = min(settings.points, int(padded.max()))
        # The clips of a query share their crop, so that one that ended sooner still shows it.
        kept = rng.uniform(settings.crop, 1, (len(spans), 1, 1))
        offset = rng.random(kept.shape) * (1 - kept)
        strata = (np.arange(points) + rng.random((len(spans), 1, points))) / points
        steps = ((offset + kept * strata) * padded).astype(int)  # [rows, k, points]
        outputs = model.logits(self._gathered((first + np.minimum(steps, real - 1)).ravel()), training=True)[..., 0]
        outputs = outputs.where(model.tensor(steps < real).ravel(), model.absorbing)
        return outputs.view(-1, *steps.shape)

    def _gathered(self, steps: np.ndarray) -> Features:
        """Vectors are laid out once. Images would not fit, so they are read from the store for each batch."""
        if self._model.encoder is None:
            self._features = self._features or self._model.segment_features(list(self.clips()))
            return self._features[steps]
        owners = self._firsts.searchsorted(steps, "right") - 1
        read = {owner: self._segments[self._ids[owner]] for owner in set(owners)}
        places = zip(owners, steps - self._firsts[owners], strict=True)
        return self._model.segment_features([read[owner].single_step(step) for owner, step in places])

    def _tables(self) -> list[Table]:
        spans = dict(
            zip(self._ids, zip(self._firsts, self._steps, self._steps + self._padding, strict=True), strict=True)
        )
        rows, tensor = defaultdict(list), self._model.tensor
        for place, label in enumerate(self.labels):
            whole = [spans[id] for id in label.query.items]
            counts = sample_counts(label.query, self._settings.members, self._settings.bootstrap)
            for outcomes, step, weight in label.answer.targets(len(whole)):
                about = whole if step is None else [(whole[0][0] + step, 1, 1)]
                rows[label.query.kind, len(about)].append((about, outcomes, weight, place, counts))
        tables = []
        for (kind, _), group in rows.items():
            abouts, targets, weights, places, counts = map(np.array, zip(*group, strict=True))
            tables.append(Table(kind, abouts, tensor(targets), weights, places, tensor(counts.T)))
        return tables
