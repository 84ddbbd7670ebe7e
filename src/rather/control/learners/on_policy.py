"""What the policy-gradient learners share: an actor for any mix of actions, a critic, and advantages."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from rather.control.config import Config, OnPolicySettings
from rather.control.learners.advantages import advantages
from rather.control.learners.base import Rewards
from rather.control.learners.distribution import Distribution
from rather.control.moments import Moments
from rather.control.nets import Adam, Mlp, array, overwrite
from rather.control.policy import Policy
from rather.control.rollout import Transitions
from rather.control.spaces import Spaces
from rather.runs.checkpoints import State

FIRST_LOG_STD = -0.5
MAX_GRADIENT_NORM = 0.5


class Batch(NamedTuple):
    observations: Tensor
    samples: Tensor
    log_probabilities: Tensor  # under the policy that drew the samples
    gains: Tensor  # advantages, scaled
    returns: Tensor  # in the critic's units

    def shuffled_parts(self, size: int, rng: np.random.Generator) -> list[Self]:
        order = torch.from_numpy(rng.permutation(len(self.returns))).to(self.returns.device)
        return [type(self)(*part) for part in zip(*(column[order].split(size) for column in self), strict=True)]


class OnPolicy:
    """A subclass says how to `_improve` the nets from one batch."""

    def __init__(self, spaces: Spaces, config: Config, settings: OnPolicySettings, rng: np.random.Generator) -> None:
        self._common, self._gamma, self._rng, self._layout = settings, config.gamma, rng, spaces.action
        width, device = spaces.observation.width, config.device
        self._actor = Mlp(1, [width, *settings.hidden, spaces.action.width], "tanh", rng, device, last_gain=0.01)
        self._critic = Mlp(1, [width, *settings.critic_hidden, 1], "tanh", rng, device)
        self._log_std = torch.full([len(spaces.action.continuous)], FIRST_LOG_STD, device=device)
        self._policy_parameters = [*self._actor.parameters, self._log_std]
        self._optimiser = Adam([*self._policy_parameters, *self._critic.parameters], settings.learning_rate)
        self._returns = Moments()  # the critic predicts returns in these standard units
        self._acting_log_std = array(self._log_std).copy()
        self.policy = Policy(spaces, Moments((width,)), self._actor.first_member(), "tanh", self._acting_log_std)
        self.horizon = settings.horizon

    def observe(self, transitions: Transitions, rewards: np.ndarray) -> None:
        self.policy.inputs.update(transitions.observations)
        self._transitions, self._rewards = transitions, rewards

    def relabel(self, rewards: Rewards) -> None:
        """It keeps no experience."""

    def adopt(self, policy: Policy) -> None:
        assert policy.log_std is not None
        self._actor.load(policy.layers)
        overwrite([self._log_std], [policy.log_std])
        self.policy.inputs.restore(policy.inputs.state())
        self._publish()

    def update(self, ending: float, remaining: float, critic_only: bool = False) -> None:
        steps, values = self._transitions, self.values(self._transitions.observations)
        next_values = np.where(steps.terminated, ending / (1 - self._gamma), self.values(steps.next_observations))
        ended = steps.terminated | steps.truncated
        rewards = self._rewards + steps.mixed_in
        gains = advantages(rewards, values, next_values, ended, self._gamma, self._common.gae_lambda)
        self._rescale(rewards, values + gains)

        observations, samples = self._rows(steps.observations), self._actor.tensor(steps.samples).flatten(0, 1)
        with torch.no_grad():
            log_probabilities = self._distribution(observations).log_probabilities(samples)
        scaled, returns = map(self._actor.tensor, (self._scaled(gains), self._returns.standardise(values + gains)))
        self._optimiser.learning_rate = self._common.learning_rate * (0.1 + 0.9 * remaining)
        batch = Batch(observations, samples, log_probabilities, scaled.ravel(), returns.ravel())
        if critic_only:
            self._fit_critic(batch)
        else:
            self._improve(batch)
            self._publish()

    @torch.no_grad()
    def values(self, observations: np.ndarray) -> np.ndarray:
        standard = array(self._critic(self._rows(observations))).reshape(observations.shape[:-1])
        return np.asarray(standard * self._returns.spread + self._returns.mean)

    def _improve(self, batch: Batch) -> None:
        raise NotImplementedError

    @torch.inference_mode()
    def _fit_critic(self, batch: Batch, epochs: int = 4, size: int = 256) -> None:
        still = list(map(torch.zeros_like, self._policy_parameters))
        for _ in range(epochs):
            for part in batch.shuffled_parts(size, self._rng):
                self._optimiser.step([*still, *self._critic_gradients(part)])

    def _publish(self) -> None:
        self.policy.layers[:], self._acting_log_std[:] = self._actor.first_member(), array(self._log_std)

    def _rescale(self, rewards: np.ndarray, returns: np.ndarray) -> None:
        self._returns.update(returns)

    def _scaled(self, gains: np.ndarray) -> np.ndarray:
        return np.asarray((gains - gains.mean()) / (gains.std() + 1e-8))

    @torch.inference_mode()
    def _step(self, batch: Batch, clip: float = math.inf, max_norm: float | None = MAX_GRADIENT_NORM) -> None:
        """One step on the value loss, less the entropy bonus and the advantage weighted and clipped as in PPO."""
        trace = self._actor.trace(batch.observations)
        distribution = Distribution(self._layout, trace[-1][0], self._log_std)
        ratios = (distribution.log_probabilities(batch.samples) - batch.log_probabilities).exp_()
        unclipped = (ratios - 1) * batch.gains.sign() < clip
        weights = (ratios * batch.gains * unclipped).div_(-len(ratios))
        at_outputs, at_log_std = distribution.slopes(batch.samples, weights, -self._common.entropy)
        actor = self._actor.gradients(trace, at_outputs[None])
        self._optimiser.step([*actor, at_log_std, *self._critic_gradients(batch)], max_norm)

    def _critic_gradients(self, batch: Batch) -> list[Tensor]:
        """Of half the mean squared error."""
        trace = self._critic.trace(batch.observations)
        return self._critic.gradients(trace, (trace[-1] - batch.returns[:, None]).div_(len(batch.returns)))

    def _distribution(self, observations: Tensor) -> Distribution:
        return Distribution(self._layout, self._actor(observations)[0], self._log_std)

    def _rows(self, observations: np.ndarray) -> Tensor:
        return self._actor.tensor(self.policy.inputs.standardise(observations)).flatten(0, -2)

    def state(self) -> State:
        return {
            "optimiser": self._optimiser.state(),
            "inputs": self.policy.inputs.state(),
            "returns": self._returns.state(),
        }

    def restore(self, state: State) -> None:
        self._optimiser.restore(state["optimiser"])
        self.policy.inputs.restore(state["inputs"])
        self._returns.restore(state["returns"])
        self._publish()
