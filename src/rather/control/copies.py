"""Copies of an environment that step together."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from rather.control.environments import Environment
from rather.runs.checkpoints import State


class Outcomes(NamedTuple):
    """What a step gave, with an entry for each copy."""

    observations: Sequence[Any]
    rewards: Sequence[float]
    terminated: Sequence[bool]
    truncated: Sequence[bool]

    @classmethod
    def of(cls, results: Iterable[Sequence[Any]]) -> Self:
        """From what each copy's own `step` returned."""
        return cls(*zip(*(result[:4] for result in results), strict=True))


class Copies(ABC):
    count: int

    @abstractmethod
    def step(self, actions: Sequence[Any]) -> Outcomes: ...

    @abstractmethod
    def reset(self, index: int, seed: int, actions: Sequence[Any] = ()) -> Any:
        """Resets one copy and plays `actions`. Gives the last observation, or None if they end the episode."""

    @abstractmethod
    def close(self) -> None: ...

    def state(self) -> State:
        """What it needs to replay an episode, beside the seed and the actions."""
        return {}

    def restore(self, state: State) -> None:
        return


class LocalCopies(Copies):
    def __init__(self, environment: Environment, count: int, max_steps: int) -> None:
        self.count = count
        self._envs = [environment.make(max_steps) for _ in range(count)]

    def step(self, actions: Sequence[Any]) -> Outcomes:
        return Outcomes.of(env.step(action) for env, action in zip(self._envs, actions, strict=True))

    def reset(self, index: int, seed: int, actions: Sequence[Any] = ()) -> Any:
        observation, _ = self._envs[index].reset(seed=seed)
        for action in actions:
            observation, _, terminated, truncated, _ = self._envs[index].step(action)
            if terminated or truncated:
                return None
        return observation

    def close(self) -> None:
        for env in self._envs:
            env.close()
