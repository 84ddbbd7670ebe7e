"""Scores steps as some rewards stored in format 1 do: with a control cost and a potential. Nothing trains one."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rather.control.envs.spaces import Spaces
from rather.control.rewards.ensemble import Features, RewardEnsemble
from rather.runs.checkpoints import State

SLIGHT = 0.01  # a change in one step, in standard deviations


class ShapedEnsemble(RewardEnsemble):
    """Its `shaping` has the weights `effort`, `potential` and `impact`, and the arrays of the last two's nets."""

    KIND = "shaped"
    EXTRAS = 1  # the actions' mean square

    def features(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, ends: ArrayLike = False) -> Features:
        plain = super().features(before, actions, after, ends)
        effort = self._shaping["effort"] * (np.square(actions, dtype=np.float32).mean(axis=-1).reshape(-1, 1) - 1 / 3)
        return replace(plain, numbers=torch.cat([plain.numbers, self.tensor(effort)], -1))

    def forward(self, features: Features) -> Tensor:
        shaping, width = self._shaping, self.spaces.observation.width
        if not shaping["potential"]:
            return super().forward(features)
        before, after = features.numbers[:, :width], features.numbers[:, -1 - width : -1]
        was, now = (self._net(shaping["nets"][0], each) for each in (before, after))
        ending = now[..., 1]
        if shaping["impact"]:
            jolts = ((after - before).abs() / SLIGHT).log1p()
            ending = ending + shaping["impact"] * self._net(shaping["nets"][1], jolts)[..., 0]
        progress: Tensor = shaping["potential"] * (now[..., 0] - was[..., 0] + features.terminated * ending)
        return super().forward(features) + progress

    def state_dict(self) -> State:
        return super().state_dict() | {"shaping": self._shaping}

    def load_state_dict(self, state: State) -> None:
        super().load_state_dict(state)
        self._shaping: State = state["shaping"]

    def _reorder(self, spaces: Spaces) -> None:
        seen = spaces.observation.columns_in(self.spaces.observation)
        self._shaping |= {"nets": [[first[:, seen], *rest] for first, *rest in self._shaping["nets"]]}
        super()._reorder(spaces)

    def _net(self, arrays: list[np.ndarray], inputs: Tensor) -> Tensor:
        first, biases, last, offsets = (self.tensor(np.array(each)) for each in arrays)
        return torch.nn.functional.leaky_relu(inputs @ first + biases) @ last + offsets
