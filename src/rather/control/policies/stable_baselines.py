"""A Stable-Baselines3 model as a function from an observation to an action."""

import inspect
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rather.errors import RatherError

NO_STATS = "none"
SCHEDULES = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range", "exploration_schedule"), 0.0)


def from_model(model: Any) -> Callable[..., Any]:
    return _acting(model.policy, model.get_vec_normalize_env())


def from_zip(path: Path, stats: str) -> Callable[..., Any]:
    """The zip holds pickles, so loading it runs whatever it says. `stats` names its VecNormalize file."""
    try:
        from stable_baselines3.common.save_util import load_from_zip_file
    except ImportError as error:
        raise RatherError(f"{path} needs Stable-Baselines3. Run: pip install stable-baselines3") from error
    try:
        data, weights, _ = load_from_zip_file(path, custom_objects=SCHEDULES, device="cpu")
        assert data and "policy_class" in data, "it has no policy"
        on_policy = "n_steps" in data and "buffer_size" not in data
        options = data["policy_kwargs"] | ({"use_sde": data["use_sde"]} if on_policy else {})
        policy = data["policy_class"](data["observation_space"], data["action_space"], lambda _: 0.0, **options)
        policy.load_state_dict(weights["policy"])
    except Exception as error:  # a pickle may raise anything
        raise RatherError(f"{path} cannot be loaded as a Stable-Baselines3 model: {error}") from error
    normalised = data.get("_last_original_obs") is not None  # which off-policy learners keep in any case
    file = None if stats == NO_STATS else Path(stats).expanduser() if stats else normalised and _stats_beside(path)
    if on_policy and normalised and not (file or stats):
        raise RatherError(
            f"{path} was trained behind VecNormalize, and acts wrongly without its statistics. Put vecnormalize.pkl "
            f"beside it, or name the file with --policy-stats. If only rewards were normalised, give {NO_STATS}."
        )
    if file and not stats:
        print(f"Normalising observations by {file}.", file=sys.stderr)
    return _acting(policy, _read_stats(file) if file else None)


def _acting(policy: Any, stats: Any) -> Callable[..., Any]:
    if hasattr(policy, "lstm_actor"):
        raise RatherError("That policy is recurrent, and Rather's have no memory. Start from its episodes, by --demos.")
    masked = "action_masks" in inspect.signature(policy.predict).parameters

    def scaled(value: Any, moments: Any) -> Any:
        if isinstance(moments, dict):
            return value | {key: scaled(value[key], each) for key, each in moments.items()}
        standard = (value - moments.mean) / np.sqrt(moments.var + stats.epsilon)
        return standard.clip(-stats.clip_obs, stats.clip_obs).astype(np.float32)

    def act(observation: Any, action_mask: Any = None) -> Any:
        observation = scaled(observation, stats.obs_rms) if stats and stats.norm_obs else observation
        return policy.predict(observation, deterministic=True, **{"action_masks": action_mask} if masked else {})[0]

    return act


def _stats_beside(model: Path) -> Path | None:
    """Where SB3's examples, its checkpoints and the Zoo leave them."""
    nearby = [*model.parent.glob("*.pkl"), *model.with_suffix("").glob("*.pkl")]
    found = sorted(each for each in nearby if "norm" in each.name.lower())
    words = set(re.findall(r"[a-z]+|\d+", model.stem.lower()))
    own = [each for each in found if words <= set(re.findall(r"[a-z]+|\d+", f"{each.parent.name} {each.stem}".lower()))]
    if len(found := own or found) > 1:
        raise RatherError(f"Both {found[0]} and {found[1]} may be for {model}. Name its own with --policy-stats.")
    return next(iter(found), None)


def _read_stats(file: Path) -> Any:
    try:
        with file.open("rb") as data:
            stats = _ArraysOnly(data).load()
        assert isinstance(getattr(stats, "norm_obs", None), bool), "it is something else"
    except Exception as error:
        raise RatherError(f"{file} cannot be read as a saved VecNormalize: {error}") from error
    return stats


class _Inert:
    """Stands in for any class or function, and keeps only attributes."""

    def __init__(self, *_: object) -> None: ...

    def __setitem__(self, *_: object) -> None: ...

    def __setstate__(self, state: object) -> None:
        vars(self).update(state if isinstance(state, dict) else {})


class _ArraysOnly(pickle.Unpickler):
    """Runs no code, since the user may not have named this file."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "numpy":
            return _Inert
        makers = (
            np.ndarray,
            np.dtype,
            np.float64(0).__reduce__()[0],
            *(np.zeros(1).__reduce_ex__(n)[0] for n in (4, 5)),
        )
        return next((each for each in makers if getattr(each, "__name__", "") == name), _Inert)
