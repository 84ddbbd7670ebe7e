"""A Stable-Baselines3 model as a function from an observation to an action."""

import inspect
import math
import pickle
import re
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rather.errors import RatherError

NO_STATS = "none"
SCHEDULES = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range", "exploration_schedule"), 0.0)


def from_model(model: Any) -> Callable[..., Any]:
    """Or from its policy alone."""
    return _acting(getattr(model, "policy", model), getattr(model, "get_vec_normalize_env", lambda: None)())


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
    if stats:
        return _acting(policy, None if stats == NO_STATS else _read_stats(Path(stats).expanduser()))
    return _acting(policy, _own_stats(path, data, on_policy))


def _own_stats(path: Path, data: dict[str, Any], on_policy: bool) -> Any:
    """A zip does not say whether it needs any, but it holds its last observation as it saw it and as it came.

    Without VecNormalize the second is missing from an on-policy model, and an off-policy one has the step before.
    """
    seen, raw = data.get("_last_obs"), data.get("_last_original_obs")
    if raw is None:
        return None
    if file := _stats_beside(path):
        stats = _read_stats(file)
        with suppress(ValueError, LookupError, TypeError):  # those of another environment
            if on_policy or _gap(_normalised(raw, stats), seen) <= _gap(raw, seen):
                print(f"Normalising observations by {file}.", file=sys.stderr)
                return stats
    remedy = f"Put vecnormalize.pkl beside it, or name the file with --policy-stats. If it needs none, give {NO_STATS}."
    if on_policy:
        raise RatherError(f"{path} was trained behind VecNormalize, and acts wrongly without its statistics. {remedy}")
    if _gap(raw, seen) > _gap(raw, None) / 2:  # as it is after a reset too
        warnings.warn(f"{path} may have been trained behind VecNormalize, and is used without. {remedy}", stacklevel=2)
    return None


def _gap(first: Any, second: Any) -> float:
    """The distance between two observations, or from one to 0."""
    if isinstance(first, dict):
        return math.hypot(*(_gap(part, second and second[key]) for key, part in first.items()))
    return float(np.linalg.norm(np.asarray(first[0], float) - (0 if second is None else second[0])))


def _normalised(observation: Any, stats: Any) -> Any:
    def scaled(value: Any, moments: Any) -> Any:
        if isinstance(moments, dict):
            return value | {key: scaled(value[key], each) for key, each in moments.items()}
        standard = (value - moments.mean) / np.sqrt(moments.var + stats.epsilon)
        return standard.clip(-stats.clip_obs, stats.clip_obs).astype(np.float32)

    return scaled(observation, stats.obs_rms) if stats and stats.norm_obs else observation


def _acting(policy: Any, stats: Any) -> Callable[..., Any]:
    if hasattr(policy, "lstm_actor"):
        raise RatherError("That policy is recurrent, and Rather's have no memory. Start from its episodes, by --demos.")
    masked = "action_masks" in inspect.signature(policy.predict).parameters

    def act(observation: Any, action_mask: Any = None) -> Any:
        options = {"action_masks": action_mask} if masked else {}
        try:
            return policy.predict(_normalised(observation, stats), deterministic=True, **options)[0]
        except (ValueError, AssertionError, LookupError) as error:
            raise RatherError(f"That model, or its VecNormalize, is for another environment: {error}") from error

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
