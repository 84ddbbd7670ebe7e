"""REINFORCE with a leave-one-out baseline (Ahmadian et al. 2024)."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from rather.text.batches import drawn
from rather.text.methods.base import Method, Sample
from rather.text.models import pieces
from rather.text.prompts import Prompt


class Rloo(Method):
    def _prompts(self, step: int) -> list[Prompt]:
        settings = self._settings
        entries = drawn(self._entries, step, settings.batch // settings.samples, settings.seed)
        return [entry.prompt for entry in entries for _ in range(settings.samples)]

    def _improve(self) -> dict[str, float]:
        returns = [self._outcome(sample) - self._kl_price * sample.divergences.sum() for sample in self._samples]
        gains = leave_one_out(np.reshape(returns, (-1, self._settings.samples))).ravel()
        work = self._team.share(list(zip(self._samples, gains.tolist(), strict=True)))
        losses = (self._loss(part) / len(gains) for part in pieces(work, self._settings.piece))
        return {"loss": self._optimiser.descend(losses, self._rate)} | self._adapt_kl_weight()

    def _loss(self, part: Sequence[tuple[Sample, float]]) -> Tensor:
        likelihoods = self._read([sample.turn for sample, _ in part])[0].sum(1)
        return -likelihoods @ likelihoods.new_tensor([gain for _, gain in part])


def leave_one_out(returns: np.ndarray) -> np.ndarray:
    """Each of [prompts, samples], less the mean of the others for its prompt."""
    return np.asarray(returns - (returns.sum(axis=1, keepdims=True) - returns) / (returns.shape[1] - 1))
