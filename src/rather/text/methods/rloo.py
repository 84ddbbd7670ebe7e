"""REINFORCE with a leave-one-out baseline (Ahmadian et al. 2024)."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from rather.text.batches import batch_at, chunks
from rather.text.methods.base import PolicyTrainer, Rollout
from rather.text.prompts import Prompt


class RlooTrainer(PolicyTrainer):
    """Samples several completions of each prompt, and uses the others as the baseline of each."""

    def _prompts(self, step: int) -> list[Prompt]:
        settings = self._settings
        entries = batch_at(self._entries, step, settings.batch // settings.samples, settings.seed)
        return [entry.prompt for entry in entries for _ in range(settings.samples)]

    def _policy_step(self) -> dict[str, float]:
        returns = [
            self._normalised_reward(rollout) - self._kl_coefficient * rollout.divergences.sum()
            for rollout in self._rollouts
        ]
        advantages = leave_one_out(np.reshape(returns, (-1, self._settings.samples))).ravel()
        work = self._distributed.shard(list(zip(self._rollouts, advantages.tolist(), strict=True)))
        losses = (self._loss(part) / len(advantages) for part in chunks(work, self._settings.piece))
        return {"loss": self._optimiser.step(losses, self._rate)} | self._adapt_kl_weight()

    def _loss(self, part: Sequence[tuple[Rollout, float]]) -> Tensor:
        likelihoods = self._forward([rollout.completion for rollout, _ in part])[0].sum(1)
        return -likelihoods @ likelihoods.new_tensor([advantage for _, advantage in part])


def leave_one_out(returns: np.ndarray) -> np.ndarray:
    """Each of [prompts, samples], less the mean of the others for its prompt."""
    return np.asarray(returns - (returns.sum(axis=1, keepdims=True) - returns) / (returns.shape[1] - 1))
