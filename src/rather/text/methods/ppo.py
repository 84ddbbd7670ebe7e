"""PPO with a value head (Ziegler et al. 2019), and the details of Huang et al. (2024)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rather.text.methods.base import Method, Sample
from rather.text.models import padded, pieces

LAMBDA, CLIP, VALUE_WEIGHT = 0.95, 0.2, 0.1


class Ppo(Method):
    def _improve(self) -> dict[str, float]:
        gains = [advantages(self._rewards(sample), sample.values) for sample in self._samples]
        every = np.concatenate(gains)
        work = [
            (sample, (gain - every.mean()) / (every.std() + 1e-8), sample.values + gain)
            for sample, gain in zip(self._samples, gains, strict=True)
        ]
        for _ in range(self._settings.epochs):
            losses = (self._loss(part) / len(every) for part in pieces(self._team.share(work), self._settings.piece))
            loss = self._optimiser.descend(losses, self._rate)
        return {"loss": loss} | self._adapt_kl_weight()

    def _rewards(self, sample: Sample) -> np.ndarray:
        """The KL penalty at each token, and the score at the last."""
        rewards: np.ndarray = -self._kl_price * sample.divergences
        rewards[-1] += self._outcome(sample)
        return rewards

    def _loss(self, part: Sequence[tuple[Sample, np.ndarray, np.ndarray]]) -> Tensor:
        now, values, mask = self._read([sample.turn for sample, _, _ in part])
        columns = zip(*((sample.log_probabilities, *rest) for sample, *rest in part), strict=True)
        before, gains, returns = (padded(column, 0, mask.device) for column in columns)
        ratios = (now - before).exp()
        objective = torch.minimum(ratios * gains, ratios.clamp(1 - CLIP, 1 + CLIP) * gains)
        return (VALUE_WEIGHT * 0.5 * (values - returns).square() - objective).sum()


def advantages(rewards: np.ndarray, values: np.ndarray) -> np.ndarray:
    """GAE over one reply, with no discount. Nothing follows its last token, however it ended."""
    gains = rewards + np.append(values[1:], values.dtype.type(0)) - values
    for index in reversed(range(len(gains) - 1)):
        gains[index] += LAMBDA * gains[index + 1]
    return np.asarray(gains)
