"""Action masks: which choices an environment allows in its present state (Huang and Ontañón 2020)."""

from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any

import gymnasium as gym
import numpy as np

from rather.control.envs.spaces import ArrayCodec, Layout
from rather.errors import RatherError

KEY = "action_mask"  # in `info`, or in a Dict observation
METHOD = "action_masks"  # as sb3-contrib's MaskablePPO calls it
ILLEGAL = -1e9  # the logit of a masked choice. With infinity the entropy would be NaN


class MaskReader:
    """Finds an environment's mask wherever it keeps one. Call it after each `reset` and `step`."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self._method = env.get_wrapper_attr(METHOD) if env.has_wrapper_attr(METHOD) else None

    def __call__(self, observation: Any, info: Mapping[str, Any]) -> Any:
        """The mask as the environment gives it, or None."""
        if callable(self._method):
            return self._method()
        return info[KEY] if info and KEY in info else observed_mask(observation)


def observed_mask(observation: Any) -> Any:
    return observation.get(KEY) if isinstance(observation, dict) else None


def open_mask(layout: Layout) -> Any:
    """One that allows every action."""
    return layout.join([np.ones(leaf.width, bool) for leaf in layout.vectors])


def encode_mask(layout: Layout, mask: Any, batch: tuple[int, ...] = ()) -> np.ndarray | None:
    """[*batch, action width], true where a column is legal. None if there is no mask, or no choice to mask."""
    if mask is None or not layout.choices:
        return None
    try:
        legal = np.concatenate([_columns(leaf, mask, batch) for leaf in layout.vectors], -1)
    except (ValueError, LookupError, TypeError) as error:
        counts = [columns.stop - columns.start for columns in layout.choices]
        raise RatherError(
            f"The action mask does not fit the action space: {error}. "
            f"Give a flag for each of its {counts} choices, nested as the actions are."
        ) from error
    if not all(legal[..., columns].any(-1).all() for columns in layout.choices):
        raise RatherError("The action mask allows no action. Leave one legal in each state, or end the episode there.")
    return legal


def _columns(leaf: ArrayCodec, mask: Any, batch: tuple[int, ...]) -> np.ndarray:
    if not leaf.discrete:
        return np.ones((*batch, leaf.width), bool)
    flags = reduce(getitem, leaf.path, mask)
    if isinstance(flags, tuple) and leaf.size > 1:  # Gymnasium's form: an array for each of a MultiDiscrete's parts
        flags = np.hstack(flags)
    return np.asarray(flags, bool).reshape(*batch, leaf.width)
