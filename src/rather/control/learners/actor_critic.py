"""The nets of the policy-gradient learners, and the batches that they learn from."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from rather.control.learners.base import Task
from rather.control.learners.distribution import Distribution
from rather.control.learners.settings import OnPolicySettings
from rather.control.nets.cnn import CnnEncoder
from rather.control.nets.mlp import Mlp
from rather.control.policies.policy import FIRST_LOG_STD


class Batch(NamedTuple):
    """Steps of a rollout, one a row."""

    inputs: Tensor  # normalised numbers, then the features of any images
    samples: Tensor  # the actions, before they were clipped to their bounds
    log_probabilities: Tensor  # under the policy that drew the samples
    advantages: Tensor  # scaled
    returns: Tensor  # in the critic's units
    observations: np.ndarray  # for the CNN to encode again
    masks: Tensor | None = None  # of the legal actions, if any was not

    def ratios(self, distribution: Distribution) -> Tensor:
        """π(a|s) / π_old(a|s)"""
        return (distribution.log_probabilities(self.samples) - self.log_probabilities).exp()

    def minibatches(self, order: np.ndarray, size: int) -> list[Self]:
        places = torch.from_numpy(order).to(self.returns.device)
        observations = [self.observations[order[start : start + size]] for start in range(0, len(order), size)]
        columns = (column.index_select(0, places).split(size) for column in self[:-2])
        masks = [None] * len(observations) if self.masks is None else self.masks[places].split(size)
        return [type(self)(*part) for part in zip(*columns, observations, masks, strict=True)]


class ActorCritic:
    """An actor for any mix of actions, and a critic. With images they share a CNN."""

    def __init__(self, task: Task, settings: OnPolicySettings) -> None:
        observation, rng, device = task.spaces.observation, task.rng, task.device
        self.layout, self.numbers = task.spaces.action, observation.width
        self.encoder = CnnEncoder(observation, task.cnn, rng, device=device) if observation.images else None
        width = self.numbers + (self.encoder.width if self.encoder else 0)
        self.actor = Mlp(1, [width, *settings.hidden, self.layout.width], "tanh", rng, device, last_gain=0.01)
        for column, mean in zip(self.layout.continuous, settings.first_action, strict=False):
            self.actor.layers[-1][1][..., column] += mean
        self.critic = Mlp(1, [width, *settings.critic_hidden, 1], "tanh", rng, device)
        self.log_std = torch.full([len(self.layout.continuous)], FIRST_LOG_STD, device=device)
        self.encoder_parameters = self.encoder.parameters if self.encoder else []
        self.policy_parameters = [*self.actor.parameters, self.log_std, *self.encoder_parameters]

    def distribution(self, inputs: Tensor, masks: Tensor | None = None) -> Distribution:
        return Distribution(self.layout, self.actor(inputs)[0], self.log_std, masks)

    def values(self, inputs: Tensor) -> Tensor:
        return self.critic(inputs).ravel()

    def encoded(self, batch: Batch, training: bool) -> Batch:
        """With the features that the CNN now finds in its images."""
        if self.encoder is None:
            return batch
        features = self.encoder(batch.observations[:, None], training)[0]
        return batch._replace(inputs=torch.cat([batch.inputs[:, : self.numbers], features], -1))
