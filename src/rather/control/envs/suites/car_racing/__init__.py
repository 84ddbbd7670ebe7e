"""CarRacing, drawn only where a frame is seen, and with no reward on the screen."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from rather.control.envs.preprocessing import Box, Preprocessing, ScreenSettings, Shaping, masked
from rather.control.envs.suites.base import Game, find_layer
from rather.control.envs.unwrapping import Env

SHAPE = 96, 96  # of its observation
OFF_THE_MAP = -50  # the game pays -100


class RacingPreprocessing(Preprocessing):
    """Draws no skipped frame, since nearly all of the game's time goes on drawing."""

    def _begin(self, frame: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        from rather.control.envs.suites.car_racing.sketch import Sketch  # needs Box2D

        game: Any = self.env.unwrapped
        self._observe = Sketch(game) if self._settings.sketch else partial(game._render, "state_pixels")
        return frame, info

    def _advance(self, action: Any, seen: bool) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        game: Any = self.env.unwrapped
        game._render = lambda mode: None
        _, reward, terminated, truncated, info = self.env.step(action)
        del game._render
        info = info | {"on_grass": not any(wheel.tiles for wheel in game.car.wheels)}
        return self._observe() if seen or terminated or truncated else None, reward, terminated, truncated, info


def truncate_laps(reward: float, terminated: bool, info: Mapping[str, Any]) -> tuple[float, bool, bool]:
    """A finished lap only truncates. As a termination it would be worth what driving off the map is."""
    return reward, terminated and reward < OFF_THE_MAP, terminated and reward >= OFF_THE_MAP


class ShapedReward:
    """Chin A Foeng's: 100 for any ending, -0.05 a frame on grass, and a stop after 100 frames with no progress."""

    def __init__(self, frame_skip: int) -> None:
        self._skip, self._recent = frame_skip, deque([0.0], math.ceil(100 / frame_skip))  # rewards for each frame

    def __call__(self, reward: float, terminated: bool, info: Mapping[str, Any]) -> tuple[float, bool, bool]:
        _, crashed, lapped = truncate_laps(reward, terminated, info)
        reward += 100 * terminated - 0.05 * self._skip * info["on_grass"]
        self._recent.append(reward / self._skip)
        stalled = len(self._recent) == self._recent.maxlen and sum(self._recent) / len(self._recent) < -0.1 + 1e-6
        return reward, crashed, lapped or stalled


class CarRacing(Game):
    """Gymnasium's racing game."""

    wrapper = RacingPreprocessing

    def check(self, name: str, kwargs: Mapping[str, Any], screen: ScreenSettings) -> None:
        if (screen.shaped or screen.sketch) and not self.title_of_id(name, kwargs):
            raise ValueError("screen.sketch, and screen.shaped from the chinafoeng preset, are for CarRacing-v3 alone.")

    def title_of_id(self, name: str, kwargs: object) -> str:
        return self.name if name in ("CarRacing", "CarRacing-v3") else ""

    def title_of(self, env: Env) -> str:
        return "" if find_layer(env, "gymnasium.", self.name) is None else self.name

    def hide_score(self, env: Env, boxes: Sequence[Box]) -> None:
        game = find_layer(env, "gymnasium.", self.name)
        draw = game._create_image_array
        game._create_image_array = lambda *canvas: masked(draw(*canvas), boxes, SHAPE)

    def shaping(self, screen: ScreenSettings, fall_penalty: float) -> Shaping:
        return ShapedReward(screen.repeat) if screen.shaped else truncate_laps
