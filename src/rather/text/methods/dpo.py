"""Direct preference optimisation (Rafailov et al. 2023)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rather.text.batches import batch_at, chunks
from rather.text.methods.base import PolicyTrainer
from rather.text.policy import Completion


class DpoTrainer(PolicyTrainer):
    """Bradley-Terry on pairs, with beta times the log-ratio to the reference as the reward."""

    def _samples_now(self) -> bool:
        """It learns from no samples, so it takes them only to vouch for a checkpoint."""
        return self.step % self._settings.save_every == 0 or self.step == self.steps

    def _policy_step(self) -> dict[str, float]:
        settings, rng, pairs = self._settings, np.random.default_rng([self._settings.seed, self.step]), []
        for entry in batch_at(self._entries, self.step, settings.batch, settings.seed):
            pair = rng.choice(list(entry.pairs()))
            completions = [self.policy.completion(entry.prompt, entry.replies[n], settings.given_tokens) for n in pair]
            pairs.append((completions, entry.margin(*pair)))
        parts = chunks(self._distributed.shard(pairs), -(-settings.piece // 2))
        return {"loss": self._optimiser.step((self._loss(part) / len(pairs) for part in parts), self._rate)}

    def _loss(self, pairs: Sequence[tuple[list[Completion], float]]) -> Tensor:
        completions = [completion for pair, _ in pairs for completion in pair]
        with torch.no_grad():
            reference = self._forward(completions, reference=True)[0]
        rewards = self._settings.kl * (self._forward(completions)[0] - reference).sum(1).view(-1, 2)
        return -(rewards.new_tensor([weight for _, weight in pairs]) * rewards.log_softmax(1)[:, 0]).sum()
