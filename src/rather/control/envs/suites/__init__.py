"""All that is particular to a family of environments. To add one, write its `Suite` and list it here."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import gymnasium as gym

from rather.control.envs.spaces import ColumnNames, Spaces
from rather.control.envs.suites.atari import Atari
from rather.control.envs.suites.base import Game, Suite
from rather.control.envs.suites.box2d import Box2d
from rather.control.envs.suites.car_racing import CarRacing
from rather.control.envs.suites.classic_control import ClassicControl
from rather.control.envs.suites.highway import Highway
from rather.control.envs.suites.mujoco import DmControl, Mujoco
from rather.control.envs.unwrapping import Env, changes

T = TypeVar("T")

SUITES: list[Suite] = [Atari(), CarRacing(), Mujoco(), DmControl(), Box2d(), Highway(), ClassicControl()]
GAMES = [suite for suite in SUITES if isinstance(suite, Game)]


def ask_suites(question: Callable[[Suite], T | None]) -> T | None:
    """The first answer that any suite has."""
    return next(filter(None, map(question, SUITES)), None)


def game_named(name: str, kwargs: object) -> Game | None:
    """The suite whose preprocessing this id gets, if any."""
    return next((game for game in GAMES if game.title_of_id(name, kwargs)), None)


def column_names(env: Env, spaces: Spaces) -> ColumnNames | None:
    """Only for a stock environment's own columns. A wrong name is worse than none."""
    stock = env.unwrapped
    if not type(stock).__module__.startswith("gymnasium.envs."):
        return None
    seen, done = ask_suites(lambda suite: suite.column_names(stock)) or ((), ())

    def kept(names: Sequence[str], width: int, space: str, changer: type) -> list[str]:
        return [] if changes(env, space, changer) or len(names) != width else list(names)

    seen = kept(seen, spaces.observation.width, "observation_space", gym.ObservationWrapper)
    done = kept(done, spaces.action.width, "action_space", gym.ActionWrapper)
    return (seen, done) if seen or done else None
