"""Group relative policy optimisation (Shao et al. 2024)."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from rather.text.batches import chunks
from rather.text.methods.base import Rollout
from rather.text.methods.ppo import clipped_objective
from rather.text.methods.rloo import RlooTrainer
from rather.text.models import padded


class GrpoTrainer(RlooTrainer):
    """PPO's clipped objective, with each score standardised among its prompt's. The KL penalty is in the loss."""

    def _policy_step(self) -> dict[str, float]:
        scores = np.reshape(list(map(self._normalised_reward, self._rollouts)), (-1, self._settings.samples))
        work = self._distributed.shard(list(zip(self._rollouts, standardised(scores).ravel().tolist(), strict=True)))
        tokens = sum(len(rollout.completion.tokens) for rollout in self._rollouts)
        for _ in range(self._settings.epochs):
            loss = self._optimiser.step(
                (self._loss(part) / tokens for part in chunks(work, self._settings.piece)), self._rate
            )
        return {"loss": loss} | self._adapt_kl_weight()

    def _loss(self, part: Sequence[tuple[Rollout, float]]) -> Tensor:
        now, _, mask = self._forward([rollout.completion for rollout, _ in part])
        before = padded([rollout.log_probabilities for rollout, _ in part], 0, mask.device)
        gaps = before - padded([rollout.divergences for rollout, _ in part], 0, mask.device) - now
        objective = clipped_objective((now - before).exp(), now.new_tensor([[advantage] for _, advantage in part]))
        return ((self._kl_coefficient * (gaps.exp() - gaps - 1) - objective) * mask).sum()


def standardised(scores: np.ndarray) -> np.ndarray:
    """Within each row of [prompts, samples]."""
    return np.asarray((scores - scores.mean(1, keepdims=True)) / (scores.std(1, keepdims=True) + 1e-4))
