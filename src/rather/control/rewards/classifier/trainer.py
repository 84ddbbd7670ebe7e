"""Trains one classifier on balanced batches."""

from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.nets.cnn import CnnEncoder
from rather.control.nets.optimiser import Adam
from rather.control.nets.settings import CnnSettings
from rather.control.rewards.classifier.ensemble import ClassifierEnsemble
from rather.control.rewards.classifier.examples import Examples
from rather.control.rewards.ensemble import Architecture
from rather.settings import Settings

CHECKS = 15  # points on a loss curve
CHECKED = 384  # examples behind each
ACTION_SCALE = 8  # or one number is lost among the CNN's hundreds


class ClassifierSettings(Settings):
    """How the per-step classifiers are trained."""

    members: int = Field(3, ge=1, le=64, description="classifiers that vote")
    steps: int = Field(
        100_000, ge=1, le=100_000_000, description="played afresh for each member, and again for the test"
    )
    kept: int = Field(2000, ge=1, le=1_000_000, description="examples of each class that a member learns from, at most")
    updates: int = Field(1500, ge=1, le=1_000_000, description="gradient steps for each member")
    batch: int = Field(96, ge=3, le=65_536, description="examples in each, from all classes equally")
    learning_rate: float = Field(1e-3, gt=0, description="Adam's first step size")
    halvings: int = Field(3, ge=0, le=20, description="of the step size, at even intervals")
    weight_decay: float = Field(0.1, ge=0, description="decoupled, as in AdamW")
    seed: int = Field(0, ge=0, description="one seed gives one result")


class Losses(NamedTuple):
    """A point on a loss curve."""

    update: int
    training: float
    validation: float


class ClassifierTrainer:
    """Makes classifiers that scale their inputs alike, so that they can be merged into one ensemble."""

    def __init__(self, spaces: Spaces, stacked: bool, validation: Examples, rng: np.random.Generator) -> None:
        self._spaces, self._views, self._rng = spaces, 1 if stacked else 2, rng
        self._validation = self._balanced(validation, CHECKED)

    def ensemble(self, members: int) -> ClassifierEnsemble:
        layout, rng = self._spaces.observation, self._rng
        encoder = CnnEncoder(layout, CnnSettings(), rng, members, self._views) if layout.images else None
        model = ClassifierEnsemble(
            self._spaces, Architecture(members, (64,) if encoder else (64, 64), ACTION_SCALE), rng, encoder=encoder
        )
        steps = zip(*self._validation[:3], strict=True)
        model.calibrate(Segment(np.stack([before, after]), action[None], False, 0) for before, action, after in steps)
        return model

    def train(self, examples: Examples, settings: ClassifierSettings) -> tuple[ClassifierEnsemble, list[Losses]]:
        model, curve, recent = self.ensemble(1), [], []
        optimiser = Adam(model.learned, settings.learning_rate, settings.weight_decay)
        for update in range(1, settings.updates + 1):
            halved = (settings.halvings + 1) * (update - 1) // settings.updates
            optimiser.learning_rate = settings.learning_rate / 2**halved
            loss = _loss(model, self._balanced(examples, settings.batch))
            optimiser.descend(loss)
            recent.append(loss.item())
            if CHECKS * update // settings.updates > CHECKS * (update - 1) // settings.updates:
                with torch.no_grad():
                    curve.append(Losses(update, float(np.mean(recent)), _loss(model, self._validation).item()))
                recent.clear()
        return model, curve

    def _balanced(self, examples: Examples, count: int) -> Examples:
        groups = examples.by_class()
        return examples.pick(
            self._rng.permutation(np.concatenate([self._rng.choice(rows, count // len(groups)) for rows in groups]))
        )


def _loss(model: ClassifierEnsemble, examples: Examples) -> Tensor:
    logits = model.logits(model.features(*examples[:3]))[0]
    return torch.nn.functional.cross_entropy(logits, model.tensor(examples.classes))
