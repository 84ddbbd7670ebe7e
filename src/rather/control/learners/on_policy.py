"""What the policy-gradient learners share: an actor for any mix of actions, a critic, and advantages."""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from rather.control.data.rollout import Transitions
from rather.control.envs.images import as_bytes
from rather.control.learners.advantages import advantages
from rather.control.learners.base import Rewards, Task
from rather.control.learners.distribution import Distribution
from rather.control.learners.settings import OnPolicySettings
from rather.control.nets.cnn import CnnEncoder
from rather.control.nets.mlp import MINUS_ONE, Mlp
from rather.control.nets.optimiser import Adam
from rather.control.nets.tensors import array, overwrite
from rather.control.policies.policy import Policy
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import State

FIRST_LOG_STD = -0.5
RECURRING = 0.1  # the share of steps that come back to an observation, above which a greedy policy is apt to loop


class Batch(NamedTuple):
    inputs: Tensor  # as the policy perceived them
    samples: Tensor
    log_probabilities: Tensor  # under the policy that drew the samples
    gains: Tensor  # advantages, scaled
    returns: Tensor  # in the critic's units
    observations: np.ndarray  # for eyes to look at again
    masks: Tensor | None = None  # of the legal actions, if any was not

    def shuffled_parts(self, size: int, rng: np.random.Generator) -> list[Self]:
        order = rng.permutation(len(self.returns))
        places = torch.from_numpy(order).to(self.returns.device)
        observations = [self.observations[order[start : start + size]] for start in range(0, len(order), size)]
        columns = (column.index_select(0, places).split(size) for column in self[:-2])
        masks = [None] * len(observations) if self.masks is None else self.masks[places].split(size)
        return [type(self)(*part) for part in zip(*columns, observations, masks, strict=True)]


def recurring_share(steps: Transitions) -> float:
    """Of the steps, those whose observation has come before in the same episode."""
    ended, rows = steps.terminated | steps.truncated, np.concatenate(steps.observations)
    episodes = (ended.cumsum(0) - ended) * ended.shape[1] + np.arange(ended.shape[1])
    states = map(tuple, rows) if rows.dtype == object else as_bytes(rows)
    return 1 - len(set(zip(episodes.ravel().tolist(), states, strict=True))) / len(rows)


class OnPolicy:
    """A subclass says how to `_improve` the nets from one batch. Actor and critic share their eyes."""

    joint_gradients: Callable[[], list[Tensor]] | None = None  # of another loss on those eyes

    def __init__(self, task: Task, settings: OnPolicySettings) -> None:
        spaces, rng = task.spaces, task.rng
        self._common, self._gamma, self._rng, self._layout = settings, task.gamma, rng, spaces.action
        numbers, device = spaces.observation.width, task.device
        self._encoder = (
            CnnEncoder(spaces.observation, task.cnn, rng, device=device) if spaces.observation.images else None
        )
        width = numbers + (self._encoder.width if self._encoder else 0)
        self._actor = Mlp(1, [width, *settings.hidden, spaces.action.width], "tanh", rng, device, last_gain=0.01)
        for column, mean in zip(spaces.action.continuous, settings.first_action, strict=False):
            self._actor.layers[-1][1][..., column] += mean
        self._critic = Mlp(1, [width, *settings.critic_hidden, 1], "tanh", rng, device)
        self._log_std = torch.full([len(spaces.action.continuous)], FIRST_LOG_STD, device=device)
        self._policy_parameters = [
            *self._actor.parameters,
            self._log_std,
            *(self._encoder.parameters if self._encoder else []),
        ]
        self._optimiser = Adam([*self._policy_parameters, *self._critic.parameters], settings.learning_rate)
        self._returns = RunningMeanStd()  # the critic predicts returns in these standard units
        self._acting_log_std = array(self._log_std).copy()
        self.policy = Policy(
            spaces, RunningMeanStd((numbers,)), self._actor.first_member(), "tanh", self._acting_log_std, self._encoder
        )
        self._sampler = self.policy  # as it perceived the latest rollout
        self.horizon = settings.horizon

    def observe(self, transitions: Transitions, rewards: np.ndarray) -> None:
        policy = self.policy
        self._sampler = replace(policy, inputs=copy(policy.inputs))
        policy.inputs.update(policy.spaces.observation.numbers(transitions.observations))
        if self._layout.choices:
            policy.masked = policy.masked or not transitions.masks.all()
            policy.stochastic = policy.stochastic or recurring_share(transitions) > RECURRING
        if self._encoder:
            self._encoder.calibrate(np.concatenate(transitions.observations)[:, None])
        self._transitions, self._rewards = transitions, rewards

    def relabel(self, rewards: Rewards) -> None:
        """It keeps no experience."""

    def adopt(self, policy: Policy) -> None:
        assert policy.log_std is not None
        self._actor.load(policy.layers)
        overwrite([self._log_std], [policy.log_std])
        self.policy.inputs.load_state_dict(policy.inputs.state_dict())
        self.policy.stochastic = policy.stochastic
        if self._encoder and policy.encoder:
            self._encoder.load_state_dict(policy.encoder.state_dict())
        self._publish()

    def update(self, ending: float, remaining: float, critic_only: bool = False) -> None:
        steps = self._transitions
        values, ended = self.values(steps.observations, steps.seen), steps.terminated | steps.truncated
        next_values, unseen = np.roll(values, -1, axis=0), np.vstack([ended[:-1], np.ones_like(ended[:1])])
        next_values[unseen] = self.values(steps.next_observations[unseen])
        next_values[steps.terminated] = ending / (1 - self._gamma)
        rewards = self._rewards + steps.mixed_in
        gains = advantages(rewards, values, next_values, ended, self._gamma, self._common.gae_lambda)
        self._rescale(rewards, values + gains)

        inputs, samples = self._rows(steps.observations, steps.seen), self._actor.tensor(steps.samples).flatten(0, 1)
        masks = self._actor.tensor(steps.masks).flatten(0, 1) if self.policy.masked else None
        with torch.no_grad():
            log_probabilities = self._distribution(inputs, masks).log_probabilities(samples)
        scaled, returns = map(self._actor.tensor, (self._scaled(gains), self._returns.standardise(values + gains)))
        self._optimiser.learning_rate = self._common.learning_rate * (0.1 + 0.9 * remaining)
        observations = np.concatenate(steps.observations)
        batch = Batch(inputs, samples, log_probabilities, scaled.ravel(), returns.ravel(), observations, masks)
        if critic_only:
            self._fit_critic(batch)
        else:
            self._improve(batch)
            self._publish()

    @torch.no_grad()
    def values(self, observations: np.ndarray, seen: np.ndarray | None = None) -> np.ndarray:
        standard = array(self._critic(self._rows(observations, seen))).reshape(observations.shape[:-1])
        return np.asarray(standard * self._returns.spread + self._returns.mean)

    def _improve(self, batch: Batch) -> None:
        raise NotImplementedError

    @torch.inference_mode()
    def _fit_critic(self, batch: Batch, epochs: int = 4, size: int = 256) -> None:
        still = list(map(torch.zeros_like, self._policy_parameters))
        for _ in range(epochs):
            for part in batch.shuffled_parts(size, self._rng):
                self._optimiser.step([*still, *self._critic.gradients(*self._critic_slopes(part))])

    def _publish(self) -> None:
        self.policy.layers[:], self._acting_log_std[:] = self._actor.first_member(), array(self._log_std)

    def _rescale(self, rewards: np.ndarray, returns: np.ndarray) -> None:
        self._returns.update(returns)

    def _scaled(self, gains: np.ndarray) -> np.ndarray:
        return np.asarray((gains - gains.mean()) / (gains.std() + 1e-8))

    def _step(self, batch: Batch, clip: float = math.inf, max_norm: float | None = None) -> None:
        """One step on the value loss, less the entropy bonus and the advantage weighted and clipped as in PPO."""
        seen = self._encoder(batch.observations[:, None], training=True)[0] if self._encoder else None
        features = slice(self.policy.spaces.observation.width, None)
        with torch.inference_mode():
            if seen is not None:
                batch = batch._replace(inputs=torch.cat([batch.inputs[:, : features.start], seen], -1))
            (trace, at_outputs, at_log_std), critic = self._actor_slopes(batch, clip), self._critic_slopes(batch)
            actor = trace, at_outputs
            ours, critics = [*self._actor.gradients(*actor), at_log_std], self._critic.gradients(*critic)
        if seen is not None:
            with torch.no_grad():
                slopes = self._actor.input_slopes(*actor, features) + self._critic.input_slopes(*critic, features)
            ours += self._eye_gradients(seen, slopes)
        with torch.inference_mode():
            self._optimiser.step([*ours, *critics], max_norm)

    def _eye_gradients(self, seen: Tensor, slopes: Tensor) -> list[Tensor]:
        assert self._encoder
        gradients = list(torch.autograd.grad(seen, self._encoder.parameters, slopes))
        return list(map(torch.add, gradients, self.joint_gradients())) if self.joint_gradients else gradients

    def _actor_slopes(self, batch: Batch, clip: float) -> tuple[list[Tensor], Tensor, Tensor]:
        """Its trace, and the slopes at its outputs and at the log standard deviations."""
        trace = self._actor.trace(batch.inputs)
        distribution = Distribution(self._layout, trace[-1][0], self._log_std, batch.masks)
        ratios = (distribution.log_probabilities(batch.samples) - batch.log_probabilities).exp_()
        unclipped = (ratios + MINUS_ONE) * batch.gains.sign() < clip
        weights = (ratios * batch.gains * unclipped).div_(-ratios.numel())
        at_outputs, at_log_std = distribution.slopes(batch.samples, weights, -self._common.entropy)
        return trace, at_outputs[None], at_log_std

    def _critic_slopes(self, batch: Batch) -> tuple[list[Tensor], Tensor]:
        """Its trace, and the slopes of half the mean squared error."""
        trace = self._critic.trace(batch.inputs)
        return trace, (trace[-1] - batch.returns.unsqueeze(1)).div_(batch.returns.numel())

    def _distribution(self, inputs: Tensor, masks: Tensor | None = None) -> Distribution:
        return Distribution(self._layout, self._actor(inputs)[0], self._log_std, masks)

    def _rows(self, observations: np.ndarray, seen: np.ndarray | None) -> Tensor:
        return self._actor.tensor(self._sampler.perceive(observations, seen)).flatten(0, -2)

    def state_dict(self) -> State:
        return {
            "optimiser": self._optimiser.state_dict(),
            "inputs": self.policy.inputs.state_dict(),
            "returns": self._returns.state_dict(),
            "eyes": self._encoder and self._encoder.state_dict(),
            "masked": self.policy.masked,
            "stochastic": self.policy.stochastic,
        }

    def load_state_dict(self, state: State) -> None:
        self._optimiser.load_state_dict(state["optimiser"])
        self.policy.inputs.load_state_dict(state["inputs"])
        self.policy.masked, self.policy.stochastic = state["masked"], state["stochastic"]
        self._returns.load_state_dict(state["returns"])
        if self._encoder:
            self._encoder.load_state_dict(state["eyes"])
        self._publish()
