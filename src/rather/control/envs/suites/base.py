"""What a family of environments can tell Rather beyond the Gymnasium API."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np

from rather.control.envs.preprocessing import Box, Preprocessing, ScreenSettings, Shaping
from rather.control.envs.spaces import ColumnNames
from rather.control.envs.unwrapping import Env, layers
from rather.settings import merged, read_toml

LEFT, RIGHT, UP, DOWN = "ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"  # as a browser names the keys


class Substeps(Protocol):
    """Draws frames within a step, where one for each step would be a slide show."""

    count: int

    def begin(self, filmed: bool) -> None:
        """Before each step."""

    def ending_with(self, last: Any) -> list[Any]:
        """`count` frames, evenly spaced over the step."""


class PoolTask:
    """A task in EnvPool, and how to make its results those of Gymnasium's copy. These need no change."""

    def __init__(self, **options: Any) -> None:
        self.options = options

    def reset(self, pool: Any, copy: np.ndarray) -> Any:
        return pool.reset(copy)[0][0]

    def step(self, pool: Any, actions: Sequence[Any], copies: np.ndarray) -> Sequence[Any]:
        """The observations, rewards, terminations and truncations."""
        return tuple(pool.step(np.array(actions, float), copies)[:4])


class Suite:
    """Each suite is asked about every environment, and does nothing for one that is not its own."""

    extras: ClassVar[Mapping[str, str]] = {}  # Rather's extra, by a missing package's name in an error, in lower case
    simulators: tuple[str, ...] = ()  # packages whose environments hold no device
    registrars: tuple[str, ...] = ()  # packages that may be imported to find the id that a recording names

    def register(self, name: str) -> None:
        """Before an id is looked up."""

    def load(self, entry_point: str) -> None:
        """Before the code behind an id is imported."""

    def check(self, name: str, kwargs: Mapping[str, Any], screen: ScreenSettings) -> None:
        """Raises ValueError for settings that it cannot honour."""

    def steps_per_second(self, env: Any) -> float | None:
        """The real speed of an unwrapped environment."""

    def column_names(self, env: Any) -> ColumnNames | None:
        """What an unwrapped environment's numbers are. A discrete action has a name for each value."""

    def keys(self, env: Any) -> Mapping[str, Any] | None:
        """The action of an unwrapped environment for each key, and under "" any that is taken while none is held."""

    def pool_task(self, name: str, screen: ScreenSettings, fall_penalty: float) -> PoolTask | None:
        """The same task in EnvPool, if that steps as Gymnasium's does."""

    def prepare_rendering(self) -> None:
        """In a process that is about to film, before any environment is imported."""

    def rendering_remedy(self, traceback: str) -> str | None:
        """What to do about a failure to draw."""

    def set_scene(self, env: Any) -> None:
        """Makes an unwrapped environment quick to draw and easy to judge. Its physics stay the same."""

    def poser(self, env: Any) -> Callable[[Any], None] | None:
        """What puts an unwrapped environment in the state that gave an observation, to be drawn."""

    def substeps(self, env: Env) -> Substeps | None:
        """For an environment whose steps last long."""

    def aftermath(self, env: Any) -> Callable[[float], None] | None:
        """What runs the physics on for some seconds past a termination, whose last frame may not show a crash."""


class Game(Suite, ABC):
    """A suite that is played from pictures, in which a score would give the answers away.

    Its package holds a `defaults.toml`, with a table under the class's name and one for each title.
    """

    wrapper = Preprocessing
    make_kwargs: ClassVar[Mapping[str, Any]] = {}  # with which that wrapper needs the game made

    @property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def title_of_id(self, name: str, kwargs: object) -> str:
        """The title, if this id names the pictures of one of its games. Otherwise ""."""

    @abstractmethod
    def title_of(self, env: Env) -> str:
        """The title of its game under any wrappers, whatever the environment is called. Otherwise ""."""

    @abstractmethod
    def hide_score(self, env: Env, boxes: Sequence[Box]) -> None:
        """Blacks it out where it is drawn, so that no wrapper above sees it."""

    @abstractmethod
    def shaping(self, screen: ScreenSettings, fall_penalty: float) -> Shaping:
        """For one training episode."""

    def own_frame_skip(self, name: str) -> int:
        """The frames for which the stock game holds each action itself."""
        return 1

    def defaults(self, title: str) -> dict[str, Any]:
        """The settings that a game starts from, below any preset."""
        tables = read_toml(Path(str(files(self.__module__) / "defaults.toml")))
        return merged(tables[self.name], tables.get(title, {}))


def find_layer(env: Env, package: str, name: str) -> Any:
    """The layer that is an instance of that class, or None. It imports no package, which may be missing."""
    kinds = ((layer, kind) for layer in layers(env) for kind in type(layer).__mro__)
    return next((layer for layer, kind in kinds if kind.__name__ == name and kind.__module__.startswith(package)), None)
