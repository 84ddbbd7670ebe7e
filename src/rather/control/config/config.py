"""Every setting of a run."""

import re
import sys
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from rather.control.config import suitability
from rather.control.config.defaults import defaults_for
from rather.control.data.buffer import BufferSettings
from rather.control.envs.environments import Environment
from rather.control.envs.settings import EnvSettings
from rather.control.envs.spaces import Spaces
from rather.control.envs.suites import game_named
from rather.control.envs.suites.base import PoolTask
from rather.control.envs.vector.base import VectorEnv
from rather.control.envs.vector.envpool import EnvPoolVectorEnv
from rather.control.envs.vector.local import LocalVectorEnv
from rather.control.envs.vector.ray import RayVectorEnv
from rather.control.learners import LearnerChoice
from rather.control.learners.base import Task
from rather.control.nets.settings import CnnSettings, RewardCnnSettings
from rather.control.rewards.settings import RewardSettings
from rather.control.video.camera import CameraSettings
from rather.errors import RatherError, unknown
from rather.feedback.answers import KINDS
from rather.feedback.schedule import FIRST_WORTH, STEPS_A_LABEL, ScheduleSettings
from rather.feedback.simulated import TEACHERS, SimulatedRater, simulated_raters
from rather.loop.selectors import SELECTORS
from rather.loop.settings import QuerySettings
from rather.settings import merged, read_toml

HUMAN, DISAGREEMENT = "human", "disagreement"
PRESETS = {path.stem: path for path in Path(__file__).with_name("presets").glob("*.toml")}


class Config(LearnerChoice, QuerySettings, EnvSettings):
    """Every setting of a run, as `config.json` records them."""

    preset: str = Field("", description="a published set-up, which other settings override")
    seed: int = Field(0, ge=0, description="with a simulated teacher, one seed gives one result")

    teacher: str = Field(HUMAN, description="human, a simulated teacher, or module:function")
    raters: tuple[SimulatedRater, ...] = Field(
        (), max_length=1000, description="simulated raters, or a teacher's name, to go by the teacher's scores"
    )
    answer: tuple[str, ...] = Field(
        ("choice",), min_length=1, max_length=1000, description="kinds of answer, asked in turn"
    )
    selector: str = Field(DISAGREEMENT, description="the query strategy: disagreement, random or module:name")
    reward_net: str = Field("", description="module:function that makes each member of the reward ensemble")
    true_reward: bool = Field(False, description="train on the environment's reward, and ask nothing")
    labels_from: str = Field("", description="a run or an export whose labels this run starts with")
    reward_from: str = Field("", description="a run or an export whose reward is used, asking nothing")
    policy_from: str = Field("", description="a run or an export whose policy this run starts with")
    env_weight: float = Field(0, description="how much of the environment's reward is added to the learned one")
    learned_weight: float = Field(1, ge=0, description="how much of the learned reward the learner gets")

    labels: int | None = Field(None, ge=0, le=1_000_000, description="answers in all; if unset, there is no budget")
    steps: int | None = Field(None, ge=1, description="environment steps: 2,000 a label, and 60,000 at least")
    gentlest: float = Field(1, ge=0, le=1, description="in the warm-up, the copies' actions are scaled from 1 to this")
    threads: int = Field(0, ge=0, le=1024, description="for EnvPool and convolutions; 0 is one for each core")
    device: str = Field("cpu", description="where the nets train: cpu, cuda, cuda:N or mps")
    gamma: float = Field(0.99, gt=0, lt=1, description="the discount: 1 - 5 / time limit, within 0.9 to 0.99")
    clip_steps: int = Field(45, ge=1, le=2000, description="1.5 s at real speed, within 20 to 200 steps and 8 s")

    eyes: CnnSettings = Field(CnnSettings(), description="the policy's CNN")
    reward_eyes: RewardCnnSettings = Field(RewardCnnSettings(), description="the reward model's CNN")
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
        env, kwargs = str(values["env"]), values.get("env_kwargs")
        game = None if as_it_is else game_named(env, kwargs)
        defaults, variant = (game.defaults(game.title_of_id(env, kwargs)), game.name.lower()) if game else ({}, "")
        preset = read_toml(PRESETS.get(f"{name}-{variant}", PRESETS[name])) if name else {}
        particular = preset.pop("for", {}).get(re.sub(r"-v\d+$", "", env), {})
        config = cls.parse(reduce(merged, [defaults, preset, particular, values]))
        # Only here is it known what the user gave: presets, defaults and a stored config.json set these too.
        if config.reward_net and "hidden" in values.get("reward", {}):
            raise RatherError("reward.hidden shapes the net that reward_net replaces. Choose one.")
        if config.selector != DISAGREEMENT and "candidates" in values.get("reward", {}):
            raise RatherError(f"reward.candidates is for the selector {DISAGREEMENT}, not {config.selector}. Unset it.")
        return config

    @field_validator("answer", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return [kind.strip() for kind in value.split(",")] if isinstance(value, str) else value

    @field_validator("raters", mode="before")
    @classmethod
    def _named(cls, value: Any) -> Any:
        if isinstance(value, str) and value not in TEACHERS:
            raise ValueError(unknown("simulated teacher", value, TEACHERS))
        return simulated_raters(value) if isinstance(value, str) else value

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
        if self.true_reward and (self.reward_net or self.selector != DISAGREEMENT):
            raise ValueError("--true-reward asks nothing and learns no reward. Leave reward_net and selector unset.")
        if self.reward.model == "sparse" and (
            self.reward_net or not all(KINDS[each].by_people for each in self.answer)
        ):
            raise ValueError("reward_net and --answer returns need a reward model of nets. Unset reward.model.")
        if self.k != 2 and all(KINDS[kind].fixed_k for kind in self.answer):
            raise ValueError(f"--k {self.k} needs --answer choice or ranking. The others fix their own k.")
        if self.raters and self.teacher == HUMAN:
            raise ValueError("Simulated `raters` need scores to go by. Add --teacher oracle, or a judge.")
        if self.learns_reward and self.labels == 0:
            raise ValueError("--labels must be at least 1. To train with none, use --true-reward.")
        if self.true_reward + bool(self.reward_from) + bool(self.labels_from) > 1:
            raise ValueError("Choose one of --true-reward, --reward-from and --labels-from.")
        return self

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
    def least_steps(self) -> int:
        """That the run will take, however few its answers."""
        return self.steps or STEPS_A_LABEL * FIRST_WORTH

    @property
    def answers_decide(self) -> bool:
        """Whether the learner is paid by the answers alone, so that they can say which snapshot is best."""
        return self.learns_reward and bool(self.learned_weight and self.schedule.checks) and not self.env_weight

    @property
    def buffer_settings(self) -> BufferSettings:
        recent = self.reward.recent_clips
        return BufferSettings(self.env, self.envs, self.clip_steps, recent, self.has_judge)

    @property
    def camera_settings(self) -> CameraSettings:
        lengths = self.clip_steps, self.max_episode_steps, self.screen.repeat
        return CameraSettings(self.steps_per_second, *lengths, self.reward.recent_clips, self.asks_people)

    def task(self, spaces: Spaces, rng: np.random.Generator) -> Task:
        return Task(spaces, self.gamma, self.envs, rng, self.device, self.eyes)

    def pool_task(self) -> PoolTask | None:
        """Not for people, because EnvPool takes no seed for an episode, and filming replays from one.

        Nor for a judge, since its `info` lacks most of Gymnasium's keys.
        """
        return None if self.asks_people or self.has_judge else super().pool_task()

    def open_vector_env(self, environment: Environment, ray: str | None = None) -> VectorEnv:
        """The copies to train in: on the Ray cluster at that address, in EnvPool, or one after another."""
        if ray:
            return RayVectorEnv(environment, self.envs, self.max_episode_steps, ray)
        if task := self.pool_task():
            return EnvPoolVectorEnv(task, self.envs, self.max_episode_steps, self.seed, self.threads)
        return LocalVectorEnv(environment, self.envs, self.max_episode_steps)

    def adapted_to(self, environment: Environment) -> Self:
        """For a new run: with a value that suits the environment for each setting that was left unset."""
        given = self.model_dump(exclude_unset=True)
        derived = defaults_for(environment, given, self.screen.stack)
        derived["hide_score"] = self.score_boxes(environment)
        given |= {} if self.learns_reward else {"labels": 0}
        if self.steps is None and (self.labels is not None or not self.learns_reward):
            given["steps"] = STEPS_A_LABEL * max(self.labels or 0, FIRST_WORTH)
        config = self.parse(merged(derived, given))
        config._check_suits(environment)
        if self.learns_reward:
            self.check_score_hidden(environment)
        return config

    def _check_suits(self, environment: Environment) -> None:
        learner, observation = self.learner_settings, environment.spaces.observation
        learner.check(self.learner, self.env, environment.spaces)
        suitability.check_reward_model(environment, self.reward, self.reward_eyes, self.learns_reward)
        reward_is_used = self.true_reward or self.env_weight != 0 or (self.learns_reward and self.teacher in TEACHERS)
        suitability.check_normalisers(environment, reward_is_used)
        durations = self.model_dump(include={"steps_per_second", "max_episode_steps", "lease_seconds"})
        suitability.check_durations(steps=self.least_steps, **durations)
        suitability.check_cnn(observation, "eyes", self.eyes)
        rollout_steps = min(self.envs * getattr(learner, "horizon", 1), self.steps or sys.maxsize)
        suitability.check_rollout(observation, self.learner, rollout_steps)
