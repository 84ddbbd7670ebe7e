"""Copies of a task in EnvPool, which steps them on every core."""

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from rather.control.config.config import Config
from rather.control.envs.suites.games import ATARI
from rather.control.envs.vector.base import StepResults, VectorEnv
from rather.runs.checkpoints import State

# Those that a test shows to step as Gymnasium's do. Its Ant's rewards and contacts differ a little.
ROBOTS = "HalfCheetah Hopper InvertedDoublePendulum InvertedPendulum Reacher Swimmer Walker2d"
MATCHING = [f"{name}-v5" for name in ROBOTS.split()]


def can_pool(name: str, config: Config) -> bool:
    """Not for people, because EnvPool takes no seed for an episode, and filming replays from one.

    Nor for a judge, since its `info` lacks most of Gymnasium's keys.
    """
    robot = name in MATCHING and not config.fall_penalty and config.screen.repeat == 1
    game = config.game == ATARI and config.screen.grey
    listed = name[-1].isdigit() and "TicTacToe3D" not in name  # EnvPool needs a version, and spells that game its way
    stock = (robot or (game and listed)) and not (config.env_kwargs or config.train_kwargs)
    wanted = config.envpool and not (config.asks_people or config.has_judge)
    return wanted and stock and find_spec("envpool") is not None


class EnvPoolVectorEnv(VectorEnv):
    """A copy's nth episode follows from the run's seed, so a resume counts its way back to it."""

    def __init__(self, config: Config, **options: Any) -> None:
        self.count, self._config = config.envs, config
        self._options = {"task_id": config.env, "max_episode_steps": config.max_episode_steps} | options
        self._open()

    def _open(self) -> None:
        config, self._resets = self._config, np.zeros(self.count, int)
        self._pool = import_module("envpool").make_gymnasium(
            **self._options,
            num_envs=config.envs,
            num_threads=config.threads,
            seed=int(np.random.default_rng(config.seed).integers(2**30)),  # copy n has this plus n
        )

    def step(self, actions: Sequence[Any]) -> StepResults:
        return self._advance(actions, np.arange(self.count, dtype=np.int32))

    def reset(self, index: int, seed: int, actions: Sequence[Any] = ()) -> Any:
        copy = np.array([index], np.int32)
        self._resets[index] += 1
        observation = self._begin(copy)
        for action in actions:
            (observation,), _, (terminated,), (truncated,), _ = self._advance([action], copy)
            if terminated or truncated:
                return None
        return observation

    def _begin(self, copy: np.ndarray) -> Any:
        return self._pool.reset(copy)[0][0]

    def _advance(self, actions: Sequence[Any], copies: np.ndarray) -> StepResults:
        return StepResults(*self._pool.step(np.array(actions, float), copies)[:4])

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
