"""Copies of a task in EnvPool, which steps them on every core."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from rather.control.envs.suites.base import PoolTask
from rather.control.envs.vector.base import StepResults, VectorEnv
from rather.runs.checkpoints import State


class EnvPoolVectorEnv(VectorEnv):
    """A copy's nth episode follows from the run's seed, so a resume counts its way back to it."""

    def __init__(self, task: PoolTask, count: int, max_steps: int, seed: int, threads: int) -> None:
        self.count, self._task = count, task
        self._options = {"num_envs": count, "max_episode_steps": max_steps, "num_threads": threads}
        self._options["seed"] = int(np.random.default_rng(seed).integers(2**30))  # copy n has this plus n
        self._open()

    def _open(self) -> None:
        self._pool = import_module("envpool").make_gymnasium(**self._task.options, **self._options)
        self._resets = np.zeros(self.count, int)

    def step(self, actions: Sequence[Any]) -> StepResults:
        return StepResults(*self._task.step(self._pool, actions, np.arange(self.count, dtype=np.int32)))

    def reset(self, index: int, seed: int, actions: Sequence[Any] = ()) -> Any:
        copy = np.array([index], np.int32)
        self._resets[index] += 1
        observation = self._task.reset(self._pool, copy)
        for action in actions:
            (observation,), _, (terminated,), (truncated,) = self._task.step(self._pool, [action], copy)
            if terminated or truncated:
                return None
        return observation

    def close(self) -> None:
        self._pool.close()

    def state_dict(self) -> State:
        return {"resets": self._resets}

    def load_state_dict(self, state: State) -> None:
        """Leaves each copy one reset short, for the replay of its episode."""
        wanted = (self._resets if state["resets"] is None else state["resets"]) - 1
        self._open()
        while (behind := self._resets < wanted).any():
            self._pool.reset(np.flatnonzero(behind).astype(np.int32))
            self._resets += behind
