"""Copies of an environment in this process."""

from collections.abc import Sequence
from typing import Any

from rather.control.envs.environments import Environment
from rather.control.envs.masks import MaskReader
from rather.control.envs.vector.base import StepResults, VectorEnv


class LocalVectorEnv(VectorEnv):
    """Steps them one after another, as Gymnasium's SyncVectorEnv does."""

    def __init__(self, environment: Environment, count: int, max_steps: int) -> None:
        self.count = count
        self._envs = [environment.make(max_steps) for _ in range(count)]
        self._readers = list(map(MaskReader, self._envs))
        self.masks: list[Any] = [None] * count

    def step(self, actions: Sequence[Any]) -> StepResults:
        results = [env.step(action) for env, action in zip(self._envs, actions, strict=True)]
        self.masks = [
            None if terminated or truncated else read(observation, info)
            for read, (observation, _, terminated, truncated, info) in zip(self._readers, results, strict=True)
        ]
        return StepResults.of(results)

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
