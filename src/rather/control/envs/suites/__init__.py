"""All that is particular to a family of environments. To add one, write its `Suite` and list it here."""

from collections.abc import Callable
from typing import TypeVar

from rather.control.envs.suites.atari import Atari
from rather.control.envs.suites.base import Game, Suite
from rather.control.envs.suites.box2d import Box2d
from rather.control.envs.suites.car_racing import CarRacing
from rather.control.envs.suites.highway import Highway
from rather.control.envs.suites.mujoco import DmControl, Mujoco

T = TypeVar("T")

SUITES: list[Suite] = [Atari(), CarRacing(), Mujoco(), DmControl(), Box2d(), Highway()]
GAMES = [suite for suite in SUITES if isinstance(suite, Game)]


def ask_suites(question: Callable[[Suite], T | None]) -> T | None:
    """The first answer that any suite has."""
    return next(filter(None, map(question, SUITES)), None)


def game_named(name: str, kwargs: object) -> Game | None:
    """The suite whose preprocessing this id gets, if any."""
    return next((game for game in GAMES if game.title_of_id(name, kwargs)), None)
