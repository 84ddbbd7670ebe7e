"""An environment as Rather knows it: how to make copies, and what they are like."""

import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rather.control.envs.factories import EnvLike as EnvLike
from rather.control.envs.factories import name_of as name_of
from rather.control.envs.factories import open_first
from rather.control.envs.masks import IgnoreMasks
from rather.control.envs.spaces import Spaces
from rather.control.envs.suites import GAMES, SUITES, column_names
from rather.control.envs.suites.base import Game
from rather.control.envs.timing import DEFAULT_RATE as DEFAULT_RATE
from rather.control.envs.timing import clock_of
from rather.control.envs.unwrapping import Env as Env
from rather.errors import RatherError

TIME_LIMIT = "_max_episode_steps"  # in Gymnasium's TimeLimit wrapper


@dataclass(frozen=True)
class Environment:
    """How to make an environment, and what a first one showed about it."""

    name: str
    factory: Callable[..., Env]
    spaces: Spaces
    time_limit: int | None
    steps_per_second: float
    keeps_time: bool = False  # that rate is its simulator's own, and not only a speed of playback
    fall_penalty: float = 0
    action_masks: bool = True  # whether any that it gives are used
    exclusive: bool = False  # only one copy may be open at a time, in any process, as with a real robot
    held: bool = False  # its only copy is open already, and making it gives that copy as it is
    game: Game | None = None  # its suite, if it shows a score
    title: str = ""  # of that game
    normalisers: Mapping[str, str] = field(default_factory=dict)  # wrappers with running statistics, by what they scale

    @classmethod
    def find(cls, env: EnvLike, kwargs: dict[str, Any], *, alone: bool = False) -> Self:
        """Opens one copy, and closes it unused. `alone` says that the user wants no more than one."""
        name, (factory, sample) = name_of(env), open_first(env, kwargs)
        with closing(sample):
            simulators = ("gymnasium.", *(package for suite in SUITES for package in suite.simulators))
            simulated = ":" not in name and type(sample.unwrapped).__module__.startswith(simulators)
            game, title = next(((game, title) for game in GAMES if (title := game.title_of(sample))), (None, ""))
            described = cls.from_sample(sample, name, factory)
            return replace(described, exclusive=alone and not simulated, game=game, title=title)

    @classmethod
    def from_sample(cls, sample: Env, name: str, factory: Callable[..., Env]) -> Self:
        for side in ("observation_space", "action_space"):
            if not isinstance(getattr(sample, side, None), gym.Space):
                raise RatherError(f"{name} has no {side} from gymnasium.spaces. Set one in its constructor.")
        spaces = Spaces.of(sample.observation_space, sample.action_space)
        spaces = replace(spaces, names=column_names(sample, spaces))
        clock = clock_of(sample)
        return cls(name, factory, spaces, _time_limit(sample), clock.steps_per_second, clock.simulated)

    def holding(self, env: Env) -> Self:
        return replace(self, factory=lambda: env, exclusive=True, held=True)

    def masking(self, env: Env) -> Env:
        return env if self.action_masks else IgnoreMasks(env)

    def make_for_evaluation(self, max_steps: int) -> Env:
        """A copy to score in. It keeps its own time limit, and has `max_steps` only if it has none."""
        return self.make(self.time_limit or max_steps)

    def build(self, filming: bool) -> Env:
        if filming and "render_mode" in inspect.signature(self.factory).parameters:
            return ConformTypes(self.factory(render_mode="rgb_array"), self.name)
        env = self.factory()
        if filming and env.render_mode is None:
            env.unwrapped.render_mode = "rgb_array"
        return ConformTypes(env, self.name)

    def make(self, max_steps: int, *, filming: bool = False) -> Env:
        if self.held:
            return self.masking(self.factory())
        env = self.masking(self.build(filming))
        if self.fall_penalty:
            env = NoTermination(env, self.fall_penalty)
        if self.time_limit is None:
            return gym.wrappers.TimeLimit(env, max_steps)
        env.set_wrapper_attr(TIME_LIMIT, max_steps)
        return env


class ConformTypes(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Gives Gymnasium's own types where the meaning is plain: for a reward or a flag in an array, and for no info."""

    def __init__(self, env: Env, name: str) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, name=name)
        gym.Wrapper.__init__(self, env)
        self._name = name

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, _as_dict(info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        try:
            ends = bool(terminated), bool(truncated)
        except ValueError as error:
            raise RatherError(
                f"{self._name} returned {terminated!r:.60} and {truncated!r:.60} as terminated and truncated. "
                "Return one bool for each."
            ) from error
        return observation, self._number(reward), *ends, _as_dict(info)

    def _number(self, reward: Any) -> float:
        try:
            number = float(reward if isinstance(reward, float) else np.asarray(reward).item())
        except (TypeError, ValueError):
            number = math.nan
        if not math.isfinite(number):
            raise RatherError(
                f"{self._name} returned the reward {reward!r:.60}. Return one finite number, or 0 if it has no reward."
            )
        return number


class NoTermination(gym.Wrapper[Any, Any, Any, Any]):
    """Runs on through what would be a termination, and takes a penalty off the reward of each such step."""

    def __init__(self, env: Env, penalty: float) -> None:
        super().__init__(env)
        self._penalty = penalty

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, float(reward) - self._penalty * terminated, False, truncated, info


def _as_dict(info: Any) -> dict[str, Any]:
    return info if isinstance(info, dict) else dict(info) if isinstance(info, Mapping) else {}


def _time_limit(env: Env) -> int | None:
    # From the wrapper, since an environment that was never registered has no spec.
    return int(env.get_wrapper_attr(TIME_LIMIT)) if env.has_wrapper_attr(TIME_LIMIT) else None
