"""The nets of an ensemble: our MLPs, or a user's own modules."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from rather.control.nets.mlp import Mlp
from rather.errors import RatherError, check_call

MakeNet: TypeAlias = Callable[[int], nn.Module]  # given the width of a row, a net from [rows, width] to [rows, 1]


class MlpMembers:
    """Run as one batched product."""

    def __init__(self, members: int, sizes: Sequence[int], rng: np.random.Generator, device: str) -> None:
        self._mlp = Mlp(members, sizes, "leaky_relu", rng, device)
        self.parameters, self.buffers = self._mlp.parameters, list[Tensor]()

    def __call__(self, inputs: Tensor, training: bool) -> Tensor:
        """From [rows, width] to [members, rows, outputs]."""
        return self._mlp(inputs)

    def reorder(self, columns: np.ndarray) -> None:
        """From now on, input n is what input `columns[n]` was."""
        weights = self.parameters[0].detach()
        weights[:, : len(columns)] = weights[:, columns]


class ModuleMembers:
    """Run one after another."""

    def __init__(self, members: int, width: int, make_net: MakeNet, device: str) -> None:
        if isinstance(make_net, nn.Module):
            raise RatherError("reward_net is a net. Give a function that makes one from its width, for each member.")
        check_call("reward_net", make_net, "width")
        nets = [make_net(width) for _ in range(members)]
        if not all(isinstance(net, nn.Module) for net in nets):
            raise RatherError(f"reward_net gave a {type(nets[0]).__name__}. Given a width, it must give an nn.Module.")
        self._nets, self._columns = nn.ModuleList(nets).to(device, torch.float32), torch.arange(width, device=device)
        with torch.no_grad():
            shape, *_ = (tuple(net.eval()(torch.zeros(2, width, device=device)).shape) for net in nets)  # lazy ones too
        if shape != (2, 1):
            raise RatherError(f"The reward net must map [rows, {width}] to [rows, 1]. For 2 rows it gave {shape}.")
        self.parameters: list[Tensor] = [each for each in self._nets.parameters() if each.requires_grad]
        if not self.parameters or len(self.parameters) < members * sum(p.requires_grad for p in nets[0].parameters()):
            raise RatherError("Each call of reward_net must give a new net, with parameters of its own to train.")

    @property
    def buffers(self) -> list[Tensor]:
        """All else that must be saved."""
        return [self._columns, *self._nets.buffers(), *(p for p in self._nets.parameters() if not p.requires_grad)]

    def __call__(self, inputs: Tensor, training: bool) -> Tensor:
        each = inputs[..., self._columns].expand(len(self._nets), -1, -1)
        return torch.stack([net(rows.clone()) for net, rows in zip(self._nets.train(training), each, strict=True)])

    def reorder(self, columns: np.ndarray) -> None:
        places = np.concatenate([columns.argsort(), np.arange(len(columns), len(self._columns))])
        self._columns.copy_(self._columns.new_tensor(places)[self._columns])
