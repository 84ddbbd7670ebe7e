"""Copies of an Atari game or of CarRacing in EnvPool, behind the screen that Gymnasium's would have."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from rather.control.config import Config
from rather.control.copies import Outcomes
from rather.control.pixels.games import NO_OPS, atari_game
from rather.control.pixels.screen import Lens
from rather.control.pool import PoolCopies


class ScreenPool(PoolCopies):
    def __init__(self, config: Config) -> None:
        self._game, repeat = atari_game(config.env), config.screen.repeat
        self._repeat = 1 if self._game else repeat  # EnvPool holds an Atari action itself
        options: dict[str, Any] = {"task_id": config.env, "max_episode_steps": config.max_episode_steps * self._repeat}
        if self._game:
            sticky = gym.spec(config.env.rpartition(":")[2]).kwargs["repeat_action_probability"]
            options |= {"task_id": f"{self._game}-v5", "frame_skip": repeat, "repeat_action_probability": sticky}
            options |= {
                "noop_max": NO_OPS,
                "use_fire_reset": False,
                "stack_num": 1,
                "img_height": 210,
                "img_width": 160,
            }
        super().__init__(config, **options)
        self._lenses = [Lens(config.screen) for _ in range(self.count)]
        self._rules = [config.rules() for _ in range(self.count)]

    def _begin(self, copy: np.ndarray) -> Any:
        (index,), frame = copy, super()._begin(copy)
        self._lenses[index], self._rules[index] = Lens(self._config.screen), self._config.rules()
        return self._lenses[index](frame[0] if self._game else frame)

    def _advance(self, actions: Sequence[Any], copies: np.ndarray) -> Outcomes:
        chosen, going = np.array(actions), np.arange(len(copies))
        totals, last = np.zeros(len(copies)), dict[int, Any]()
        for _ in range(self._repeat):
            frames, rewards, terminated, truncated, info = self._pool.step(chosen[going], copies[going])
            totals[going] += rewards
            lives = info.get("lives", 0 * going)
            last.update(
                zip(
                    going,
                    zip(frames[:, 0] if self._game else frames, terminated, truncated, lives, strict=True),
                    strict=True,
                )
            )
            going = going[~(terminated | truncated)]
            if not len(going):
                break
        results = []
        for copy, total, (frame, ended, timed_out, left) in zip(copies, totals, last.values(), strict=True):
            reward, ended, cut = self._rules[copy](frame, total, ended, left)
            results.append((self._lenses[copy](frame), reward, ended, timed_out or cut))
        return Outcomes.of(results)
