"""Fits the reward model to the answers that stand, with each weighed by its rater's reliability."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rather.feedback import reliability
from rather.feedback.predictions import Prediction
from rather.feedback.records import ASSUMED, Label, fingerprint
from rather.loop.protocols import RewardModel
from rather.loop.teachers import Teacher
from rather.runs.checkpoints import State

REFITS = 8  # that a model makes at most to catch up, once it has had to forget


@dataclass(frozen=True)
class Fit:
    """What came of fitting. There is no loss if no answer prefers anything."""

    labels: Sequence[Label]
    loss: float | None = None
    predictions: list[Prediction] = field(default_factory=list)  # held out


class PreferenceTrainer:
    """Estimates the reward and the raters' reliability in turn, each given the other."""

    def __init__(self, model: RewardModel[Any], teacher: Teacher[Any], weigh_raters: bool = True) -> None:
        self.model, self._teacher = model, teacher
        self._weigh_raters = weigh_raters
        # Labels that are fitted beside the answers, but say nothing of the raters or the accuracy.
        self.assumed: Callable[[Sequence[Label]], Sequence[Label]] = lambda _: ()
        self.labels, self.revision, self.fingerprint = 0, 0, 0  # as they stood at the last fit
        self._fits, self._learned = 0, set[int]()  # behind the model: how many fits, and the ids of which answers
        self._checked = 0  # the revision at which those were last seen to stand

    def holds_retracted(self) -> bool:
        """Whether the model was trained on an answer that has since been changed, undone or excluded."""
        revision = self._teacher.revision()
        if revision != self._checked and not self._learned <= self._teacher.store.counted_ids():
            return True
        self._checked = revision
        return False

    def fit(self) -> Fit:
        with self._teacher.store.transaction():
            self.revision, labels = self._teacher.revision(), self._teacher.labels()
        standing, rounds = {label.id for label in labels if label.answer.kind != "skip"}, 1
        if not self._learned <= standing:  # training on would leave in the weights what was taken back
            self.model.forget()
            self._fits, rounds = 0, min(self._fits, REFITS)
        fit = self._fit_once(labels)
        for _ in range(rounds - 1):
            loss, fit = fit.loss, self._fit_once(labels)
            if fit.loss == loss:  # a model that is fitted afresh has nothing to catch up on
                break
        self.labels, self._learned = len(labels), standing if self._fits else set()
        self.fingerprint = fingerprint(label.id for label in labels)
        return fit

    def _fit_once(self, labels: Sequence[Label]) -> Fit:
        weighs = self.model.informed and self._weigh_raters and len({label.rater for label in labels}) > 1
        used = self.model.load([*self.assumed(labels), *(label for label in labels if label.answer.kind != "skip")])
        if not used:
            return Fit(labels)
        weights = reliability.label_weights(used, self._predictions() if weighs else [])
        loss, self._fits = self.model.fit(weights), self._fits + 1
        return Fit(labels, loss, self._predictions())

    def _predictions(self) -> list[Prediction]:
        return [each for each in self.model.predictions() if each.rater != ASSUMED]

    def state_dict(self) -> State:
        counts = {"labels": self.labels, "revision": self.revision, "fingerprint": self.fingerprint, "fits": self._fits}
        return counts | {"learned": np.array(sorted(self._learned), np.int64), "model": self.model.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self.labels, self.revision, self._fits = state["labels"], state["revision"], state["fits"]
        self.fingerprint, self._learned = state["fingerprint"], set(state["learned"].tolist())
        if state["model"]:  # an upgrade may have left it to be fitted again
            self.model.load_state_dict(state["model"])
