"""An environment as an agent sees it: each action held for some frames, and pictures masked, scaled and stacked."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import reduce
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from rather.control.envs.environments import TIME_LIMIT, Env, Environment
from rather.control.envs.settings import Box, ScreenSettings
from rather.control.envs.suites.games import ATARI, ATARI_FRAMES, ATARI_RATE, NO_OPS, RACING, Rules
from rather.errors import RatherError

STILL = 200  # steps of one picture that end a game: a policy that never serves would wait for half an hour


class FrameProcessor:
    """Makes observations of the frames of one episode."""

    def __init__(self, settings: ScreenSettings) -> None:
        self._settings, self._stack = settings, deque[np.ndarray](maxlen=settings.stack)

    def __call__(self, *frames: Any) -> Any:
        """Of several frames it takes the brightest pixels, since Atari draws some things only in every other one."""
        settings = self._settings
        if settings.plain:
            return frames[-1]
        picture = reduce(np.maximum, map(self._coloured, frames))
        picture = masked(picture, settings.hide, picture.shape)
        if settings.size:
            picture = np.asarray(Image.fromarray(picture).resize((settings.size,) * 2, Image.Resampling.BOX))
        self._stack.extend([picture] * (1 if self._stack else settings.stack))
        return np.stack(self._stack) if settings.stack > 1 else picture

    def _coloured(self, frame: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(frame).convert("L")) if self._settings.grey and frame.ndim == 3 else frame


def masked(picture: np.ndarray, boxes: Sequence[Box], shape: Sequence[int]) -> np.ndarray:
    """A copy with the boxes, which are measured on a picture of `shape`, blacked out."""
    picture = picture.copy()
    for box in boxes:
        top, bottom, left, right = (edge * picture.shape[n // 2] // shape[n // 2] for n, edge in enumerate(box))
        picture[top:bottom, left:right] = 0
    return picture


class Screen(gym.Wrapper[Any, Any, Any, Any]):
    pictures_per_step = 0  # which `render` then gives as a list

    def __init__(self, env: Env, settings: ScreenSettings, game: str, rules: Callable[[], Rules]) -> None:
        super().__init__(env)
        self._settings, self._game, self._new_rules, self._pictures = settings, game, rules, list[np.ndarray]()
        self._shape = env.observation_space.shape or ()
        if not settings.plain:
            if env.observation_space.dtype != np.uint8 or len(self._shape) < 2 or self._shape[2:] not in ((), (3,)):
                raise RatherError(
                    "screen.stack, size, grey and hide need observations that are one grey or RGB picture of bytes, "
                    "with channels last. Leave them unset, and wrap the environment yourself."
                )
            if any(top >= self._shape[0] or left >= self._shape[1] for top, _, left, _ in settings.hide):
                raise RatherError(f"A box in screen.hide lies outside the picture, which is {self._shape[:2]}.")
            self.observation_space = gym.spaces.Box(
                0, 255, FrameProcessor(settings)(np.zeros(self._shape, np.uint8)).shape, np.uint8
            )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        frame, info = self.env.reset(seed=seed, options=options)
        for _ in range(self.np_random.integers(NO_OPS + 1) if self._game == ATARI else 0):
            frame, *_, info = self.env.step(0)
        self._lens, self._rules, self._pictures = FrameProcessor(self._settings), self._new_rules(), []
        self._last, self._still = frame, 0
        if self._game == RACING:
            from rather.control.envs.suites.sketch import painter  # needs Box2D

            self._draw = painter(self.env.unwrapped, self._settings.sketch)
        return self._lens(frame), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        frames, total, self._pictures = [], 0.0, []
        pooled, repeat = 2 if self._game == ATARI else 1, self._settings.repeat
        for count in range(1, repeat + 1):
            frame, reward, terminated, truncated, info = self._advance(action, seen=count == repeat)
            frames.append(frame)
            total += float(reward)
            if self.pictures_per_step and (terminated or truncated or count * self.pictures_per_step % repeat == 0):
                self._pictures.append(self._picture(frames[-pooled:]))
            if terminated or truncated:
                break
        total, terminated, cut = self._rules(total, terminated, info)
        if self._game == ATARI:
            self._last, self._still = frame, (self._still + 1) * np.array_equal(frame, self._last)
            cut = cut or self._still >= STILL
        return self._lens(*frames[-pooled:]), total, terminated, truncated or cut, info

    def render(self) -> Any:
        return self._pictures or self._picture()

    def _picture(self, frames: Sequence[np.ndarray] = ()) -> Any:
        picture: Any = reduce(np.maximum, frames) if frames and self._game == ATARI else self.env.render()
        return picture if picture is None else masked(picture, self._settings.hide, self._shape)

    def _advance(self, action: Any, seen: bool) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Nearly all of CarRacing's time goes on drawing, so it draws only the frames that are seen."""
        if self._game != RACING:
            return self.env.step(action)
        game: Any = self.env.unwrapped
        game._render = lambda mode: None
        _, reward, terminated, truncated, info = self.env.step(action)
        del game._render
        info = info | {"on_grass": not any(wheel.tiles for wheel in game.car.wheels)}
        return self._draw() if seen or terminated or truncated else None, reward, terminated, truncated, info


def behind_screen(raw: Environment, settings: ScreenSettings, game: str, rules: Callable[[], Rules]) -> Environment:
    """Its time limit and its rate are in actions."""
    frames, rate = (ATARI_FRAMES, ATARI_RATE) if game == ATARI else (raw.time_limit, raw.steps_per_second)

    def make(render_mode: str | None = None) -> Env:
        bare = raw.build(filming=bool(render_mode))
        if raw.time_limit:
            bare.set_wrapper_attr(TIME_LIMIT, math.inf)  # the one outside takes its place
        env = Screen(bare, settings, game, rules)
        env.metadata = bare.metadata | {"render_fps": rate / settings.repeat}
        return gym.wrappers.TimeLimit(env, max(1, frames // settings.repeat)) if frames else env

    with closing(make()) as sample:
        described = Environment.describing(sample, raw.name, make)
    bare_shape, shape = (each.spaces.observation.description.get("shape") for each in (raw, described))
    skips = game == ATARI and "NoFrameskip" not in raw.name  # so the stock game holds each action itself
    hold = max(1, settings.repeat // 4) if skips else settings.repeat
    stock = {
        "shape": bare_shape != shape and bare_shape,
        "screen": settings.model_dump(mode="json", exclude={"shaped", "sketch"}),
        "hold": hold,
    }
    seen = replace(raw.spaces if settings.plain else described.spaces, stock=stock)
    return replace(
        raw, factory=make, spaces=seen, time_limit=described.time_limit, steps_per_second=rate / settings.repeat
    )


class PreprocessingPolicy:
    """Gives a policy that was trained behind a screen the same view of an environment that has none."""

    def __init__(self, choose: Callable[..., Any], stock: dict[str, Any]) -> None:
        self._choose, self._lens = choose, FrameProcessor(ScreenSettings.parse(stock["screen"]))
        self._hold, self._frames = stock["hold"], 0

    def __call__(self, frame: np.ndarray, action_mask: Any = None) -> Any:
        if self._frames % self._hold == 0:
            self._action = self._choose(self._lens(frame), action_mask)
        self._frames += 1
        return self._action
