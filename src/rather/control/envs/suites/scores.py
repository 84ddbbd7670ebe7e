"""Hides a game's score where it is drawn, so that no wrapper above, whatever it makes of the picture, sees it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rather.control.envs.environments import Env, Environment
from rather.control.envs.preprocessing import masked
from rather.control.envs.settings import Box
from rather.control.envs.suites.games import RACING, game_in
from rather.control.envs.unwrapping import layers
from rather.errors import RatherError

RACING_SHAPE = 96, 96  # of its observation


class MaskedEmulator:
    """Stands in for an ALEInterface, which wrappers such as AtariPreprocessing read directly."""

    def __init__(self, ale: Any, boxes: Sequence[Box]) -> None:
        self._ale, self._boxes = ale, boxes

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._ale, name)
        if not name.startswith("getScreen") or name == "getScreenDims":
            return method

        def screen(*buffer: np.ndarray) -> np.ndarray:
            drawn = method(*buffer)
            picture: np.ndarray = buffer[0] if buffer else drawn
            picture[:] = masked(picture, self._boxes, picture.shape)
            return picture

        return screen


def without_score(environment: Environment, boxes: Sequence[Box]) -> Environment:
    if not environment.game:
        raise RatherError(f"hide_score is for Atari and CarRacing, and {environment.name} is neither. Use screen.hide.")

    def make(render_mode: str | None = None) -> Env:
        env = environment.build(filming=bool(render_mode))
        game = game_in(env)
        if environment.game == RACING:
            draw = game._create_image_array
            game._create_image_array = lambda *canvas: masked(draw(*canvas), boxes, RACING_SHAPE)
            return env
        ale, stand_in = game.ale, MaskedEmulator(game.ale, boxes)
        for attributes in map(vars, layers(env)):  # a wrapper may have kept the emulator for itself
            attributes.update({name: stand_in for name, value in attributes.items() if value is ale})
        return env

    return replace(environment, factory=make)
