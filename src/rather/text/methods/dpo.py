"""Direct preference optimisation (Rafailov et al. 2023)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rather.text.batches import batch_at
from rather.text.methods.base import PolicyTrainer
from rather.text.models import chunks
from rather.text.policy import Completion


class DpoTrainer(PolicyTrainer):
    """Bradley-Terry on pairs, with beta times the log-ratio to the reference as the reward."""

    def _samples_now(self) -> bool:
        """It learns from no samples, so it takes them only to vouch for a checkpoint."""
        return self.step % self._settings.save_every == 0 or self.step == self.steps

    def _policy_step(self) -> dict[str, float]:
        settings, rng, pairs = self._settings, np.random.default_rng([self._settings.seed, self.step]), []
        for entry in batch_at(self._entries, self.step, settings.batch, settings.seed):
            replies = [entry.replies[n] for n in rng.choice(list(entry.pairs()))]
            pairs.append([self.policy.completion(entry.prompt, reply, settings.given_tokens) for reply in replies])
        losses = (
            self._loss(part) / len(pairs) for part in chunks(self._distributed.shard(pairs), -(-settings.piece // 2))
        )
        return {"loss": self._optimiser.step(losses, self._rate)}

    def _loss(self, pairs: Sequence[list[Completion]]) -> Tensor:
        completions = [completion for pair in pairs for completion in pair]
        with torch.no_grad():
            reference = self._forward(completions, reference=True)[0]
        rewards = self._settings.kl * (self._forward(completions)[0] - reference).sum(1).view(-1, 2)
        return -rewards.log_softmax(1)[:, 0].sum()
