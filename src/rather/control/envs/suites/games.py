"""What Atari's games and CarRacing need: a screen with nothing given away, and their own rules in training."""

import math
import re
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rather.control.envs.settings import Box, ScreenSettings
from rather.control.envs.unwrapping import Env, layers
from rather.settings import merged, read_toml

ATARI, RACING = "Atari", "CarRacing"
ATARI_RATE, ATARI_FRAMES, NO_OPS = 60, 108_000, 30
MAKERS = ("ale_py.", "gymnasium.")
TABLES = Path(__file__).with_name("games.toml")
Info: TypeAlias = Mapping[str, Any]  # Atari's "lives", or CarRacing's "on_grass"


def family(env: str, kwargs: object = None) -> str:
    """ATARI or RACING if this id names a game's pictures, which then get Rather's screen and rules. Otherwise ""."""
    if isinstance(kwargs, dict) and kwargs.get("obs_type") == "ram":
        return ""
    return ATARI if atari_game(env) else RACING if re.fullmatch(r"CarRacing(-v3)?", env) else ""


def atari_game(env: str) -> str:
    found = re.fullmatch(r"(?:ale_py:)?(?:ALE/(\w+)|(\w+)NoFrameskip)(?:-v\d)?|ale_py:(\w+)(?:-v\d)?", env)
    return "".join(found.groups("")) if found else ""


def game_defaults(env: str, game: str) -> dict[str, Any]:
    tables = read_toml(TABLES) if game else {}
    return merged(tables.get(game, {}), tables.get(atari_game(env), {}))


def game_in(env: Env) -> Any:
    """The Atari game or the CarRacing under any wrappers, or None."""
    return next((layer for layer in layers(env) if _is(layer, "AtariEnv") or _is(layer, RACING)), None)


def title_of(env: Env) -> str:
    """Such as "SpaceInvaders", whatever the environment is called. It is "" for what is no game."""
    game = game_in(env)
    return "" if game is None else RACING if _is(game, RACING) else game._game.title().replace("_", "")


def score_boxes(title: str) -> tuple[Box, ...]:
    """Where the game draws its score, if that is known."""
    return ScreenSettings.parse(read_toml(TABLES).get(title, {}).get("screen", {})).hide if title else ()


def atari_rate(env: Any) -> float:
    """Steps a second, or 0 for what is no Atari game. A range of frames to skip leaves out its upper end."""
    if not _is(env, "AtariEnv"):
        return 0
    return ATARI_RATE / float(np.mean(range(*env._frameskip)) if isinstance(env._frameskip, tuple) else env._frameskip)


def _is(env: Env, name: str) -> bool:
    """As isinstance, without importing a package that may be missing."""
    return any(base.__name__ == name and base.__module__.startswith(MAKERS) for base in type(env).__mro__)


class Rules:
    """Has the last word on each action of one episode. As it stands, it changes nothing."""

    def __init__(self, screen: ScreenSettings, penalty: float) -> None:
        self._screen, self._penalty = screen, penalty

    def __call__(self, reward: float, terminated: bool, info: Info) -> tuple[float, bool, bool]:
        """The reward, whether the episode terminates, and whether it is cut off."""
        return reward, terminated, False


class Arcade(Rules):
    """Points count as 1 and a lost life as the penalty. A game's end only cuts off, so it signals nothing."""

    _lives = 0

    def __call__(self, reward: float, terminated: bool, info: Info) -> tuple[float, bool, bool]:
        lost, self._lives = info["lives"] < self._lives or terminated, info["lives"]
        return min(max(reward, -1), 1) - self._penalty * lost, False, terminated


class Racing(Rules):
    """A finished lap only cuts off. As a termination it would be worth what driving off the map is."""

    OFF_THE_MAP = -50  # the game pays -100

    def __call__(self, reward: float, terminated: bool, info: Info) -> tuple[float, bool, bool]:
        return reward, terminated and reward < self.OFF_THE_MAP, terminated and reward >= self.OFF_THE_MAP


class ShapedRacing(Racing):
    """Chin A Foeng's: 100 for any ending, -0.05 a frame on grass, and a stop after 100 frames with no progress."""

    def __init__(self, screen: ScreenSettings, penalty: float) -> None:
        super().__init__(screen, penalty)
        self._recent = deque([0.0], math.ceil(100 / screen.repeat))  # rewards for each frame

    def __call__(self, reward: float, terminated: bool, info: Info) -> tuple[float, bool, bool]:
        _, crashed, lapped = super().__call__(reward, terminated, info)
        reward += 100 * terminated - 0.05 * self._screen.repeat * info["on_grass"]
        self._recent.append(reward / self._screen.repeat)
        stalled = len(self._recent) == self._recent.maxlen and sum(self._recent) / len(self._recent) < -0.1 + 1e-6
        return reward, crashed, lapped or stalled


def training_rules(game: str, screen: ScreenSettings) -> type[Rules]:
    return {ATARI: Arcade, RACING: ShapedRacing if screen.shaped else Racing}.get(game, Rules)
