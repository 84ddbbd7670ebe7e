"""The processes that train together. All draw the same batches, and each works on its share of them."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, reduce
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from rather.devices import check_device, has_bfloat16
from rather.errors import RatherError
from rather.runs.checkpoints import State

T = TypeVar("T")
U = TypeVar("U")
MAX_GRADIENT_NORM = 1.0
EPSILON = 1e-5  # with less, Adam takes whole steps on what is only rounding
SHORT = 160  # tokens, up to which a CPU trains plain attention faster than fused, in bfloat16


class TrainingDiverged(RatherError):
    """Training has gone wrong, and should stop with the last good checkpoint."""


class Distributed:
    """Data-parallel training under Accelerate: this process's device and shard, and the gathering of results."""

    def __init__(self, device: str = "auto", bfloat16: bool = False) -> None:
        self._state = PartialState(cpu=device == "cpu")
        self.size, self.is_main = int(self._state.num_processes), bool(self._state.is_main_process)
        self.device = str(self._state.device) if device == "auto" or self.size > 1 else device
        check_device(self.device)
        self._kind = torch.device(self.device).type
        self._fast = bfloat16 and has_bfloat16(self._kind)

    @contextmanager
    def precision(self, tokens: float = math.inf) -> Iterator[None]:
        plain = self._fast and self._kind == "cpu" and tokens <= SHORT
        attention = sdpa_kernel(SDPBackend.MATH) if plain else nullcontext()
        with torch.autocast(self._kind, torch.bfloat16, enabled=self._fast), attention:
            yield

    def shard(self, work: Sequence[T]) -> Sequence[T]:
        rank = self._state.process_index
        return work[len(work) * rank // self.size : len(work) * (rank + 1) // self.size]

    def map(self, function: Callable[[Sequence[T]], list[U]], work: Sequence[T]) -> list[U]:
        """Everyone's results, in order. One's failure is everyone's, or the others would wait for ever."""
        try:
            mine: list[Any] = function(self.shard(work))
        except TrainingDiverged as failure:
            mine = [failure]
        results = list(gather_object(mine))
        for failed in (each for each in results if isinstance(each, TrainingDiverged)):
            raise failed
        return results

    def any(self, flag: bool) -> bool:
        return any(gather_object([flag]))

    def total(self, value: Tensor) -> Tensor:
        return reduce(value, "sum") if self.size > 1 else value

    def wait(self) -> None:
        self._state.wait_for_everyone()


class Optimiser:
    """AdamW on clipped gradients, which are summed over the processes."""

    def __init__(self, distributed: Distributed, parameters: Iterable[Tensor], weight_decay: float = 0) -> None:
        self._distributed, self.parameters = distributed, [each for each in parameters if each.requires_grad]
        self._adam = torch.optim.AdamW(self.parameters, weight_decay=weight_decay, eps=EPSILON, fused=True)

    def step(self, losses: Iterable[Tensor], learning_rate: float) -> float:
        """One step on the sum of everyone's losses. Each is let go before the next is made."""
        total = torch.zeros((), device=self._distributed.device)
        for loss in losses:
            loss.backward()
            total += loss.detach()
        for each in self.parameters:
            each.grad = self._distributed.total(torch.zeros_like(each) if each.grad is None else each.grad)
        if not torch.nn.utils.clip_grad_norm_(self.parameters, MAX_GRADIENT_NORM).isfinite():
            raise TrainingDiverged("the gradients are NaN. Lower --learning-rate")
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()
        self._adam.zero_grad()
        return float(self._distributed.total(total))

    def state_dict(self) -> State:
        moments = [{name: array(each) for name, each in self._adam.state.get(p, {}).items()} for p in self.parameters]
        return {"weights": list(map(array, self.parameters)), "moments": moments}

    def load_state_dict(self, state: State) -> None:
        for parameter, saved in zip(self.parameters, state["weights"], strict=True):
            parameter.detach().copy_(torch.from_numpy(saved))
        moments = {n: {name: torch.tensor(x) for name, x in each.items()} for n, each in enumerate(state["moments"])}
        self._adam.load_state_dict(
            self._adam.state_dict() | {"state": {n: each for n, each in moments.items() if each}}
        )


def array(tensor: Tensor) -> Any:
    return tensor.detach().float().cpu().numpy()
