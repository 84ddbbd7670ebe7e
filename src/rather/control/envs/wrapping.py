"""An environment whose every copy is preprocessed, or has its score hidden."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

import gymnasium as gym

from rather.control.envs.environments import TIME_LIMIT, Env, Environment
from rather.control.envs.preprocessing import Box, Preprocessing, ScreenSettings, Shaping
from rather.control.envs.suites import GAMES
from rather.control.envs.suites.base import Game
from rather.errors import RatherError


def preprocessed(
    raw: Environment, settings: ScreenSettings, game: Game | None, shaping: Callable[[], Shaping]
) -> Environment:
    """Its time limit and its rate are in actions."""
    wrapper, own_skip = (game.wrapper, game.own_frame_skip(raw.name)) if game else (Preprocessing, 1)
    frames, rate = wrapper.MAX_FRAMES or raw.time_limit, raw.steps_per_second / settings.repeat

    def make(render_mode: str | None = None) -> Env:
        bare = raw.build(filming=bool(render_mode))
        if raw.time_limit:
            bare.set_wrapper_attr(TIME_LIMIT, math.inf)  # the one outside takes its place
        env = wrapper(bare, settings, shaping)
        env.metadata = bare.metadata | {"render_fps": rate}
        return gym.wrappers.TimeLimit(env, max(1, frames // settings.repeat)) if frames else env

    with closing(make()) as sample:
        described = Environment.from_sample(sample, raw.name, make)
    bare_shape, shape = (each.spaces.observation.description.get("shape") for each in (raw, described))
    stock = {
        "shape": bare_shape != shape and bare_shape,
        "screen": settings.model_dump(mode="json", exclude={"shaped", "sketch"}),
        "hold": max(1, settings.repeat // own_skip),
    }
    seen = replace(raw.spaces if settings.plain else described.spaces, stock=stock)
    return replace(raw, factory=make, spaces=seen, time_limit=described.time_limit, steps_per_second=rate)


def without_score(raw: Environment, boxes: Sequence[Box]) -> Environment:
    if not (game := raw.game):
        games = " and ".join(each.name for each in GAMES)
        raise RatherError(f"hide_score is for {games}, and {raw.name} is not among them. Use screen.hide.")

    def make(render_mode: str | None = None) -> Env:
        game.hide_score(env := raw.build(filming=bool(render_mode)), boxes)
        return env

    return replace(raw, factory=make)
