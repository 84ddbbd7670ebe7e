"""Copies of an environment that step together."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from rather.control.envs.environments import Environment
from rather.control.envs.masks import MaskReader
from rather.runs.checkpoints import State


class Outcomes(NamedTuple):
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
    count: int
    masks: Sequence[Any] = ()  # each copy's action mask as it stands, in its own form, or None

    @abstractmethod
    def step(self, actions: Sequence[Any]) -> Outcomes: ...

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


class LocalVectorEnv(VectorEnv):
    def __init__(self, environment: Environment, count: int, max_steps: int) -> None:
        self.count = count
        self._envs = [environment.make(max_steps) for _ in range(count)]
        self._readers = list(map(MaskReader, self._envs))
        self.masks: list[Any] = [None] * count

    def step(self, actions: Sequence[Any]) -> Outcomes:
        results = [env.step(action) for env, action in zip(self._envs, actions, strict=True)]
        self.masks = [
            None if terminated or truncated else read(observation, info)
            for read, (observation, _, terminated, truncated, info) in zip(self._readers, results, strict=True)
        ]
        return Outcomes.of(results)

    def reset(self, index: int, seed: int, actions: Sequence[Any] = ()) -> Any:
        observation, info = self._envs[index].reset(seed=seed)
        for action in actions:
            observation, _, terminated, truncated, info = self._envs[index].step(action)
            if terminated or truncated:
                return None
        self.masks[index] = self._readers[index](observation, info)
        return observation

    def close(self) -> None:
        for env in self._envs:
            env.close()
