"""An L2 weight that keeps the validation loss a little above the training loss (Christiano et al. 2017)."""

import torch
from torch import Tensor

from rather.control.nets.optimiser import Adam

LOW, HIGH = 1.1, 1.5  # of the validation loss over the training loss
FACTOR = 1.5
LIMITS = (1e-7, 1e3)
BATCHES = 20  # behind each adjustment


class AdaptiveL2:
    """Lives for one fit. The weight itself is the optimiser's, and so is saved with it."""

    def __init__(self, optimiser: Adam) -> None:
        self._optimiser = optimiser
        self._seen: list[Tensor] = []

    def observe(self, losses: Tensor, counts: Tensor) -> None:
        """Takes each member's loss on each row of a batch, and how often that row is in the member's sample."""
        if not self._optimiser.l2:
            return
        self._seen.append(torch.stack([losses.detach().ravel(), counts.ravel()]))
        if len(self._seen) < BATCHES:
            return
        (losses, counts), self._seen = torch.cat(self._seen, dim=1), []
        training, validation = float(losses @ counts / counts.sum()), float(losses[counts == 0].mean())
        # With no rows on one side its loss is NaN, and the weight stays.
        direction = (validation > HIGH * training) - (validation < LOW * training)
        self._optimiser.l2 = min(max(self._optimiser.l2 * FACTOR**direction, LIMITS[0]), LIMITS[1])
