"""From an id or a function to a factory, with errors that say what to install or change."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.envs import registration

from rather.control.envs.suites import SUITES
from rather.control.envs.unwrapping import Env
from rather.errors import RatherError, missing_extra

EnvLike: TypeAlias = str | Callable[..., Env]


def name_of(given: object) -> str:
    """A description for the config. A colon marks code, which a run folder never loads."""
    return given if isinstance(given, str) else f"python:{getattr(given, '__name__', type(given).__name__)}"


def open_first(env: EnvLike, kwargs: dict[str, Any]) -> tuple[Callable[..., Env], Env]:
    """The factory, and a copy that it made."""
    if not isinstance(env, str) and not callable(env):
        raise RatherError("Give an id, or a function that makes the environment: Rather opens and closes it itself.")
    name = name_of(env)
    with _explained(name, kwargs):
        factory = _factory_for_id(env, kwargs) if isinstance(env, str) else partial(env, **kwargs)
        sample = factory()
    if not isinstance(sample, gym.Env):
        raise RatherError(f"{name} made a {type(sample).__name__}. It must return one gymnasium.Env. {_remedy(sample)}")
    return factory, sample


def _factory_for_id(name: str, kwargs: dict[str, Any]) -> Callable[..., Env]:
    module, _, attribute = name.rpartition(":")
    found = getattr(import_module(module), attribute, None) if module else None
    if callable(found) and attribute not in gym.registry:
        return partial(found, **kwargs)
    for suite in SUITES:
        suite.register(name)
    spec = _spec(module, attribute)
    for suite in SUITES:
        suite.load(str(spec.entry_point))
    # A spec that holds its creator also works in the filming process, where the id may not be registered.
    if isinstance(spec.entry_point, str):
        creator: Any = registration.load_env_creator(spec.entry_point)
        spec = replace(spec, entry_point=creator)

    def make(render_mode: str | None = None) -> Env:
        arguments: dict[str, Any] = deepcopy(kwargs) | ({"render_mode": render_mode} if render_mode else {})
        arguments["disable_env_checker"] = True
        return gym.make(spec, **arguments)

    return make


def _spec(module: str, id: str) -> registration.EnvSpec:
    try:
        namespace, name, version = registration.parse_env_id(id)
        version = registration.find_highest_version(namespace, name) if version is None else version
        spec = gym.spec(registration.get_env_id(namespace, name, version))
    except gym.error.Error as error:
        remedy = (
            f"{module} neither registers that id nor has a function of that name."
            if module
            else f"If a package or a file of yours registers it, name what you would import too, as module:{id}."
        )
        raise RatherError(f"Unknown environment {id!r}. {error} {remedy}") from error
    if spec.entry_point is None:
        raise RatherError(f"{id} is a vector environment. Name a single one, of which Rather makes its own copies.")
    return spec


@contextmanager
def _explained(name: str, kwargs: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except RatherError:
        raise
    except (gym.error.DependencyNotInstalled, ImportError) as error:
        extras = (pair for suite in SUITES for pair in suite.extras.items())
        extra = next((extra for package, extra in extras if package in str(error).lower()), None)
        unknown = f"Could not import what {name} needs: {error}. Check the name, or install the package."
        raise (missing_extra(name, extra) if extra else RatherError(unknown)) from error
    except Exception as error:
        if ":" in name and not _in_the_call(error):
            raise  # the user's own code, whose traceback they will want
        raise RatherError(f"Could not make {name} with --env-kwargs {kwargs}: {error}") from error


def _in_the_call(error: BaseException) -> bool:
    """Whether it arose from how the environment was called, as with a missing argument, and not inside it."""
    frames = [frame for frame, _ in traceback.walk_tb((error.__cause__ or error).__traceback__)]
    return bool(frames) and frames[-1].f_globals.get("__name__") in (__name__, registration.__name__)


def _remedy(made: object) -> str:
    if hasattr(made, "num_envs"):
        return "Return a single environment, of which Rather makes its own copies."
    if any(base.__module__.startswith("gym.") for base in type(made).__mro__):
        return "This one is for the old Gym: port it to Gymnasium, or wrap it in shimmy's GymV21CompatibilityV0."
    return "Derive its class from that." if hasattr(made, "step") else "Check what the function returns."
