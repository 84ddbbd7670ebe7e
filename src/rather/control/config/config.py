"""Every setting of a run."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, JsonValue, field_validator, model_validator

from rather.control.config.defaults import UNLIMITED_STEPS, defaults_for
from rather.control.config.suitability import check_suitable
from rather.control.data.buffer import BufferSettings
from rather.control.envs.environments import Environment, EnvLike, name_of
from rather.control.envs.preprocessing import behind_screen
from rather.control.envs.settings import Box, Boxes, ScreenSettings
from rather.control.envs.spaces import Spaces
from rather.control.envs.suites.games import ATARI, RACING, Rules, family, game_defaults, score_boxes, training_rules
from rather.control.envs.suites.scores import without_score
from rather.control.envs.trial import tried
from rather.control.learners import LearnerChoice, Task
from rather.control.nets.settings import CnnSettings, RewardCnnSettings
from rather.control.rewards.settings import RewardSettings
from rather.errors import RatherError, unknown
from rather.feedback.answers import KINDS
from rather.feedback.schedule import ScheduleSettings
from rather.feedback.simulated import TEACHERS, SimulatedRater
from rather.loop.selectors import SELECTORS
from rather.loop.settings import QuerySettings
from rather.settings import merged, read_toml

HUMAN = "human"
PRESETS = {path.stem: path for path in Path(__file__).with_name("presets").glob("*.toml")}


class Config(QuerySettings, LearnerChoice):
    """Every setting of a run, as `config.json` records them."""

    env: str = Field(description="a Gymnasium id, module:Id or module:factory")
    env_kwargs: dict[str, JsonValue] = Field({}, description="passed to the environment")
    train_kwargs: dict[str, JsonValue] = Field({}, description="passed too, but not when the policy is scored")
    fall_penalty: float = Field(0, ge=0, description="if set, training runs on past terminations at this true cost")
    preset: str = Field("", description="a published set-up, which other settings override")
    seed: int = Field(0, ge=0, description="with a simulated teacher, one seed gives one result")

    teacher: str = Field(HUMAN, description="human, a simulated teacher, or module:function")
    raters: tuple[SimulatedRater, ...] = Field(
        (), max_length=1000, description="simulated raters in place of the teacher's"
    )
    answer: tuple[str, ...] = Field(
        ("choice",), min_length=1, max_length=1000, description="kinds of answer, asked in turn"
    )
    selector: str = Field("disagreement", description="the query strategy: disagreement, random or module:name")
    reward_net: str = Field("", description="module:function that makes each member of the reward ensemble")
    true_reward: bool = Field(False, description="train on the environment's reward, and ask nothing")
    labels_from: str = Field("", description="a run or an export whose labels this run starts with")
    reward_from: str = Field("", description="a run or an export whose reward is used, asking nothing")
    policy_from: str = Field("", description="a run or an export whose policy this run starts with")
    env_weight: float = Field(0, description="how much of the environment's reward is added to the learned one")
    learned_weight: float = Field(1, ge=0, description="how much of the learned reward the learner gets")

    steps: int = Field(60_000, ge=1, description="environment steps: 2,000 a label, and 60,000 at least")
    envs: int = Field(16, ge=1, le=1024, description="copies of the environment, or 1 if a second cannot be opened")
    gentlest: float = Field(1, ge=0, le=1, description="in the warm-up, the copies' actions are scaled from 1 to this")
    envpool: bool = Field(True, description="step the copies in EnvPool, where that can be done")
    threads: int = Field(0, ge=0, le=1024, description="for EnvPool and convolutions; 0 is one for each core")
    device: str = Field("cpu", description="where the nets train: cpu, cuda, cuda:N or mps")
    gamma: float = Field(0.99, gt=0, lt=1, description="the discount: 1 - 5 / time limit, within 0.9 to 0.99")
    max_episode_steps: int = Field(
        UNLIMITED_STEPS, ge=1, description="in training: the environment's time limit, or 10,000"
    )
    steps_per_second: float = Field(30, gt=0, le=10_000, description="real speed: from simulated time, or render_fps")
    clip_steps: int = Field(45, ge=1, le=2000, description="1.5 s at real speed, within 20 to 200 steps and 8 s")
    hide_score: Boxes = Field((), description="blacked out in a game's own picture, under the wrappers of a factory")

    screen: ScreenSettings = ScreenSettings()
    eyes: CnnSettings = CnnSettings()
    reward_eyes: RewardCnnSettings = RewardCnnSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    reward: RewardSettings = RewardSettings()

    @classmethod
    def from_values(cls, values: Mapping[str, Any], as_it_is: bool = False) -> Self:
        """From a user's settings, laid over the preset that they name and, unless `as_it_is`, their game's."""
        if "env" not in values:
            raise RatherError("Name an environment, as in `rather teach Pendulum-v1`.")
        name = str(values.get("preset", ""))
        if name and name not in PRESETS:
            raise RatherError(unknown("preset", name, PRESETS))
        env = str(values["env"])
        game = "" if as_it_is else family(env, values.get("env_kwargs"))
        preset = read_toml(PRESETS.get(f"{name}-{game.lower()}", PRESETS[name])) if name else {}
        particular = preset.pop("for", {}).get(re.sub(r"-v\d+$", "", env), {})
        return cls.parse(reduce(merged, [game_defaults(env, game), preset, particular, values]))

    @field_validator("answer", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return [kind.strip() for kind in value.split(",")] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if ":" not in self.teacher and self.teacher not in (HUMAN, *TEACHERS):
            raise ValueError(unknown("teacher", self.teacher, (HUMAN, *TEACHERS)))
        if ":" not in self.selector and self.selector not in SELECTORS:
            raise ValueError(unknown("selector", self.selector, SELECTORS))
        if self.reward_net and ":" not in self.reward_net:
            raise ValueError("Name reward_net as module:function, or in Python pass the function itself.")
        for kind in self.answer:
            if kind not in KINDS:
                raise ValueError(unknown("kind of answer", kind, KINDS))
            if self.asks_people and not KINDS[kind].by_people:
                raise ValueError(f"No person can give --answer {kind}. Add --teacher oracle, or a judge.")
        if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", self.device):
            raise ValueError(f"Unknown device {self.device!r}. Choose from: cpu, cuda, cuda:N, mps.")
        if self.true_reward and self.env_weight:
            raise ValueError("--env-weight mixes in the reward that --true-reward uses alone. Choose one.")
        if (self.screen.shaped or self.screen.sketch) and self.game != RACING:
            raise ValueError("screen.sketch, and screen.shaped from the chinafoeng preset, are for CarRacing-v3 alone.")
        if self.game == ATARI and "frameskip" in self.env_kwargs:
            raise ValueError("For Atari, set screen.repeat in place of frameskip.")
        if self.game and self.hide_score:
            raise ValueError(f"hide_score is for a game that a factory makes. For {self.env}, set screen.hide.")
        if self.k != 2 and all(KINDS[kind].fixed_k for kind in self.answer):
            raise ValueError(f"--k {self.k} needs --answer choice or ranking. The others fix their own k.")
        if self.raters and self.teacher == HUMAN:
            raise ValueError("Simulated `raters` need scores to go by. Add --teacher oracle, or a judge.")
        if self.learns_reward and not self.labels:
            raise ValueError("--labels must be at least 1. To train with none, use --true-reward.")
        if self.true_reward + bool(self.reward_from) + bool(self.labels_from) > 1:
            raise ValueError("Choose one of --true-reward, --reward-from and --labels-from.")
        return self

    @property
    def game(self) -> str:
        return family(self.env, self.env_kwargs)

    @property
    def learns_reward(self) -> bool:
        return not (self.true_reward or self.reward_from)

    @property
    def explores(self) -> bool:
        """Whether novelty may stand in for the learned reward, which it must not where there is more to go by."""
        return self.learns_reward and bool(self.learned_weight) and not (self.policy_from or self.env_weight)

    @property
    def asks_people(self) -> bool:
        return self.learns_reward and self.teacher == HUMAN

    @property
    def has_judge(self) -> bool:
        return self.learns_reward and ":" in self.teacher

    @property
    def buffer_settings(self) -> BufferSettings:
        recent = self.reward.recent_clips
        return BufferSettings(self.env, self.envs, self.clip_steps, recent, self.steps, self.has_judge)

    def task(self, spaces: Spaces, rng: np.random.Generator) -> Task:
        return Task(spaces, self.gamma, self.envs, rng, self.device, self.eyes, self.true_reward)

    def rules(self) -> Rules:
        """For a new training episode."""
        return training_rules(self.game, self.screen)(self.screen, self.fall_penalty)

    def training_environment(self, env: EnvLike) -> Environment:
        """It has passed a short trial."""
        found = tried(self._find(env, self.env_kwargs | self.train_kwargs), alone=self.envs == 1)
        if found.exclusive and self.envs > 1 and "envs" in self.model_fields_set:
            raise RatherError(
                f"A second copy of {found.name} cannot be opened beside the first, so envs cannot be {self.envs}. "
                "Set envs = 1, or give each copy a device or a port of its own."
            )
        return replace(self._screened(found, self.screen, self.rules), fall_penalty=self.fall_penalty)

    def stock_environment(self, env: EnvLike) -> Environment:
        """Seen through the same screen, but with its own drawing, rewards and endings."""
        screen = self.screen.model_copy(update={"sketch": False})
        return self._screened(self._find(env, self.env_kwargs), screen, partial(Rules, screen, 0))

    def adapted_to(self, environment: Environment) -> Self:
        """For a new run: with a value that suits the environment for each setting that was left unset."""
        given = self.model_dump(exclude_unset=True)
        derived = defaults_for(environment, given, self.labels, self.screen.stack)
        derived["hide_score"] = self._score_boxes(environment)
        config = self.parse(merged(derived, given) | ({} if self.learns_reward else {"labels": 0}))
        check_suitable(config, environment)
        seen = environment.game and environment.spaces.observation.images and config.learns_reward and not self.game
        if seen and not (config.hide_score or config.screen.hide or "hide_score" in given):
            raise RatherError(
                f"Rather does not know where {environment.game} draws its score, which would give the answers away. "
                "Set hide_score = [[top, bottom, left, right]] in the game's own pixels, or [] to leave it in view."
            )
        return config

    def _find(self, env: EnvLike, kwargs: dict[str, Any]) -> Environment:
        unskipped = {"frameskip": 1} if family(name_of(env), kwargs) == ATARI else {}
        return Environment.find(env, kwargs | unskipped, alone=self.envs == 1)

    def _screened(self, raw: Environment, screen: ScreenSettings, rules: Callable[[], Rules]) -> Environment:
        game, boxes = family(raw.name, self.env_kwargs), self._score_boxes(raw)
        raw = without_score(raw, boxes) if boxes else raw
        return behind_screen(raw, screen, game, rules) if game or screen != ScreenSettings() else raw

    def _score_boxes(self, environment: Environment) -> tuple[Box, ...]:
        """A game that is known by its id has them in `screen.hide` instead."""
        settled = self.game or "hide_score" in self.model_fields_set
        return self.hide_score if settled else score_boxes(environment.game)
