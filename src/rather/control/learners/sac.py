"""Soft actor-critic (Haarnoja et al. 2018), with PEBBLE's relabelled replay buffer."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from rather.control.data.rollout import Transitions
from rather.control.learners import endings, fast_gradients
from rather.control.learners.base import Learner, Rewards, Task, learning_rate_decay
from rather.control.learners.distribution import NORMAL_ENTROPY
from rather.control.learners.replay import ReplayBuffer
from rather.control.learners.settings import SacSettings
from rather.control.nets.mlp import Mlp
from rather.control.nets.optimiser import Adam
from rather.control.nets.tensors import array, finite, flatten, overwrite
from rather.control.policies.policy import LOG_STD_RANGE, Policy
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import State

FIRST_TEMPERATURE = 0.2
UPDATES_AT_ONCE = 16
DEMO_SHARE = 0.25  # of each batch, where there are demonstrations (Ball et al. 2023)
REVIVAL = 500  # updates between searches for dead units


class Batch(NamedTuple):
    """n-step transitions from the replay buffer, one a row, with normalised observations."""

    observations: Tensor
    critic_inputs: Tensor  # those, and the actions that were taken
    rewards: Tensor
    discounts: Tensor  # of what follows: 0 after a termination
    next_observations: Tensor
    next_noise: Tensor  # standard normal, for the reparameterisation trick
    noise: Tensor


class Sac(Learner):
    """A tanh-Gaussian actor, twin critics with target nets, and a learned temperature."""

    target_entropy = -1.0  # of each action

    def __init__(self, task: Task, settings: SacSettings) -> None:
        spaces, rng = task.spaces, task.rng
        self.settings, self._gamma, self._rng = settings, task.gamma, rng
        observation, action, hidden = spaces.observation.width, spaces.action.width, settings.hidden
        self.actor = Mlp(1, [observation, *hidden, 2 * action], "relu", rng, task.device, last_gain=0.1)
        self.critics, self.target_critics = (
            Mlp(2, [observation + action, *hidden, 1], "relu", rng, task.device) for _ in range(2)
        )
        self.log_temperature = torch.tensor([math.log(FIRST_TEMPERATURE)], device=task.device)
        self._actor_optimiser = Adam([*self.actor.parameters, self.log_temperature], settings.learning_rate)
        self._critic_optimiser = Adam(self.critics.parameters, settings.learning_rate)
        self._target_weights = flatten(self.target_critics.parameters).copy_(self._critic_optimiser.weights)
        self._replay = ReplayBuffer(spaces, settings.buffer_megabytes, task.envs)
        self._demos = ReplayBuffer(spaces, settings.buffer_megabytes, 1)
        self._fresh_steps = 0
        self._latest: Batch | None = None
        self.policy = Policy(spaces, RunningMeanStd((observation,)), self.actor.first_member(), "relu", None)
        self.horizon = math.ceil(UPDATES_AT_ONCE * settings.steps_per_update / task.envs)

    def critic_loss(self, batch: Batch) -> Tensor:
        errors = self.critics(batch.critic_inputs) - self.td_targets(batch)  # [2, rows, 1]
        return 0.5 * errors.square().mean(1).sum()

    def actor_loss(self, batch: Batch) -> Tensor:
        draws, log_std = self.draw(batch.observations, batch.noise)
        values = self.critics(torch.cat([batch.observations, draws.tanh()], -1))
        log_jacobian = 2 * (math.log(2) - draws - softplus(-2 * draws))  # log(1 − tanh²), without its rounding
        entropy = (NORMAL_ENTROPY + log_std + log_jacobian).sum(-1)
        return -values.mean() - self.log_temperature[0].detach().exp() * entropy.mean()

    def temperature_loss(self, batch: Batch) -> Tensor:
        return self.log_temperature[0] * (self.entropy(batch) - self.target_entropy)

    @torch.no_grad()
    def td_targets(self, batch: Batch) -> Tensor:
        # They have no entropy term. It would pay the agent for staying alive, which no rater asked for.
        actions = self.draw(batch.next_observations, batch.next_noise)[0].tanh_()
        values = self.target_critics(torch.cat([batch.next_observations, actions], -1)).amin(0)
        return batch.rewards.addcmul(batch.discounts, values)

    def draw(self, observations: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Actions before tanh, and their log standard deviations."""
        mean, log_std = self.actor(observations)[0].chunk(2, -1)
        log_std = log_std.clamp(*LOG_STD_RANGE)
        return mean.addcmul(log_std.exp(), noise), log_std

    def entropy(self, batch: Batch) -> Tensor:
        """Of one action dimension: the Gaussian's, less what tanh takes."""
        draws, log_std = self.draw(batch.observations, batch.noise)
        return (NORMAL_ENTROPY + log_std + (1 - draws.tanh().square() + 1e-6).log()).mean().detach()

    def observe(self, transitions: Transitions, rewards: np.ndarray) -> None:
        super().observe(transitions, rewards)
        self._replay.add(transitions, rewards)
        self._fresh_steps = rewards.size

    def demonstrate(self, transitions: Transitions, rewards: np.ndarray) -> None:
        self._demos.add(transitions, rewards)

    def relabel(self, rewards: Rewards) -> None:
        self._demos.relabel(rewards)
        self._replay.relabel(rewards)

    def update(self, ending: float, remaining: float, critic_only: bool = False) -> None:
        rate = self.settings.learning_rate * learning_rate_decay(self._critic_optimiser.count, remaining)
        self._actor_optimiser.learning_rate = self._critic_optimiser.learning_rate = rate
        batches = self._sample(ending, remaining)
        if self._critic_optimiser.count % REVIVAL + len(batches) >= REVIVAL and not critic_only:
            self._revive(batches)
        with torch.inference_mode(self._fast):
            for index, batch in enumerate(batches):
                self._critic_optimiser.step(self._critic_gradients(batch))
                self._target_weights.lerp_(self._critic_optimiser.weights, self.settings.tau)
                if index % 2 == 0 and not critic_only:
                    self._actor_optimiser.step(self._actor_gradients(batch))
        self._latest, self.policy.layers = batch, self.actor.first_member()

    def _revive(self, batches: list[Batch]) -> None:
        """Over half of the units would die as the values grow, and the agent be left with the first gait it found."""
        self.critics.revive(torch.cat([each.critic_inputs for each in batches]), self._rng, self.target_critics)
        self.actor.revive(torch.cat([each.observations for each in batches]), self._rng)

    def _sample(self, ending: float, remaining: float) -> list[Batch]:
        """A batch for each update that the fresh steps have earned."""
        settings, count = self.settings, math.ceil(self._fresh_steps / self.settings.steps_per_update)
        shown = int(DEMO_SHARE * settings.batch) if self._demos.added else 0
        sizes = {self._replay: settings.batch - shown, self._demos: shown}
        parts = [each.sample((count, n), settings.lookahead, self._gamma, self._rng) for each, n in sizes.items() if n]
        transitions = (np.concatenate(columns, 1) for columns in zip(*parts, strict=True)) if shown else parts[0]
        before, actions, after, rewards, discounts, terminated = transitions
        before, after = map(self.policy.inputs.standardise, (before, after))
        rewards = rewards - ending * (1 - discounts) / (1 - self._gamma)  # so that an ended episode earns nothing
        practised = endings.practice(self.policy.inputs.count, remaining)
        rewards += endings.staged(rewards, discounts, terminated, self.settings, practised)
        noise = self._rng.standard_normal((2, *actions.shape), np.float32)
        arrays = (before, np.concatenate([before, actions], -1), rewards, discounts * (1 - terminated), after, *noise)
        return list(map(Batch, *map(self.actor.tensor, arrays)))

    def _critic_gradients(self, batch: Batch) -> list[Tensor]:
        if self._fast:
            return fast_gradients.squared_error(self.critics, batch.critic_inputs, self.td_targets(batch))
        return self._critic_optimiser.gradients(self.critic_loss(batch))

    def _actor_gradients(self, batch: Batch) -> list[Tensor]:
        if self._fast:
            nets = self.actor, self.critics, self.log_temperature
            return fast_gradients.sac_actor(*nets, batch.observations, batch.noise, self.target_entropy)
        return self._actor_optimiser.gradients(self.actor_loss(batch) + self.temperature_loss(batch))

    @cached_property
    def _fast(self) -> bool:
        losses = self.critic_loss, self.actor_loss, self.temperature_loss, self.draw, self.entropy
        return fast_gradients.covers(self.settings, *losses)

    @torch.no_grad()
    def metrics(self) -> dict[str, float]:
        if (batch := self._latest) is None:
            return {}
        found: dict[str, Tensor | float] = {
            "train/policy_loss": self.actor_loss(batch),
            "train/value_loss": self.critic_loss(batch),
            "train/temperature_loss": self.temperature_loss(batch),
            "train/temperature": self.log_temperature.exp(),
            "train/entropy": self.entropy(batch) * batch.noise.shape[-1],
            "train/q_values": self.critics(batch.critic_inputs).mean(),
            "train/learning_rate": self._critic_optimiser.learning_rate,
        }
        return finite(found)

    def adopt(self, policy: Policy) -> None:
        self.actor.load(policy.layers, policy.activation)
        self.policy.layers = self.actor.first_member()
        self.policy.inputs.load_state_dict(policy.inputs.state_dict())

    def state_dict(self) -> State:
        return {
            "actor": self._actor_optimiser.state_dict(),
            "critics": self._critic_optimiser.state_dict(),
            "targets": array(self._target_weights),
            "inputs": self.policy.inputs.state_dict(),
            "replay": self._replay.state_dict(),
            "demos": self._demos.state_dict() if self._demos.added else None,
        }

    def load_state_dict(self, state: State) -> None:
        self._actor_optimiser.load_state_dict(state["actor"])
        self._critic_optimiser.load_state_dict(state["critics"])
        overwrite([self._target_weights], [state["targets"]])
        self.policy.layers = self.actor.first_member()
        self.policy.inputs.load_state_dict(state["inputs"])
        self._replay.load_state_dict(state["replay"])
        if state["demos"]:
            self._demos.load_state_dict(state["demos"])
