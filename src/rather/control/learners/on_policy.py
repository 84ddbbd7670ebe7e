"""What the policy-gradient learners share: from a rollout to advantages, and from their losses to a step."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from rather.control.data.rollout import Transitions
from rather.control.learners import endings, fast_gradients
from rather.control.learners.actor_critic import ActorCritic, Batch
from rather.control.learners.advantages import gae
from rather.control.learners.base import Learner, Task, learning_rate_decay
from rather.control.learners.distribution import NORMAL_ENTROPY, Distribution
from rather.control.learners.settings import OnPolicySettings
from rather.control.nets.optimiser import Adam
from rather.control.nets.tensors import array, finite, overwrite
from rather.control.policies.policy import Policy
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import State

METRIC_ROWS = 256  # of a rollout, evenly spaced

Table = TypeVar("Table", bound=OnPolicySettings)


class OnPolicy(Learner, Generic[Table]):
    """A subclass gives its two losses. It takes one step on their sum for each rollout, unless it says otherwise."""

    joint_gradients: Callable[[], list[Tensor]] | None = None  # of another loss on the CNN

    def __init__(self, task: Task, settings: Table) -> None:
        self.settings, self.horizon, self._gamma, self._rng = settings, settings.horizon, task.gamma, task.rng
        self.nets = nets = ActorCritic(task, settings)
        self._optimiser = Adam([*nets.policy_parameters, *nets.critic.parameters], settings.learning_rate)
        self.entropy_weight = settings.entropy  # of the bonus, in the latest update
        self._returns = RunningMeanStd()  # the critic predicts returns in these standard units
        self.policy = Policy(task.spaces, RunningMeanStd((nets.numbers,)), [], "tanh", None, nets.encoder)
        self._publish()
        self._sampler = self.policy  # with the normalisation that the latest rollout was played under
        self._latest: tuple[Batch, np.ndarray, np.ndarray] | None = None  # with its unscaled advantages and returns

    @abstractmethod
    def policy_loss(self, distribution: Distribution, batch: Batch) -> Tensor: ...

    @abstractmethod
    def value_loss(self, values: Tensor, batch: Batch) -> Tensor: ...

    def observe(self, transitions: Transitions, rewards: np.ndarray) -> None:
        self._sampler = replace(self.policy, inputs=copy(self.policy.inputs))
        super().observe(transitions, rewards)
        self._transitions, self._rewards, self._latest = transitions, rewards, None

    def update(self, ending: float, remaining: float, critic_only: bool = False) -> None:
        steps, tensor = self._transitions, self.nets.actor.tensor
        values, ended = self.values(steps.observations, steps.features), steps.terminated | steps.truncated
        next_values, last = np.roll(values, -1, axis=0), np.vstack([ended[:-1], np.ones_like(ended[:1])])
        next_values[last] = self.values(steps.next_observations[last])
        next_values[steps.terminated] = ending / (1 - self._gamma)
        practised = endings.practice(self.policy.inputs.count, remaining)
        self.entropy_weight = self.settings.entropy + (1 - practised) * self.settings.early_entropy
        rewards = self._rewards + steps.mixed_in
        rewards = rewards + endings.staged(rewards - ending, self._gamma, steps.terminated, self.settings, practised)
        advantages = gae(rewards, values, next_values, ended, self._gamma, self.settings.gae_lambda)
        returns = values + advantages
        self._rescale(rewards, returns)

        inputs, samples = self._inputs(steps.observations, steps.features), tensor(steps.samples).flatten(0, 1)
        masks = tensor(steps.masks).flatten(0, 1) if self.policy.masked else None
        with torch.no_grad():
            log_probabilities = self.nets.distribution(inputs, masks).log_probabilities(samples)
        scaled, targets = tensor(self._scaled(advantages)).ravel(), tensor(self._returns.standardise(returns)).ravel()
        batch = Batch(inputs, samples, log_probabilities, scaled, targets, np.concatenate(steps.observations), masks)
        self._latest = batch, advantages, returns
        self._optimiser.learning_rate = self.settings.learning_rate * learning_rate_decay(
            self._optimiser.count, remaining
        )
        if critic_only:
            self._fit_critic(batch, epochs=4, size=256)
        else:
            self._improve(batch)
            self._publish()

    @torch.no_grad()
    def values(self, observations: np.ndarray, features: np.ndarray | None = None) -> np.ndarray:
        standard = array(self.nets.values(self._inputs(observations, features))).reshape(observations.shape[:-1])
        return np.asarray(standard * self._returns.spread + self._returns.mean)

    @torch.no_grad()
    def metrics(self) -> dict[str, float]:
        if self._latest is None:
            return {}
        batch, advantages, returns = self._latest
        rows = np.linspace(0, returns.size - 1, min(returns.size, METRIC_ROWS)).astype(int)
        batch = self.nets.encoded(batch.minibatches(rows, METRIC_ROWS)[0], training=False)
        explained = 1 - advantages.var() / returns.var() if returns.var() else 0
        found = self._measure(self.nets.distribution(batch.inputs, batch.masks), batch)
        return finite(found | {"train/explained_variance": explained})

    def _measure(self, distribution: Distribution, batch: Batch) -> dict[str, Tensor | float]:
        log_ratios = distribution.log_probabilities(batch.samples) - batch.log_probabilities
        return {
            "train/policy_loss": self.policy_loss(distribution, batch),
            "train/value_loss": self.value_loss(self.nets.values(batch.inputs), batch),
            "train/entropy": distribution.entropy() + NORMAL_ENTROPY * len(self.nets.log_std),
            "train/approx_kl": (log_ratios.expm1() - log_ratios).mean(),
            "train/learning_rate": self._optimiser.learning_rate,
        }

    def _improve(self, batch: Batch) -> None:
        self._step(batch)

    def _step(self, batch: Batch) -> None:
        nets, batch = self.nets, self.nets.encoded(batch, training=True)
        if self._fast:
            clip = getattr(self.settings, "clip", math.inf)
            gradients = fast_gradients.actor_critic(nets, batch, clip, self.entropy_weight)
        else:
            loss = self.policy_loss(nets.distribution(batch.inputs, batch.masks), batch)
            gradients = self._optimiser.gradients(loss + self.value_loss(nets.values(batch.inputs), batch))
        if self.joint_gradients:
            shared = slice(len(nets.policy_parameters) - len(nets.encoder_parameters), len(nets.policy_parameters))
            gradients[shared] = map(torch.add, gradients[shared], self.joint_gradients())
        self._optimiser.step(gradients, self.settings.gradient_norm)

    def _fit_critic(self, batch: Batch, epochs: int, size: int, max_norm: float = 0) -> None:
        unmoved = list(map(torch.zeros_like, self.nets.policy_parameters))
        for part in self._minibatches(batch, epochs, size):
            if self._fast:
                gradients = unmoved + fast_gradients.squared_error(self.nets.critic, part.inputs, part.returns[:, None])
            else:
                gradients = self._optimiser.gradients(self.value_loss(self.nets.values(part.inputs), part))
            self._optimiser.step(gradients, max_norm)

    @cached_property
    def _fast(self) -> bool:
        return fast_gradients.covers(self.settings, self.policy_loss, self.value_loss)

    def _minibatches(self, batch: Batch, epochs: int, size: int) -> Iterator[Batch]:
        for _ in range(epochs):
            yield from batch.minibatches(self._rng.permutation(len(batch.returns)), size)

    def _rescale(self, rewards: np.ndarray, returns: np.ndarray) -> None:
        self._returns.update(returns)

    def _scaled(self, advantages: np.ndarray) -> np.ndarray:
        return np.asarray((advantages - advantages.mean()) / (advantages.std() + 1e-8))

    def _inputs(self, observations: np.ndarray, features: np.ndarray | None) -> Tensor:
        return self.nets.actor.tensor(self._sampler.preprocess(observations, features)).flatten(0, -2)

    def _publish(self) -> None:
        self.policy.layers, self.policy.log_std = self.nets.actor.first_member(), array(self.nets.log_std).copy()

    def adopt(self, policy: Policy) -> None:
        self.nets.actor.load(policy.layers, policy.activation)
        assert policy.log_std is not None
        overwrite([self.nets.log_std], [policy.log_std])
        self.policy.inputs.load_state_dict(policy.inputs.state_dict())
        self.policy.stochastic = policy.stochastic
        if self.nets.encoder and policy.encoder:
            self.nets.encoder.load_state_dict(policy.encoder.state_dict())
        self._publish()

    def state_dict(self) -> State:
        return {
            "optimiser": self._optimiser.state_dict(),
            "inputs": self.policy.inputs.state_dict(),
            "returns": self._returns.state_dict(),
            "eyes": self.nets.encoder and self.nets.encoder.state_dict(),
            "masked": self.policy.masked,
            "stochastic": self.policy.stochastic,
        }

    def load_state_dict(self, state: State) -> None:
        self._optimiser.load_state_dict(state["optimiser"])
        self.policy.inputs.load_state_dict(state["inputs"])
        self.policy.masked, self.policy.stochastic = state["masked"], state["stochastic"]
        self._returns.load_state_dict(state["returns"])
        if self.nets.encoder:
            self.nets.encoder.load_state_dict(state["eyes"])
        self._publish()
