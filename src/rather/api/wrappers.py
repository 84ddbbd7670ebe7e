"""The loop behind the Gymnasium API, for learners that know nothing of Rather."""

import pickle
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import iterate

from rather.api.collector import Collector
from rather.api.loading import load_reward
from rather.control.environments import DEFAULT_RATE, Env, Environment
from rather.control.reward import RewardModel
from rather.control.spaces import Spaces
from rather.runs.folder import PathLike


class Learning:
    """What both forms of the wrapper tell their user."""

    _collector: Collector

    @property
    def reward_model(self) -> RewardModel:
        """The reward as it stands now, for relabelling a replay buffer."""
        return self._collector.tutor.model

    @property
    def labels(self) -> int:
        """How many answers that reward was fitted to."""
        return self._collector.tutor.labels

    @property
    def path(self) -> Path:
        return self._collector.folder.path


class PreferenceWrapper(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs, Learning):
    """Replaces the environment's reward with one that it learns from a teacher as the steps go by.

    It takes what `rather.teach` takes, and `steps` is the outside learner's horizon. To film for a person it
    makes a copy of `env`, or calls `factory` if one is given.
    """

    def __init__(self, env: Env, *, factory: Callable[..., Env] | None = None, **settings: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, factory=factory, _disable_deepcopy=True, **settings)
        gym.Wrapper.__init__(self, env)
        name = env.unwrapped.spec.id if env.unwrapped.spec else f"python:{type(env.unwrapped).__name__}"
        environment = Environment.describing(env, name, factory or (lambda: pickle.loads(cloudpickle.dumps(env))))
        self._collector = Collector(environment, 1, **settings)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        seed = self._collector.seed(seed)
        observation, info = self.env.reset(seed=seed, options=options)
        self._collector.begin(0, seed, observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = result = self.env.step(action)
        return observation, self._collector.step([0], [action], [result[:4]]).item(), terminated, truncated, info

    def close(self) -> None:
        self._collector.close()
        super().close()


class VectorPreferenceWrapper(VectorWrapper, Learning):
    """PreferenceWrapper for a vector environment, in any autoreset mode. All copies share one reward."""

    def __init__(self, env: VectorEnv, **settings: Any) -> None:
        super().__init__(env)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._ended = np.zeros(self.num_envs, bool)
        self._collector = Collector(_one_of(env), self.num_envs, **settings)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        seeds = seed if isinstance(seed, list) else [None if seed is None else seed + n for n in range(self.num_envs)]
        if self._collector.config.asks_people:
            seed = seeds = list(map(self._collector.seed, seeds))
        observations, infos = self.env.reset(seed=seed, options=options)
        self._begin(mask, seeds, observations)
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, true_rewards, terminated, truncated, infos = self.env.step(actions)
        # In next-step mode, the step after an end is only a reset: its action did nothing.
        resetting = self._ended & (self._mode is AutoresetMode.NEXT_STEP)
        self._ended = terminated | truncated
        reached = list(iterate(self.observation_space, observations))
        if self._mode is AutoresetMode.SAME_STEP:
            reached = [infos["final_obs"][n] if self._ended[n] else reached[n] for n in range(self.num_envs)]

        rewards, taken = np.zeros(self.num_envs), list(iterate(self.action_space, actions))
        if copies := np.flatnonzero(~resetting).tolist():
            results = [(reached[n], true_rewards[n], terminated[n], truncated[n]) for n in copies]
            rewards[copies] = self._collector.step(copies, [taken[n] for n in copies], results)

        restarted = self._ended if self._mode is AutoresetMode.SAME_STEP else resetting
        if restarted.any() and self._collector.config.asks_people:
            observations, _ = self.reset(options={"reset_mask": restarted})  # again, with seeds to film from
        elif restarted.any():
            self._begin(restarted, [None] * self.num_envs, observations)
        return observations, rewards, terminated, truncated, infos

    def close(self, **options: Any) -> None:
        self._collector.close()
        super().close(**options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _begin(self, mask: np.ndarray, seeds: list[int | None], observations: Any) -> None:
        self._ended = self._ended & ~mask
        for copy, observation in enumerate(iterate(self.observation_space, observations)):
            if mask[copy]:
                self._collector.begin(copy, seeds[copy], observation)


class LearnedRewardWrapper(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Pays `weight` times a saved reward, plus `env_weight` times the environment's own. It asks nothing."""

    def __init__(self, env: Env, path: PathLike, *, weight: float = 1, env_weight: float = 0) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, path=path, weight=weight, env_weight=env_weight)
        gym.Wrapper.__init__(self, env)
        self._model, self._weight, self._env_weight = load_reward(path), weight, env_weight
        Spaces.of(env.observation_space, env.action_space).check_same(self._model.spaces.describe(), path)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._last = deepcopy(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, own, terminated, truncated, info = self.env.step(action)
        learned, self._last = self._model(self._last, action, observation, terminated), deepcopy(observation)
        return observation, self._weight * learned + self._env_weight * float(own), terminated, truncated, info


def _one_of(envs: VectorEnv) -> Environment:
    """A description of one copy."""

    def unavailable() -> Env:
        raise TypeError("only a SyncVectorEnv or an AsyncVectorEnv, with its spaces unchanged, can be replayed")

    spaces, spec = Spaces.of(envs.single_observation_space, envs.single_action_space), envs.spec
    name = spec.id if spec else f"python:{type(envs.unwrapped).__name__}"
    if factories := getattr(envs.unwrapped, "env_fns", None):
        copy = replace(Environment.find(factories[0], {}), name=name)
        return (
            copy if copy.spaces.describe() == spaces.describe() else replace(copy, spaces=spaces, factory=unavailable)
        )
    rate = envs.metadata.get("render_fps") or DEFAULT_RATE
    return Environment(name, unavailable, spaces, spec.max_episode_steps if spec else None, rate)
