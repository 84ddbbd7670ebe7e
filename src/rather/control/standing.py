"""How well things stand in a state. With it a clip can earn by where it gets to, and one ending can beat another."""

import numpy as np
import torch
from torch import Tensor

from rather.control.nets import Mlp

HIDDEN = 64


class Standing:
    """A step earns the standing after it, less that before. Over a clip only the first and the last remain.

    So no round trip raises a clip's score. A learner discounts, and so also gains a little by standing high for long.
    """

    def __init__(self, members: int, width: int, rng: np.random.Generator, device: str) -> None:
        self._net = Mlp(members, [width, HIDDEN, 2], "leaky_relu", rng, device, last_gain=0.01)
        self.parameters = self._net.parameters

    def gain(self, before: Tensor, after: Tensor, terminated: Tensor) -> Tensor:
        """[members, rows]. The second output is the worth of ending in a state."""
        was, now = self._net(torch.cat([before, after])).chunk(2, 1)
        return now[..., 0] - was[..., 0] + terminated * now[..., 1]
