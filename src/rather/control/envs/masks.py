"""Action masks: which choices an environment allows in its present state (Huang and Ontañón 2020)."""

from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from operator import getitem
from typing import Any

import gymnasium as gym
import numpy as np

from rather.control.envs.spaces import ArrayCodec, Layout
from rather.control.envs.unwrapping import Env, layers
from rather.errors import RatherError

KEY = "action_mask"  # in `info`, or in a Dict observation
METHOD = "action_masks"  # as sb3-contrib's MaskablePPO calls it
ILLEGAL = -1e9  # the logit of a masked choice. With infinity the entropy would be NaN
OR_IGNORE = "To use no masks, set action_masks = false."


class MaskReader:
    """Finds an environment's mask wherever it keeps one. Call it after each `reset` and `step`."""

    def __init__(self, env: Env) -> None:
        self._env = env

    def __call__(self, observation: Any, info: Mapping[str, Any]) -> Any:
        """The mask as the environment gives it, or None."""
        if self._has_own and (own := self._env.get_wrapper_attr(METHOD)) is not None:
            return own() if callable(own) else own
        return returned_mask(observation, info)

    @cached_property
    def _has_own(self) -> bool:
        """Asked no sooner than the first reset, which may be what sets an attribute."""
        return self._env.has_wrapper_attr(METHOD)


class IgnoreMasks(gym.Wrapper[Any, Any, Any, Any]):
    """Says that there is no mask, wherever the environment keeps one."""

    def action_masks(self) -> None:
        return None


def check_mask_source(env: Env, mask: Any, returned: Sequence[tuple[Env, Any]]) -> None:
    """Refuses a mask that is of other actions than the agent's. `returned` is what each layer last gave."""
    stack = list(layers(env))
    changer = next(filter(_changes_actions, stack), None)
    if changer is None:
        return
    beneath = stack[stack.index(changer) + 1 :]
    holder = next((layer for layer in stack if getattr(layer, METHOD, None) is not None), None)
    if holder in beneath if holder else any(given is mask for layer, given in returned if layer in beneath):
        name = type(changer).__name__
        raise RatherError(
            f"The action mask comes from beneath {name}, which changes the actions, so it would mask the wrong ones. "
            f"Give {name}, or a wrapper around it, a method {METHOD}() for its own actions. {OR_IGNORE}"
        )


def _changes_actions(layer: Env) -> bool:
    other_space = isinstance(layer, gym.Wrapper) and layer.action_space != layer.env.action_space
    return other_space or isinstance(layer, gym.ActionWrapper)


def returned_mask(observation: Any, info: Mapping[str, Any]) -> Any:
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
            f"Give a flag for each of its {counts} choices, nested as the actions are. {OR_IGNORE}"
        ) from error
    if not all(legal[..., columns].any(-1).all() for columns in layout.choices):
        raise RatherError(
            f"The action mask allows no action. Leave one legal in each state, or end the episode there. {OR_IGNORE}"
        )
    return legal


def _columns(leaf: ArrayCodec, mask: Any, batch: tuple[int, ...]) -> np.ndarray:
    if not leaf.discrete:
        return np.ones((*batch, leaf.width), bool)
    flags = reduce(getitem, leaf.path, mask)
    if isinstance(flags, tuple) and leaf.size > 1:  # Gymnasium's form: an array for each of a MultiDiscrete's parts
        flags = np.hstack(flags)
    return np.asarray(flags, bool).reshape(*batch, leaf.width)
