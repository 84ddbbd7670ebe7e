"""The loop behind the Gymnasium API, for learners that know nothing of Rather."""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from rather.api.collector import Collector
from rather.api.copying import can_copy, copier
from rather.api.loading import load_reward
from rather.api.vectors import Infos, Unbatcher, autoreset_mode, info_of, mask_method, one_of
from rather.control.envs.environments import Env, Environment
from rather.control.envs.masks import METHOD
from rather.control.envs.spaces import Spaces
from rather.control.rewards.base import StepReward
from rather.control.rewards.members import MakeNet
from rather.runs.folder import PathLike


class Learning:
    """What both forms of the wrapper tell their user."""

    _collector: Collector

    @property
    def reward_model(self) -> StepReward:
        """The reward as it stands now, for relabelling a replay buffer."""
        return self._collector.training.reward.model

    @property
    def labels(self) -> int:
        """How many answers that reward was fitted to."""
        return self._collector.training.loop.trainer.labels

    @property
    def path(self) -> Path:
        return self._collector.folder.path


class RewardReplacer(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """A wrapper that leaves the actions alone."""

    @property
    def action_masks(self) -> Any:
        """The environment's own method, where it has one."""
        return self.env.get_wrapper_attr(METHOD)


class PreferenceWrapper(RewardReplacer, Learning):
    """Replaces the environment's reward with one that it learns from a teacher as the steps go by.

    It takes what `rather.teach` takes, and `steps` is the outside learner's horizon. To film for a person it
    makes a copy of `env`, or calls `factory` if one is given. If `exclusive`, or if `env` cannot be copied,
    `env` itself is filmed as it plays.
    """

    def __init__(
        self, env: Env, *, factory: Callable[..., Env] | None = None, exclusive: bool = False, **settings: Any
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self, factory=factory, exclusive=exclusive, _disable_deepcopy=True, **settings
        )
        gym.Wrapper.__init__(self, env)
        name = env.unwrapped.spec.id if env.unwrapped.spec else f"python:{type(env.unwrapped).__name__}"
        environment = Environment.from_sample(env, name, factory or copier(env))
        if exclusive := exclusive or not (factory or can_copy(env)):
            environment = environment.holding(env)
        self._collector = Collector(environment, 1, **settings)
        self._played = self._collector.environment.make(0) if exclusive else env  # for a person, by way of the camera

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        seed = self._collector.seed(seed)
        observation, info = self._played.reset(seed=seed, options=options)
        self._collector.begin(0, seed, observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = result = self._played.step(action)
        return observation, self._collector.step([0], [action], [result]).item(), terminated, truncated, info

    def close(self) -> None:
        self._collector.close()
        super().close()


class VectorPreferenceWrapper(VectorWrapper, Learning):
    """PreferenceWrapper for a vector environment, in any autoreset mode. All copies share one reward."""

    def __init__(self, env: VectorEnv, **settings: Any) -> None:
        super().__init__(env)
        self._mode, self._split = autoreset_mode(env), Unbatcher(env)
        self._ended = np.zeros(self.num_envs, bool)
        self._collector = Collector(one_of(env), self.num_envs, **settings)

    @property
    def action_masks(self) -> Callable[[], np.ndarray]:
        """Gives a row for each copy, where the environment has such a method."""
        return mask_method(self.env)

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
        restarted = self._ended if self._mode is AutoresetMode.SAME_STEP else resetting

        rewards, results = np.zeros(self.num_envs), []
        reached, taken = self._split.observations(observations), self._split.actions(actions)
        if copies := np.flatnonzero(~resetting).tolist():
            for n in copies:
                observation, info = reached[n], info_of(infos, n)
                if restarted[n]:
                    observation, info = info["final_obs"], info.get("final_info", info)
                results.append((observation, true_rewards[n], terminated[n], truncated[n], info))
            rewards[copies] = self._collector.step(copies, [taken[n] for n in copies], results)

        if restarted.any() and self._collector.config.asks_people:
            observations = self._reseed(restarted, infos)
        elif restarted.any():
            self._begin(restarted, [None] * self.num_envs, observations)
        return observations, rewards, terminated, truncated, infos

    def close(self, **options: Any) -> None:
        if hasattr(self, "_collector"):  # older Gymnasium also closes a wrapper that was refused, as it is collected
            self._collector.close()
            super().close(**options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _reseed(self, mask: np.ndarray, infos: Infos) -> Any:
        """Resets these copies again, with seeds to film from. Their `infos`, such as an action mask, follow suit."""
        observations, fresh = self.reset(options={"reset_mask": mask})
        for copy in np.flatnonzero(mask).tolist():
            if isinstance(infos, list):
                infos[copy] |= info_of(fresh, copy)
            else:
                self._add_info(infos, info_of(fresh, copy), copy)
        return observations

    def _begin(self, mask: np.ndarray, seeds: list[int | None], observations: Any) -> None:
        self._ended = self._ended & ~mask
        copies, rows = np.flatnonzero(mask).tolist(), self._split.observations(observations)
        if len(rows) == self.num_envs:  # EnvPool gives only the copies that it has reset
            rows = [rows[copy] for copy in copies]
        for copy, observation in zip(copies, rows, strict=True):
            self._collector.begin(copy, seeds[copy], observation)


class LearnedRewardWrapper(RewardReplacer):
    """Pays `weight` times a saved reward, plus `env_weight` times the environment's own. It asks nothing."""

    def __init__(
        self,
        env: Env,
        path: PathLike,
        *,
        weight: float = 1,
        env_weight: float = 0,
        reward_net: str | MakeNet | None = None,
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self, path=path, weight=weight, env_weight=env_weight, reward_net=reward_net
        )
        gym.Wrapper.__init__(self, env)
        self._model, self._weight, self._env_weight = load_reward(path, reward_net=reward_net), weight, env_weight
        Spaces.of(env.observation_space, env.action_space).matching(self._model.spaces.describe(), path)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._last = deepcopy(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, own, terminated, truncated, info = self.env.step(action)
        learned, self._last = self._model(self._last, action, observation, terminated), deepcopy(observation)
        return observation, self._weight * learned + self._env_weight * float(own), terminated, truncated, info
