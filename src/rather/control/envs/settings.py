"""The settings of an environment, and the environments that they describe."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any, Self

from pydantic import Field, JsonValue, model_validator

from rather.control.envs.environments import Environment, EnvLike, name_of
from rather.control.envs.preprocessing import Box, Boxes, ScreenSettings, unshaped
from rather.control.envs.suites import SUITES, ask_suites, game_named
from rather.control.envs.suites.base import PoolTask
from rather.control.envs.trial import check_env
from rather.control.envs.wrapping import preprocessed, without_score
from rather.errors import RatherError
from rather.settings import Settings

UNLIMITED_STEPS = 10_000  # in an episode of an environment that has no time limit


class EnvSettings(Settings):
    """Which environment, how many copies, and how an agent sees it."""

    env: str = Field(description="a Gymnasium id, module:Id or module:factory")
    env_kwargs: dict[str, JsonValue] = Field({}, description="passed to the environment")
    train_kwargs: dict[str, JsonValue] = Field({}, description="passed too, but not when the policy is scored")
    fall_penalty: float = Field(0, ge=0, description="if set, training runs on past terminations at this true cost")
    action_masks: bool = Field(True, description="take only legal actions, if the environment gives a mask")
    envs: int = Field(16, ge=1, le=1024, description="copies of the environment, or 1 if a second cannot be opened")
    envpool: bool = Field(True, description="step the copies in EnvPool, where that can be done")
    max_episode_steps: int = Field(
        UNLIMITED_STEPS, ge=1, description="in training: the environment's time limit, or 10,000"
    )
    steps_per_second: float = Field(30, gt=0, le=10_000, description="real speed: from simulated time, or render_fps")
    hide_score: Boxes = Field((), description="blacked out in a game's own picture, under the wrappers of a factory")
    screen: ScreenSettings = ScreenSettings()

    @model_validator(mode="after")
    def _check_environment(self) -> Self:
        for suite in SUITES:
            suite.check(self.env, self.env_kwargs, self.screen)
        if self._names_a_game and self.hide_score:
            raise ValueError(f"hide_score is for a game that a factory makes. For {self.env}, set screen.hide.")
        return self

    def training_environment(self, env: EnvLike) -> Environment:
        """It has passed a short trial."""
        found = check_env(self._find(env, self.env_kwargs | self.train_kwargs), alone=self.envs == 1)
        if found.exclusive and self.envs > 1 and "envs" in self.model_fields_set:
            raise RatherError(
                f"A second copy of {found.name} cannot be opened beside the first, so envs cannot be {self.envs}. "
                "Set envs = 1, or give each copy a device or a port of its own."
            )
        return replace(self._wrapped(found, training=True), fall_penalty=self.fall_penalty)

    def evaluation_environment(self, env: EnvLike) -> Environment:
        """With the same preprocessing, but with its own drawing, rewards and endings."""
        return self._wrapped(self._find(env, self.env_kwargs), training=False)

    def pool_task(self) -> PoolTask | None:
        """The task to train on in EnvPool, if that is wanted and installed, and has the same one."""
        if not self.envpool or self.env_kwargs or self.train_kwargs or not find_spec("envpool"):
            return None
        return ask_suites(lambda suite: suite.pool_task(self.env, self.screen, self.fall_penalty))

    def environment_notices(self) -> list[str]:
        """What to tell the user as training starts."""
        shown = self._names_a_game and not self.screen.hide
        return ["The score is on the screen for everyone to see. To black it out, set screen.hide."] if shown else []

    def score_boxes(self, environment: Environment) -> tuple[Box, ...]:
        """Where to hide a game's score. One that is known by its id has them in `screen.hide` instead."""
        if self._names_a_game or "hide_score" in self.model_fields_set or not environment.game:
            return self.hide_score
        return ScreenSettings.parse(environment.game.defaults(environment.title)["screen"]).hide

    def check_score_hidden(self, environment: Environment) -> None:
        """Refuses a factory's game whose score an agent would see, unless the user has said to leave it."""
        settled = self._names_a_game or self.screen.hide or "hide_score" in self.model_fields_set
        seen = environment.game and environment.spaces.observation.images
        if seen and not (settled or self.score_boxes(environment)):
            raise RatherError(
                f"Rather does not know where {environment.title} draws its score, which would give the answers away. "
                "Set hide_score = [[top, bottom, left, right]] in the game's own pixels, or [] to leave it in view."
            )

    @property
    def _names_a_game(self) -> bool:
        return game_named(self.env, self.env_kwargs) is not None

    def _find(self, env: EnvLike, kwargs: dict[str, Any]) -> Environment:
        game = game_named(name_of(env), kwargs)
        found = Environment.find(env, {**kwargs, **(game.make_kwargs if game else {})}, alone=self.envs == 1)
        return replace(found, action_masks=self.action_masks)

    def _wrapped(self, raw: Environment, training: bool) -> Environment:
        game, boxes = game_named(raw.name, self.env_kwargs), self.score_boxes(raw)
        screen = self.screen if training else self.screen.model_copy(update={"sketch": False})
        raw = without_score(raw, boxes) if boxes else raw
        if not game and screen == ScreenSettings():
            return raw
        shaping = partial(game.shaping, screen, self.fall_penalty) if game and training else lambda: unshaped
        return preprocessed(raw, screen, game, shaping)
