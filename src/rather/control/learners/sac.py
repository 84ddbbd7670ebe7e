"""Soft actor-critic (Haarnoja et al. 2018), with PEBBLE's relabelled replay buffer."""

import math

import numpy as np
import torch
from torch import Tensor

from rather.control.config import Config
from rather.control.learners.base import Rewards
from rather.control.learners.replay import Replay
from rather.control.moments import Moments
from rather.control.nets import Adam, Mlp, array, flatten, overwrite
from rather.control.policy import LOG_STD_RANGE, Policy
from rather.control.rollout import Transitions
from rather.control.spaces import Spaces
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
    def __init__(self, spaces: Spaces, config: Config, rng: np.random.Generator) -> None:
        self._settings, self._gamma, self._rng = config.sac, config.gamma, rng
        observation, action, hidden = spaces.observation.width, spaces.action.width, config.sac.hidden
        self._actor = Mlp(1, [observation, *hidden, 2 * action], "relu", rng, config.device, last_gain=0.1)
        self._critics, self._targets = (
            Mlp(2, [observation + action, *hidden, 1], "relu", rng, config.device) for _ in range(2)
        )
        self._log_temperature = torch.tensor([math.log(FIRST_TEMPERATURE)], device=config.device)
        self._actor_optimiser = Adam([*self._actor.parameters, self._log_temperature], config.sac.learning_rate)
        self._critic_optimiser = Adam(self._critics.parameters, config.sac.learning_rate)
        self._target_weights = flatten(self._targets.parameters).copy_(self._critic_optimiser.weights)
        self._replay = Replay(spaces, config.sac.buffer_megabytes, config.envs)
        self._fresh_steps = 0
        self._penalties = config.sac.early_penalty, 1 if config.true_reward else config.sac.late_penalty
        self.policy = Policy(spaces, Moments((observation,)), self._actor.first_member(), "relu", None)
        self.horizon = math.ceil(UPDATES_AT_ONCE * config.sac.steps_per_update / config.envs)

    def observe(self, transitions: Transitions, rewards: np.ndarray) -> None:
        self.policy.inputs.update(transitions.observations)
        self._replay.add(transitions, rewards)
        self._fresh_steps = rewards.size

    def relabel(self, rewards: Rewards) -> None:
        self._replay.relabel(rewards)

    def adopt(self, policy: Policy) -> None:
        self._actor.load(policy.layers)
        self.policy.layers[:] = self._actor.first_member()
        self.policy.inputs.restore(policy.inputs.state())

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

    def state(self) -> State:
        return {
            "actor": self._actor_optimiser.state(),
            "critics": self._critic_optimiser.state(),
            "targets": array(self._target_weights),
            "inputs": self.policy.inputs.state(),
            "replay": self._replay.state(),
        }

    def restore(self, state: State) -> None:
        self._actor_optimiser.restore(state["actor"])
        self._critic_optimiser.restore(state["critics"])
        overwrite([self._target_weights], [state["targets"]])
        self.policy.layers[:] = self._actor.first_member()
        self.policy.inputs.restore(state["inputs"])
        self._replay.restore(state["replay"])
