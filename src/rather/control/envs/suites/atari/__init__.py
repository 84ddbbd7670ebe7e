"""Atari's games, with the usual preprocessing (Mnih et al. 2015) and no score on the screen."""

import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from rather.control.envs.preprocessing import Box, FrameProcessor, Preprocessing, ScreenSettings, Shaping, masked
from rather.control.envs.suites.base import Game, PoolTask, find_layer
from rather.control.envs.unwrapping import Env, layers

FRAME_RATE, NO_OPS = 60, 30
STILL = 200  # steps of one picture that end a game: a policy that never serves would wait for half an hour
ID = re.compile(r"(?:ale_py:)?(?:ALE/(\w+)|(\w+)NoFrameskip)(?:-v\d)?|ale_py:(\w+)(?:-v\d)?")


class AtariPreprocessing(Preprocessing):
    """Adds no-op starts and max-pooling, since some things are drawn only in every other frame."""

    POOLED, MAX_FRAMES = 2, 108_000
    _still: int  # steps for which the picture has stayed the same

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        before = self._frames[-1]
        observation, reward, terminated, truncated, info = super().step(action)
        self._still = (self._still + 1) * np.array_equal(self._frames[-1], before)
        return observation, reward, terminated, truncated or self._still >= STILL, info

    def _begin(self, frame: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        self._still = 0
        for _ in range(self.np_random.integers(NO_OPS + 1)):
            frame, *_, info = self.env.step(0)
        return frame, info

    def _draw(self) -> Any:
        return np.max(self._frames, axis=0)


class ClippedReward:
    """Points count as 1 and a lost life as the penalty. A game's end only truncates, so it signals nothing."""

    def __init__(self, penalty: float) -> None:
        self._penalty, self._lives = penalty, 0

    def __call__(self, reward: float, terminated: bool, info: Mapping[str, Any]) -> tuple[float, bool, bool]:
        lost, self._lives = info["lives"] < self._lives or terminated, info["lives"]
        return min(max(reward, -1), 1) - self._penalty * lost, False, terminated


class AtariPoolTask(PoolTask):
    """Takes whole frames from EnvPool, and preprocesses them as Gymnasium's are."""

    def __init__(self, screen: ScreenSettings, penalty: float, **options: Any) -> None:
        whole = {"stack_num": 1, "img_height": 210, "img_width": 160}
        super().__init__(frame_skip=screen.repeat, noop_max=NO_OPS, use_fire_reset=False, **whole, **options)
        self._screen, self._penalty = screen, penalty
        self._episodes: dict[int, tuple[FrameProcessor, Shaping]] = {}

    def reset(self, pool: Any, copy: np.ndarray) -> Any:
        process, _ = self._episodes[copy[0]] = FrameProcessor(self._screen), ClippedReward(self._penalty)
        return process(super().reset(pool, copy)[0])

    def step(self, pool: Any, actions: Sequence[Any], copies: np.ndarray) -> Sequence[Any]:
        *steps, info = pool.step(np.array(actions), copies)
        results = []
        for copy, (frame,), points, over, timed_out, lives in zip(copies, *steps, info["lives"], strict=True):
            process, shape = self._episodes[copy]
            reward, terminated, truncated = shape(float(points), over, {"lives": lives})
            results.append((process(frame), reward, terminated, timed_out or truncated))
        return list(zip(*results, strict=True))


class MaskedEmulator:
    """Stands in for an ALEInterface, which wrappers such as Gymnasium's AtariPreprocessing read directly."""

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


class Atari(Game):
    """The Arcade Learning Environment."""

    extras: ClassVar = {"ale_py": "atari"}
    make_kwargs: ClassVar = {"frameskip": 1}
    simulators, wrapper = ("ale_py.",), AtariPreprocessing

    def register(self, name: str) -> None:
        if "ALE/" in name or "NoFrameskip" in name:
            ale = import_module("ale_py")
            ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)

    def check(self, name: str, kwargs: Mapping[str, Any], screen: ScreenSettings) -> None:
        if self.title_of_id(name, kwargs) and "frameskip" in kwargs:
            raise ValueError("For Atari, set screen.repeat in place of frameskip.")

    def steps_per_second(self, env: Any) -> float | None:
        """A range of frames to skip leaves out its upper end."""
        if _emulated(env) is not env:
            return None
        skip = env._frameskip
        return FRAME_RATE / float(np.mean(range(*skip)) if isinstance(skip, tuple) else skip)

    def pool_task(self, name: str, screen: ScreenSettings, fall_penalty: float) -> PoolTask | None:
        """EnvPool needs a version, and spells one game its own way."""
        if (title := self.title_of_id(name, {})) in ("", "TicTacToe3D") or not (screen.grey and name[-1].isdigit()):
            return None
        sticky = gym.spec(name.rpartition(":")[2]).kwargs["repeat_action_probability"]
        return AtariPoolTask(screen, fall_penalty, task_id=f"{title}-v5", repeat_action_probability=sticky)

    def title_of_id(self, name: str, kwargs: object) -> str:
        from_memory = isinstance(kwargs, dict) and kwargs.get("obs_type") == "ram"
        return "".join(found.groups("")) if (found := ID.fullmatch(name)) and not from_memory else ""

    def title_of(self, env: Env) -> str:
        return "" if (game := _emulated(env)) is None else str(game._game).title().replace("_", "")

    def hide_score(self, env: Env, boxes: Sequence[Box]) -> None:
        ale = _emulated(env).ale
        for attributes in map(vars, layers(env)):  # a wrapper may have kept the emulator for itself
            attributes.update({name: MaskedEmulator(ale, boxes) for name, value in attributes.items() if value is ale})

    def shaping(self, screen: ScreenSettings, fall_penalty: float) -> Shaping:
        return ClippedReward(fall_penalty)

    def own_frame_skip(self, name: str) -> int:
        return 1 if "NoFrameskip" in name else 4


def _emulated(env: Env) -> Any:
    return find_layer(env, "ale_py.", "AtariEnv")
