"""Proximal policy optimisation (Schulman et al. 2017)."""

import torch
from torch import Tensor

from rather.control.learners.actor_critic import Batch
from rather.control.learners.distribution import Distribution
from rather.control.learners.on_policy import OnPolicy
from rather.control.learners.settings import PpoSettings


class Ppo(OnPolicy[PpoSettings]):
    """Several epochs of minibatch steps on the clipped surrogate objective."""

    def policy_loss(self, distribution: Distribution, batch: Batch) -> Tensor:
        ratios, clip = batch.ratios(distribution), self.settings.clip
        surrogate = torch.minimum(ratios * batch.advantages, ratios.clamp(1 - clip, 1 + clip) * batch.advantages)
        return -surrogate.mean() - self.entropy_weight * distribution.entropy()

    def value_loss(self, values: Tensor, batch: Batch) -> Tensor:
        return 0.5 * (values - batch.returns).square().mean()

    def _improve(self, batch: Batch) -> None:
        for part in self._minibatches(batch, self.settings.epochs, self.settings.batch):
            self._step(part)

    def _measure(self, distribution: Distribution, batch: Batch) -> dict[str, Tensor | float]:
        clipped = (batch.ratios(distribution) - 1).abs() > self.settings.clip
        return super()._measure(distribution, batch) | {"train/clip_fraction": clipped.float().mean()}
