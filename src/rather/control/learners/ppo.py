"""Proximal policy optimisation (Schulman et al. 2017), for any mix of continuous and discrete actions."""

import numpy as np
import torch
from torch import Tensor

from rather.control.config import Config
from rather.control.learners.advantages import advantages
from rather.control.learners.base import Rewards
from rather.control.moments import Moments
from rather.control.nets import Adam, Mlp
from rather.control.policy import LOG_STD_RANGE, Policy
from rather.control.rollout import Transitions
from rather.control.spaces import Spaces
from rather.runs.checkpoints import State

FIRST_LOG_STD = -0.5
MAX_GRADIENT_NORM = 0.5


class Ppo:
    def __init__(self, spaces: Spaces, config: Config, rng: np.random.Generator) -> None:
        self._settings, self._gamma, self._rng, self._layout = config.ppo, config.gamma, rng, spaces.action
        sizes = [spaces.observation.width, *config.ppo.hidden]
        self._actor = Mlp(1, [*sizes, spaces.action.width], "tanh", rng, last_gain=0.01)
        self._critic = Mlp(1, [*sizes, 1], "tanh", rng)
        self._log_std = torch.full([len(spaces.action.continuous)], FIRST_LOG_STD)
        parameters = [*self._actor.parameters, *self._critic.parameters, self._log_std]
        self._optimiser = Adam(parameters, config.ppo.learning_rate)
        self._returns = Moments()  # the critic predicts returns in these standard units
        inputs = Moments((spaces.observation.width,))
        self.policy = Policy(
            spaces, inputs, self._actor.shared_layers(), "tanh", self._log_std.detach().numpy()
        )
        self.horizon = config.ppo.horizon

    def observe(self, transitions: Transitions, rewards: np.ndarray) -> None:
        self.policy.inputs.update(transitions.observations)
        self._transitions, self._rewards = transitions, rewards

    def relabel(self, rewards: Rewards) -> None:
        """PPO keeps no experience."""

    def update(self, ending: float, remaining: float) -> None:
        steps, settings = self._transitions, self._settings
        values = self.values(steps.observations)
        next_values = np.where(
            steps.terminated, ending / (1 - self._gamma), self.values(steps.next_observations)
        )
        ended = steps.terminated | steps.truncated
        gains = advantages(self._rewards, values, next_values, ended, self._gamma, settings.gae_lambda)
        self._returns.update(values + gains)

        observations, samples = self._rows(steps.observations), torch.from_numpy(steps.samples).flatten(0, 1)
        returns = torch.from_numpy(self._returns.standardise(values + gains)).ravel()
        scaled_gains = torch.from_numpy((gains - gains.mean()) / (gains.std() + 1e-8)).ravel()
        with torch.no_grad():
            old_log_probabilities, _ = self._evaluate(observations, samples)
        columns = (observations, samples, old_log_probabilities, scaled_gains, returns)

        self._optimiser.learning_rate = settings.learning_rate * (0.1 + 0.9 * remaining)
        for _ in range(settings.epochs):
            order = torch.from_numpy(self._rng.permutation(len(returns)))
            for batch in zip(*(column[order].split(settings.batch) for column in columns), strict=True):
                self._optimiser.descend(self._loss(*batch), MAX_GRADIENT_NORM)

    @torch.no_grad()
    def values(self, observations: np.ndarray) -> np.ndarray:
        standard = self._critic(self._rows(observations)).numpy().reshape(observations.shape[:-1])
        return np.asarray(standard * self._returns.spread + self._returns.mean)

    def _loss(
        self, observations: Tensor, samples: Tensor, old: Tensor, gains: Tensor, returns: Tensor
    ) -> Tensor:
        log_probabilities, entropy = self._evaluate(observations, samples)
        ratio, clip = (log_probabilities - old).exp(), self._settings.clip
        objective = torch.minimum(ratio * gains, ratio.clamp(1 - clip, 1 + clip) * gains).mean()
        value_loss = torch.nn.functional.mse_loss(self._critic(observations).ravel(), returns)
        return 0.5 * value_loss - objective - self._settings.entropy * entropy

    def _evaluate(self, observations: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of each sample and the mean entropy, both up to a constant."""
        outputs = self._actor(observations)[0]
        log_probabilities, entropy = torch.zeros(len(samples)), torch.zeros(())
        if self._layout.continuous:
            log_std = self._log_std.clamp(*LOG_STD_RANGE)
            deviations = (samples - outputs)[:, self._layout.continuous] / log_std.exp()
            log_probabilities, entropy = -0.5 * deviations.square().sum(-1) - log_std.sum(), log_std.sum()
        for columns in self._layout.choices:
            logits = outputs[:, columns].log_softmax(-1)
            log_probabilities = log_probabilities + (logits * samples[:, columns]).sum(-1)
            entropy = entropy - (logits.exp() * logits).sum(-1).mean()
        return log_probabilities, entropy

    def _rows(self, observations: np.ndarray) -> Tensor:
        return torch.from_numpy(self.policy.inputs.standardise(observations)).flatten(0, -2)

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
