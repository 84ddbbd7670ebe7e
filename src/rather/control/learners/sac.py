"""Soft actor-critic (Haarnoja et al. 2018), with PEBBLE's relabelled replay buffer."""

import math

import numpy as np
import torch
from torch import Tensor

from rather.control.data.rollout import Transitions
from rather.control.learners.base import Rewards, Task
from rather.control.learners.replay import ReplayBuffer
from rather.control.learners.settings import SacSettings
from rather.control.nets.mlp import Mlp
from rather.control.nets.optimiser import Adam
from rather.control.nets.tensors import array, flatten, overwrite
from rather.control.policies.policy import LOG_STD_RANGE, Policy
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import State

FIRST_TEMPERATURE = 0.2
UPDATES_AT_ONCE = 16
BOLD_UPDATES = 10_000
LANDING = 0.3  # the last share of a long run
STAGES = 0.3, 0.7  # the shares of a run between which a penalty for ending goes from light to heavy
OUTSIZED = 3  # times the largest reward of a step that is no ending


def settling(updates: int, remaining: float) -> float:
    """The share of the step size that a long run keeps. It ends at 0, or the last policy would be a matter of luck."""
    return 1 if updates <= BOLD_UPDATES else math.sqrt(BOLD_UPDATES / updates) * min(1, remaining / LANDING)


def staged(rewards: np.ndarray, terminated: np.ndarray, weights: tuple[float, float], remaining: float) -> np.ndarray:
    """Gives the outsized part of a penalty for ending one weight early in a run, and another late."""
    limit = OUTSIZED * np.abs(rewards * (1 - terminated)).max()
    weight = float(np.interp(1 - remaining, STAGES, weights))
    return np.asarray(rewards + (weight - 1) * terminated * np.minimum(rewards + limit, 0))


class Sac:
    def __init__(self, task: Task, settings: SacSettings) -> None:
        spaces, rng = task.spaces, task.rng
        self._settings, self._gamma, self._rng = settings, task.gamma, rng
        observation, action, hidden = spaces.observation.width, spaces.action.width, settings.hidden
        self._actor = Mlp(1, [observation, *hidden, 2 * action], "relu", rng, task.device, last_gain=0.1)
        self._critics, self._targets = (
            Mlp(2, [observation + action, *hidden, 1], "relu", rng, task.device) for _ in range(2)
        )
        self._log_temperature = torch.tensor([math.log(FIRST_TEMPERATURE)], device=task.device)
        self._actor_optimiser = Adam([*self._actor.parameters, self._log_temperature], settings.learning_rate)
        self._critic_optimiser = Adam(self._critics.parameters, settings.learning_rate)
        self._target_weights = flatten(self._targets.parameters).copy_(self._critic_optimiser.weights)
        self._replay = ReplayBuffer(spaces, settings.buffer_megabytes, task.envs)
        self._fresh_steps = 0
        self._penalties = settings.early_penalty, 1 if task.true_reward else settings.late_penalty
        self.policy = Policy(spaces, RunningMeanStd((observation,)), self._actor.first_member(), "relu", None)
        self.horizon = math.ceil(UPDATES_AT_ONCE * settings.steps_per_update / task.envs)

    def observe(self, transitions: Transitions, rewards: np.ndarray) -> None:
        self.policy.inputs.update(transitions.observations)
        self._replay.add(transitions, rewards)
        self._fresh_steps = rewards.size

    def relabel(self, rewards: Rewards) -> None:
        self._replay.relabel(rewards)

    def adopt(self, policy: Policy) -> None:
        self._actor.load(policy.layers)
        self.policy.layers[:] = self._actor.first_member()
        self.policy.inputs.load_state_dict(policy.inputs.state_dict())

    @torch.inference_mode()
    def update(self, ending: float, remaining: float, critic_only: bool = False) -> None:
        updates = math.ceil(self._fresh_steps / self._settings.steps_per_update)
        rate = self._settings.learning_rate * settling(self._critic_optimiser.count, remaining)
        self._actor_optimiser.learning_rate = self._critic_optimiser.learning_rate = rate
        shape = updates, self._settings.batch
        stretches = self._replay.sample(shape, self._settings.lookahead, self._gamma, self._rng)
        before, actions, after, rewards, discounts, terminated = stretches
        before, after = map(self.policy.inputs.standardise, (before, after))
        rewards = rewards + terminated * discounts * (ending / (1 - self._gamma))
        rewards = staged(rewards, terminated, self._penalties, remaining)
        noise = self._rng.standard_normal((2, *actions.shape), np.float32)
        arrays = (before, np.concatenate([before, actions], -1), rewards, discounts * (1 - terminated), after, *noise)
        for index, batch in enumerate(zip(*map(self._actor.tensor, arrays), strict=True)):
            self._update_critics(*batch[1:6])
            if index % 2 == 0 and not critic_only:
                self._actor_optimiser.step(self._actor_gradients(batch[0], batch[6]))
        self.policy.layers[:] = self._actor.first_member()

    def _update_critics(self, taken: Tensor, rewards: Tensor, discounts: Tensor, after: Tensor, noise: Tensor) -> None:
        # The target has no entropy term. It would pay the agent for staying alive, which no rater asked for.
        mean, log_std = self._actor(after)[0].chunk(2, -1)
        actions = mean.addcmul(log_std.clamp(*LOG_STD_RANGE).exp_(), noise).tanh_()
        targets = rewards.addcmul(discounts, self._targets(torch.cat([after, actions], -1)).amin(0))
        trace = self._critics.trace(taken)
        self._critic_optimiser.step(self._critics.gradients(trace, (trace[-1] - targets).div_(len(taken))))
        self._target_weights.lerp_(self._critic_optimiser.weights, self._settings.tau)

    def _actor_gradients(self, observations: Tensor, noise: Tensor) -> list[Tensor]:
        """Of minus the lower critic's value and the entropy bonus, and then the temperature's."""
        trace = self._actor.trace(observations)
        mean, free_log_std = trace[-1][0].chunk(2, -1)
        log_std = free_log_std.clamp(*LOG_STD_RANGE)
        offsets = log_std.exp().mul_(noise)
        actions = (mean + offsets).tanh_()
        judged = self._critics.trace(torch.cat([observations, actions], -1))
        lower = (judged[-1] == judged[-1].amin(0)).float()
        gains = self._critics.input_slopes(judged, lower, slice(observations.shape[-1], None))

        squash, temperature = 1 - actions.square(), math.exp(self._log_temperature.item())
        at_mean = (2 * temperature * actions).sub_(gains * squash)
        at_log_std = (at_mean * offsets).sub_(temperature).mul_(log_std == free_log_std)
        slopes = torch.cat([at_mean, at_log_std], -1).div_(len(noise))
        # The temperature steers the entropy of one action dimension to -1. It is the Gaussian's, less what tanh takes.
        entropy = (log_std + (squash + 1e-6).log_()).mean() + 0.5 * math.log(2 * math.pi * math.e)
        return [*self._actor.gradients(trace, slopes[None]), entropy + 1]

    def state_dict(self) -> State:
        return {
            "actor": self._actor_optimiser.state_dict(),
            "critics": self._critic_optimiser.state_dict(),
            "targets": array(self._target_weights),
            "inputs": self.policy.inputs.state_dict(),
            "replay": self._replay.state_dict(),
        }

    def load_state_dict(self, state: State) -> None:
        self._actor_optimiser.load_state_dict(state["actor"])
        self._critic_optimiser.load_state_dict(state["critics"])
        overwrite([self._target_weights], [state["targets"]])
        self.policy.layers[:] = self._actor.first_member()
        self.policy.inputs.load_state_dict(state["inputs"])
        self._replay.load_state_dict(state["replay"])
