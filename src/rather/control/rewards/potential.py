"""Potential-based shaping, learned. With it a clip can earn by where it gets to, and one ending can beat another."""

import numpy as np
import torch
from torch import Tensor

from rather.control.nets.mlp import Mlp

HIDDEN = 64
SLIGHT = 0.01  # a change in one step, in standard deviations of the observations, that counts as next to none


class PotentialNet:
    """A step earns the potential after it, less that before. Over a clip only the first and the last remain.

    So no round trip raises a clip's score. A learner discounts, and so also gains a little by staying high for long.
    """

    def __init__(self, members: int, width: int, impact: float, rng: np.random.Generator, device: str) -> None:
        self._net, self._impact = Mlp(members, [width, HIDDEN, 2], "leaky_relu", rng, device, last_gain=0.01), impact
        (apart,) = rng.spawn(1)  # so that runs with and without it are otherwise alike
        self._jolts = Mlp(members, [width, HIDDEN, 1], "leaky_relu", apart, device, last_gain=0.01) if impact else None
        self.parameters = self._net.parameters + (self._jolts.parameters if self._jolts else [])
        self.first_weights = [net.layers[0][0] for net in (self._net, self._jolts) if net]

    def difference(self, first: Tensor, before_last: Tensor, last: Tensor, terminated: Tensor) -> Tensor:
        """[members, rows], from three observations of each row. The second output is the worth of ending in a state."""
        was, now = self._net(torch.cat([first, last])).chunk(2, 1)
        ending = now[..., 1]
        if self._jolts and terminated.any():
            # A crash and a landing can end in nearly one state, but their last steps differ by orders of magnitude.
            ending = ending + self._impact * self._jolts(((last - before_last).abs() / SLIGHT).log1p())[..., 0]
        return now[..., 0] - was[..., 0] + terminated * ending
