"""From an id or a factory to environments, with errors that say what to install or change."""

import inspect
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from numbers import Real
from typing import Any, Self, TypeAlias

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from rather.control.robots import redirect_warnings
from rather.control.spaces import Spaces
from rather.errors import RatherError, missing_extra

Env: TypeAlias = gym.Env[Any, Any]
EnvLike: TypeAlias = str | Callable[..., Env]

# By the name that the missing package has in an error, in lower case.
EXTRAS = {"mujoco": "mujoco", "imageio": "mujoco", "box2d": "box2d", "ale_py": "atari"}
DEFAULT_RATE = 30.0
TIME_LIMIT = "_max_episode_steps"  # in Gymnasium's TimeLimit wrapper


@dataclass(frozen=True)
class Environment:
    """How to make an environment, and what a first one showed about it."""

    name: str
    factory: Callable[..., Env]
    spaces: Spaces
    time_limit: int | None
    steps_per_second: float
    fall_penalty: float = 0
    exclusive: bool = False  # only one copy may be open at a time, in any process, as with a real robot

    @classmethod
    def find(cls, env: EnvLike, kwargs: dict[str, Any]) -> Self:
        if not isinstance(env, str) and not callable(env):
            raise RatherError("Give an id, or a function that makes the environment: Rather needs several copies.")
        name = name_of(env)
        try:
            factory = _factory_for_id(env, kwargs) if isinstance(env, str) else partial(env, **kwargs)
            sample = factory()
        except (gym.error.DependencyNotInstalled, ImportError) as error:
            raise _missing_package(name, error) from error
        except gym.error.Error as error:
            raise RatherError(
                f"Unknown environment {name!r}. {error} For one of your own, name it as module:Id."
            ) from error
        except Exception as error:
            if ":" in name:
                raise  # the user's own code, whose traceback they will want
            raise RatherError(f"Could not make {name} with --env-kwargs {kwargs}: {error}") from error
        if not isinstance(sample, gym.Env):
            raise RatherError(f"{name} made a {type(sample).__name__}. It must return one gymnasium.Env.")
        with closing(sample):
            return cls.describing(sample, name, factory)

    @classmethod
    def describing(cls, sample: Env, name: str, factory: Callable[..., Env]) -> Self:
        spaces = Spaces.of(sample.observation_space, sample.action_space)
        return cls(name, factory, spaces, _time_limit(sample), _rate(sample))

    def stock(self, max_steps: int) -> Env:
        """A copy to score in. It keeps its own time limit, and has `max_steps` only if it has none."""
        return self.make(self.time_limit or max_steps)

    def build(self, filming: bool) -> Env:
        if filming and "render_mode" in inspect.signature(self.factory).parameters:
            return self.factory(render_mode="rgb_array")
        env = self.factory()
        if filming and env.render_mode is None:
            env.unwrapped.render_mode = "rgb_array"
        return env

    def make(self, max_steps: int, *, filming: bool = False) -> Env:
        env = self.build(filming)
        if self.fall_penalty:
            env = Unending(env, self.fall_penalty)
        if self.time_limit is None:
            return gym.wrappers.TimeLimit(env, max_steps)
        env.set_wrapper_attr(TIME_LIMIT, max_steps)
        return env


class Unending(gym.Wrapper[Any, Any, Any, Any]):
    """Runs on through what would be a termination, and takes a penalty off the reward of each such step."""

    def __init__(self, env: Env, penalty: float) -> None:
        super().__init__(env)
        self._penalty = penalty

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, float(reward) - self._penalty * terminated, False, truncated, info


def name_of(given: object) -> str:
    """A description for the config. A colon marks code, which a run folder never loads."""
    return given if isinstance(given, str) else f"python:{getattr(given, '__name__', type(given).__name__)}"


def _factory_for_id(name: str, kwargs: dict[str, Any]) -> Callable[..., Env]:
    module, _, attribute = name.rpartition(":")
    if module and attribute not in gym.registry:
        found = getattr(import_module(module), attribute, None)
        if callable(found):
            return partial(found, **kwargs)
    if name.startswith("ALE/") or "NoFrameskip" in name:
        ale = import_module("ale_py")  # registers the games
        ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
    if "mujoco" in str(getattr(gym.registry.get(attribute), "entry_point", "")):
        redirect_warnings()
    with gym.make(name, **kwargs) as env:
        spec = env.spec
    assert spec is not None
    # A spec that holds its creator also works in the filming process, where the id may not be registered.
    if isinstance(spec.entry_point, str):
        creator: Any = load_env_creator(spec.entry_point)
        spec = replace(spec, entry_point=creator)

    def make(render_mode: str | None = None) -> Env:
        mode: dict[str, Any] = {"render_mode": render_mode} if render_mode else {}
        return gym.make(spec, disable_env_checker=True, **mode)

    return make


def _missing_package(name: str, error: Exception) -> RatherError:
    for package, extra in EXTRAS.items():
        if package in str(error).lower():
            return missing_extra(name, extra)
    return RatherError(f"Could not import what {name} needs: {error}. Check the name, or install the package.")


def _time_limit(env: Env) -> int | None:
    # From the wrapper, since an environment that was never registered has no spec.
    with suppress(AttributeError):
        return int(env.get_wrapper_attr(TIME_LIMIT))
    return None


def _rate(env: Env) -> float:
    """Steps a second at real speed. The simulator's time step is more exact than its frame rate."""
    dt = getattr(env.unwrapped, "dt", None)
    if isinstance(dt, Real) and 0 < float(dt) < 1:
        return 1 / float(dt)
    return float(env.metadata.get("render_fps") or DEFAULT_RATE)
