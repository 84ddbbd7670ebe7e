"""Direct preference optimisation (Rafailov et al. 2023)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rather.text.batches import drawn
from rather.text.methods.base import Method
from rather.text.models import pieces
from rather.text.speaker import Turn


class Dpo(Method):
    def _samples_now(self) -> bool:
        """It learns from no samples, so it takes them only to vouch for a checkpoint."""
        return self.step % self._settings.save_every == 0 or self.step == self.steps

    def _improve(self) -> dict[str, float]:
        settings, rng, pairs = self._settings, np.random.default_rng([self._settings.seed, self.step]), []
        for entry in drawn(self._entries, self.step, settings.batch, settings.seed):
            replies = [entry.replies[n] for n in rng.choice(list(entry.pairs()))]
            pairs.append([self.speaker.turn(entry.prompt, reply, settings.given_tokens) for reply in replies])
        losses = (self._loss(part) / len(pairs) for part in pieces(self._team.share(pairs), -(-settings.piece // 2)))
        return {"loss": self._optimiser.descend(losses, self._rate)}

    def _loss(self, pairs: Sequence[list[Turn]]) -> Tensor:
        turns = [turn for pair in pairs for turn in pair]
        with torch.no_grad():
            reference = self._read(turns, reference=True)[0]
        rewards = self._settings.kl * (self._read(turns)[0] - reference).sum(1).view(-1, 2)
        return -rewards.log_softmax(1)[:, 0].sum()
