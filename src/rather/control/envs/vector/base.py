"""The interface of a vector environment."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from rather.runs.checkpoints import State


class StepResults(NamedTuple):
    """What a step gave, with an entry for each copy."""

    observations: Sequence[Any]
    rewards: Sequence[float]
    terminated: Sequence[bool]
    truncated: Sequence[bool]
    infos: Iterable[dict[str, Any]] = ()  # for judges alone. There may be none

    @classmethod
    def of(cls, results: Iterable[Sequence[Any]]) -> Self:
        """From what each copy's own `step` returned."""
        return cls(*zip(*results, strict=True))


class VectorEnv(ABC):
    """Copies of an environment that step together. None resets by itself, so each episode has a seed to replay."""

    count: int
    masks: Sequence[Any] = ()  # each copy's action mask as it stands, in its own form, or None

    @abstractmethod
    def step(self, actions: Sequence[Any]) -> StepResults: ...

    @abstractmethod
    def reset(self, index: int, seed: int, actions: Sequence[Any] = ()) -> Any:
        """Resets one copy and plays `actions`. Gives the last observation, or None if they end the episode."""

    @abstractmethod
    def close(self) -> None: ...

    def state_dict(self) -> State:
        """What it needs to replay an episode, beside the seed and the actions. A run may resume in other copies."""
        return {"resets": None}

    def load_state_dict(self, state: State) -> None:
        return
