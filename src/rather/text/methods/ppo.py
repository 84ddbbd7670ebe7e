"""PPO with a value head (Ziegler et al. 2019), and the details of Huang et al. (2024)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rather.text.batches import chunks
from rather.text.methods.base import PolicyTrainer, Rollout
from rather.text.models import padded

LAMBDA, CLIP, VALUE_WEIGHT = 0.95, 0.2, 0.1


class PpoTrainer(PolicyTrainer):
    """The clipped surrogate objective, on whitened GAE advantages with a KL penalty at each token."""

    def _policy_step(self) -> dict[str, float]:
        advantages = [gae(self._rewards(rollout), rollout.values) for rollout in self._rollouts]
        every = np.concatenate(advantages)
        work = [
            (rollout, (advantage - every.mean()) / (every.std() + 1e-8), rollout.values + advantage)
            for rollout, advantage in zip(self._rollouts, advantages, strict=True)
        ]
        for _ in range(self._settings.epochs):
            losses = (
                self._loss(part) / len(every) for part in chunks(self._distributed.shard(work), self._settings.piece)
            )
            loss = self._optimiser.step(losses, self._rate)
        return {"loss": loss} | self._adapt_kl_weight()

    def _rewards(self, rollout: Rollout) -> np.ndarray:
        """The KL penalty at each token, and the score at the last."""
        rewards: np.ndarray = -self._kl_coefficient * rollout.divergences
        rewards[-1] += self._normalised_reward(rollout)
        return rewards

    def _loss(self, part: Sequence[tuple[Rollout, np.ndarray, np.ndarray]]) -> Tensor:
        now, values, mask = self._forward([rollout.completion for rollout, _, _ in part])
        columns = zip(*((rollout.log_probabilities, *rest) for rollout, *rest in part), strict=True)
        before, advantages, returns = (padded(column, 0, mask.device) for column in columns)
        objective = clipped_objective((now - before).exp(), advantages)
        return (VALUE_WEIGHT * 0.5 * (values - returns).square() - objective).sum()


def clipped_objective(ratios: Tensor, advantages: Tensor) -> Tensor:
    return torch.minimum(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)


def gae(rewards: np.ndarray, values: np.ndarray) -> np.ndarray:
    """GAE over one reply, with no discount. Nothing follows its last token, however it ended."""
    advantages = rewards + np.append(values[1:], values.dtype.type(0)) - values
    for index in reversed(range(len(advantages) - 1)):
        advantages[index] += LAMBDA * advantages[index + 1]
    return np.asarray(advantages)
