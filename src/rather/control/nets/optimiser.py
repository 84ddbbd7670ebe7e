"""AdamW in few calls, since calls cost more than arithmetic here."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from rather.control.nets.tensors import array, flatten, overwrite
from rather.runs.checkpoints import State

ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}


class Adam:
    """AdamW on one flat vector. torch.optim takes two seconds to import, and many calls a step."""

    def __init__(
        self, parameters: Sequence[Tensor], learning_rate: float, weight_decay: float = 0, l2: float = 0
    ) -> None:
        self.learning_rate, self.weight_decay, self.l2 = learning_rate, weight_decay, l2
        self.weights = flatten(parameters)
        self._parameters = [parameter.requires_grad_() for parameter in parameters]
        self._mean, self._square = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.count, self._count = 0, self.weights.new_zeros(())

    def descend(self, loss: Tensor) -> None:
        self.step(self.gradients(loss))

    def gradients(self, loss: Tensor) -> list[Tensor]:
        return list(torch.autograd.grad(loss, self._parameters, materialize_grads=True))

    def step(self, gradients: Sequence[Tensor], max_norm: float = 0) -> None:
        gradient = torch.cat([part.ravel() for part in gradients])
        if self.l2:
            gradient.add_(self.weights, alpha=self.l2)
        if max_norm and (norm := math.sqrt(gradient.dot(gradient))) > max_norm:
            gradient *= max_norm / norm
        self.count += 1
        self._count.fill_(self.count)
        vectors: Any = [self.weights], [gradient], [self._mean], [self._square], [], [self._count]
        torch._fused_adamw_(*vectors, lr=self.learning_rate, weight_decay=self.weight_decay, **ADAM)

    def state_dict(self) -> State:
        vectors = torch.stack([self.weights, self._mean, self._square])
        return {"vectors": array(vectors), "count": self.count, "l2": self.l2}

    def load_state_dict(self, state: State) -> None:
        overwrite((self.weights, self._mean, self._square), state["vectors"])
        self.count, self.l2 = state["count"], state["l2"]
