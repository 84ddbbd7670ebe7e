"""Records an agent's episodes as a Minari data set."""

import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from rather.control.data.episodes import Episode, Window
from rather.control.data.recording import RecordEpisode
from rather.control.diagnostics.evaluation import evaluate
from rather.control.envs.environments import Env
from rather.control.envs.spaces import Spaces
from rather.control.policies.policy import Policy
from rather.control.rewards.base import StepReward, steps_of
from rather.errors import import_extra, writing


def record(
    root: Path, name: str, policy: Policy, env: Env, episodes: int, learned: StepReward | None, stock: bool
) -> Path:
    """As the first version of that name that `root` lacks. Only a `stock` environment has its spec stored."""
    minari = import_extra("minari", "recordings")
    storages, buffers = (
        import_extra(f"minari.{each}", "recordings") for each in ("dataset.minari_storage", "data_collector")
    )
    root = root.resolve()  # Minari joins a relative path to itself
    target = next(path for version in count() if not (path := root / f"{name}-v{version}").exists())
    recorder, partial = RecordEpisode(env, policy.spaces), root / f".{target.name}"
    spec = gym.spec(env.spec.id) if stock and env.spec and not policy.spaces.stock else None
    with writing(target):
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        spec = spec and replace(spec, kwargs=env.unwrapped.spec.kwargs if env.unwrapped.spec else spec.kwargs)
        storage = storages.MinariStorage.new(partial / "data", env.observation_space, env.action_space, spec)
        storage.update_metadata(
            {"dataset_id": target.name, "minari_version": minari.__version__, "algorithm_name": "Rather"}
        )
        for seed in range(episodes):
            evaluate(policy, recorder, 1, seed)
            storage.update_episodes([buffers.EpisodeBuffer(**_columns(recorder.episode, policy.spaces, learned))])
        partial.rename(target)
    return target


def _columns(episode: Episode, spaces: Spaces, learned: StepReward | None) -> dict[str, Any]:
    whole = Window.cut(episode, 0, len(episode))
    segment, last = whole.segment, np.arange(len(episode)) == len(episode) - 1
    # Minari's infos begin with that of the reset.
    infos = {"learned_reward": np.r_[0, learned.rewards(*steps_of([segment])) - learned.ending]} if learned else {}
    return {
        "seed": episode.seed,
        "observations": spaces.observation.decode(segment.observations),
        "actions": spaces.action.decode(segment.actions),
        "rewards": episode.true_rewards,
        "terminations": last & episode.terminated,
        "truncations": last & (not episode.terminated),
        "infos": infos,
    }
