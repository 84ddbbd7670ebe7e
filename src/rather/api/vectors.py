"""Reads a vector environment copy by copy, be it Gymnasium's, EnvPool's or another library's."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, iterate

from rather.api.copying import copier
from rather.control.envs.environments import DEFAULT_RATE, Env, Environment
from rather.control.envs.masks import METHOD
from rather.control.envs.spaces import Spaces
from rather.errors import RatherError

Infos: TypeAlias = dict[str, Any] | list[dict[str, Any]]  # a list under Gymnasium's DictInfoToList


class Unbatcher:
    """Splits batches of observations and actions. EnvPool's own `observation_space` is that of one copy."""

    def __init__(self, envs: VectorEnv) -> None:
        self._observations = batch_space(envs.single_observation_space, envs.num_envs)
        self._actions = batch_space(envs.single_action_space, envs.num_envs)

    def observations(self, batch: Any) -> list[Any]:
        return list(iterate(self._observations, batch))

    def actions(self, batch: Any) -> list[Any]:
        return list(iterate(self._actions, batch))


def autoreset_mode(envs: VectorEnv) -> AutoresetMode:
    if isinstance(base := envs.unwrapped, SyncVectorEnv | AsyncVectorEnv):
        return base.autoreset_mode  # before Gymnasium 1.4 they share their metadata, and overwrite it
    return AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))


def mask_method(envs: VectorEnv) -> Callable[[], np.ndarray]:
    """What gives a row of flags for each copy. Raises AttributeError if there is none."""
    while isinstance(envs, VectorWrapper) and not hasattr(envs, METHOD):
        envs = envs.env
    if isinstance(envs, SyncVectorEnv | AsyncVectorEnv) and all(envs.call("has_wrapper_attr", METHOD)):
        return lambda: np.stack(envs.call(METHOD))
    method: Callable[[], np.ndarray] = getattr(envs, METHOD)
    return method


def info_of(infos: Infos, copy: int) -> dict[str, Any]:
    """One copy's `info`. In a batch, `_key` says which copies gave `key`."""
    if isinstance(infos, list):
        return infos[copy]
    masks = {f"_{key}" for key in infos}
    given = (key for key in infos if key not in masks and (f"_{key}" not in infos or infos[f"_{key}"][copy]))
    return {key: _entry(infos[key], copy) for key in given}


def _entry(batch: Any, copy: int) -> Any:
    if isinstance(batch, dict):
        return info_of(batch, copy)
    return batch[copy] if isinstance(batch, np.ndarray) and batch.ndim and copy < len(batch) else batch


def one_of(envs: VectorEnv) -> Environment:
    """A description of one copy."""
    base: Any = envs.unwrapped
    name = getattr(envs.spec, "id", f"python:{type(base).__name__}")
    spaces = Spaces.of(envs.single_observation_space, envs.single_action_space)
    if getattr(base, "is_async", False):
        raise RatherError(f"{name} steps only some of its copies at a time. Leave EnvPool's batch_size unset.")

    def unavailable() -> Env:
        raise RatherError(
            f"The episodes of {name} cannot be replayed, so they cannot be filmed for a person. "
            "Wrap a SyncVectorEnv or an AsyncVectorEnv whose spaces are its copies' own, or give a teacher."
        )

    if not hasattr(base, "env_fns"):
        limits = getattr(envs.spec, "config", envs.spec)  # EnvPool's spec is of its own kind
        rate = envs.metadata.get("render_fps") or DEFAULT_RATE
        return Environment(name, unavailable, spaces, getattr(limits, "max_episode_steps", None), rate)
    if isinstance(base, SyncVectorEnv):
        # Before Gymnasium 1.4, `make_vec` leaves a spent generator in place of the factories.
        factory = base.env_fns[0] if isinstance(base.env_fns, Sequence) else copier(base.envs[0])
        copy = Environment.from_sample(base.envs[0], name, factory)
    else:
        with closing(base.env_fns[0]()) as sample:
            copy = Environment.from_sample(sample, name, base.env_fns[0])
    alike = replace(copy.spaces, names=None).describe() == spaces.describe()
    return copy if alike else replace(copy, spaces=spaces, factory=unavailable)
