"""Copies of an Atari game in EnvPool, behind the screen that Gymnasium's would have."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from rather.control.config.config import Config
from rather.control.envs.preprocessing import FrameProcessor
from rather.control.envs.suites.games import NO_OPS, atari_game
from rather.control.envs.vector.base import StepResults
from rather.control.envs.vector.envpool import EnvPoolVectorEnv


class AtariVectorEnv(EnvPoolVectorEnv):
    def __init__(self, config: Config) -> None:
        super().__init__(
            config,
            task_id=f"{atari_game(config.env)}-v5",
            frame_skip=config.screen.repeat,
            repeat_action_probability=gym.spec(config.env.rpartition(":")[2]).kwargs["repeat_action_probability"],
            noop_max=NO_OPS,
            use_fire_reset=False,
            stack_num=1,
            img_height=210,
            img_width=160,
        )
        self._lenses = [FrameProcessor(config.screen) for _ in range(self.count)]
        self._rules = [config.rules() for _ in range(self.count)]

    def _begin(self, copy: np.ndarray) -> Any:
        (index,), (frame,) = copy, super()._begin(copy)
        self._lenses[index], self._rules[index] = FrameProcessor(self._config.screen), self._config.rules()
        return self._lenses[index](frame)

    def _advance(self, actions: Sequence[Any], copies: np.ndarray) -> StepResults:
        *steps, info = self._pool.step(np.array(actions), copies)
        results = []
        for copy, (frame,), points, over, timed_out, lives in zip(copies, *steps, info["lives"], strict=True):
            reward, ended, cut = self._rules[copy](float(points), over, {"lives": lives})
            results.append((self._lenses[copy](frame), reward, ended, timed_out or cut))
        return StepResults.of(results)
