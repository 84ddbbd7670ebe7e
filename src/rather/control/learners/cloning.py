"""Behaviour cloning: fits a policy of any of our forms to the actions that it is shown."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from rather.control.envs.masks import ILLEGAL
from rather.control.nets.mlp import Mlp
from rather.control.nets.optimiser import Adam
from rather.control.policies.policy import Policy

LOG_STD = -1.5  # of a clone's continuous actions in training: enough to explore, and too little to lose the skill
SMOOTHING = 0.1  # likewise, for its discrete ones
BATCH, PICTURED_BATCH, LEARNING_RATE, WEIGHT_DECAY = 256, 64, 3e-3, 0.05
EDGE = 0.995  # of the bounds, beyond which tanh would pass no gradient on to a learner


class Cloner:
    """`policy` is a copy of the one that it is given, whose input normalisation must have been fitted."""

    def __init__(self, like: Policy, rng: np.random.Generator) -> None:
        self.policy, self._rng = deepcopy(like), rng
        sizes = [len(like.layers[0][0]), *(len(biases) for _, biases in like.layers)]
        self._net, encoder = Mlp(1, sizes, like.activation, rng), self.policy.encoder
        self._net.load(like.layers, like.activation)
        parameters = [*self._net.parameters, *(encoder.parameters if encoder else [])]
        self._optimiser = Adam(parameters, LEARNING_RATE, WEIGHT_DECAY)
        if like.log_std is not None:
            self.policy.log_std = np.full_like(like.log_std, LOG_STD)

    def fit(self, observations: np.ndarray, actions: np.ndarray, updates: int, masks: np.ndarray | None = None) -> None:
        """The step size falls to 0 within each call."""
        pictured = self.policy.encoder is not None
        for update in range(updates):
            rows = self._rng.integers(len(actions), size=PICTURED_BATCH if pictured else BATCH)
            self._optimiser.learning_rate = LEARNING_RATE / (1 + 4 * pictured) * (1 - update / updates)
            outputs = self._outputs(observations[rows])
            legal = None if masks is None else torch.from_numpy(masks[rows])
            self._optimiser.descend(self._loss(outputs, torch.from_numpy(actions[rows]), legal))
        self.policy.layers = self._net.first_member()

    def _outputs(self, observations: np.ndarray) -> Tensor:
        policy = self.policy
        inputs = torch.from_numpy(policy.inputs.standardise(policy.spaces.observation.numbers(observations)))
        if policy.encoder:
            inputs = torch.cat([inputs, policy.encoder(observations[:, None], training=True)[0]], -1)
        return self._net(inputs)[0]

    def _loss(self, outputs: Tensor, actions: Tensor, legal: Tensor | None) -> Tensor:
        layout = self.policy.spaces.action
        if self.policy.log_std is None:
            means, log_std = outputs.chunk(2, -1)
            return (means.tanh() - EDGE * actions).square().mean() + 0.1 * (log_std - LOG_STD).square().mean()
        loss = (outputs - actions)[:, layout.continuous].square().sum() / actions.numel()
        legal = torch.ones_like(actions, dtype=torch.bool) if legal is None else legal
        for columns in layout.choices:
            allowed = legal[:, columns]
            targets = (1 - SMOOTHING) * actions[:, columns] + SMOOTHING * allowed / allowed.sum(1, keepdim=True)
            loss = loss + cross_entropy(outputs[:, columns].where(allowed, ILLEGAL), targets)
        return loss
