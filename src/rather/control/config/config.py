"""Every setting of a run."""

import re
import sys
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from rather.control.config import suitability
from rather.control.config.defaults import defaults_for
from rather.control.config.feedback import BY_COMMITTEE, FeedbackSettings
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
from rather.control.nets.settings import CnnSettings
from rather.control.video.camera import CameraSettings
from rather.errors import RatherError, unknown
from rather.feedback.schedule import FIRST_WORTH, STEPS_A_LABEL, ScheduleSettings
from rather.feedback.simulated import TEACHERS
from rather.settings import merged, read_toml

PRESETS = {path.stem: path for path in Path(__file__).with_name("presets").glob("*.toml")}


class Config(LearnerChoice, FeedbackSettings, EnvSettings):
    """Every setting of a run, as `config.json` records them."""

    preset: str = Field("", description="a published set-up, which other settings override")
    true_reward: bool = Field(False, description="train on the environment's reward, and ask nothing")
    reward_from: str = Field("", description="a run or an export whose reward is used, asking nothing")
    policy_from: str = Field("", description="a run, a policy's file or module:name, to start from")
    policy_stats: str = Field("", description="a Stable-Baselines3 zip's VecNormalize file, or none")
    demos: str = Field("", description="recordings that the agent starts from")
    closeness: float = Field(0, ge=0, description="what straying from the starting policy costs")
    assumed_labels: int = Field(0, ge=0, le=10_000, description="pairs in which skilled play is taken to beat random")
    env_weight: float = Field(0, description="how much of the environment's reward is added to the learned one")
    learned_weight: float = Field(1, ge=0, description="how much of the learned reward the learner gets")

    steps: int | None = Field(None, ge=1, description="environment steps: 2,000 a label, and 60,000 at least")
    gentlest: float = Field(1, ge=0, le=1, description="in the warm-up, the copies' actions are scaled from 1 to this")
    persistence: float = Field(0, ge=0, lt=1, description="how far a new agent's discrete actions come in runs")
    threads: int = Field(0, ge=0, le=1024, description="for EnvPool and convolutions; 0 is one for each core")
    gamma: float = Field(0.99, gt=0, lt=1, description="the discount: 1 - 5 / time limit, within 0.9 to 0.99")

    eyes: CnnSettings = Field(CnnSettings(), description="the policy's CNN")
    schedule: ScheduleSettings = ScheduleSettings()

    @classmethod
    def from_values(cls, values: Mapping[str, Any], as_it_is: bool = False) -> Self:
        """From a user's settings, laid over the preset that they name and, unless `as_it_is`, their game's."""
        if "env" not in values:
            raise RatherError("Name an environment, as in `rather teach Pendulum-v1`, or --recordings PATH.")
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
        if config.selector not in BY_COMMITTEE and "candidates" in values.get("reward", {}):
            raise RatherError(f"reward.candidates is not for the selector {config.selector}. Unset it.")
        return config

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.true_reward and self.env_weight:
            raise ValueError("--env-weight mixes in the reward that --true-reward uses alone. Choose one.")
        if self.true_reward and (self.reward_net or self.selector not in BY_COMMITTEE):
            raise ValueError("--true-reward asks nothing and learns no reward. Leave reward_net and selector unset.")
        if self.true_reward + bool(self.reward_from) + bool(self.labels_from) > 1:
            raise ValueError("Choose one of --true-reward, --reward-from and --labels-from.")
        return self

    @property
    def learns_reward(self) -> bool:
        return not (self.true_reward or self.reward_from)

    @property
    def starts_skilled(self) -> bool:
        return bool(self.policy_from or self.demos)

    @property
    def explores(self) -> bool:
        """Whether novelty may stand in for the learned reward, which it must not where there is more to go by."""
        return self.learns_reward and bool(self.learned_weight) and not (self.starts_skilled or self.env_weight)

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

    def adapted_to(self, environment: Environment, imitates: bool = False) -> Self:
        """For a new run: with a value that suits the environment for each setting that was left unset.

        It `imitates` if it starts from demonstrations, or from a policy that is not ours.
        """
        given = self.model_dump(exclude_unset=True)
        derived = defaults_for(environment, given, self.screen.stack, imitates)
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
