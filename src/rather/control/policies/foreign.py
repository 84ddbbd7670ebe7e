"""A policy that is not Rather's own."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from rather.control.envs.spaces import Spaces
from rather.errors import RatherError

Act: TypeAlias = Callable[..., Any]


class Actor(Protocol):
    """What a rollout needs of a policy."""

    def image_features(self, observations: np.ndarray) -> np.ndarray: ...

    def act(
        self, observations: np.ndarray, rng: np.random.Generator | None, features: np.ndarray, masks: np.ndarray | None
    ) -> np.ndarray: ...


@dataclass
class ForeignPolicy:
    """It gets the action mask if it takes one, and its actions are clipped as ours are."""

    function: Act
    name: str
    spaces: Spaces

    def __post_init__(self) -> None:
        self._masked = takes_mask(self.function)

    def __call__(self, observation: Any, action_mask: Any = None) -> Any:
        return self.spaces.action.decode(self._vector(observation, action_mask))

    def image_features(self, observations: np.ndarray) -> np.ndarray:
        return observations[..., :0]

    def act(
        self, observations: np.ndarray, rng: object = None, features: object = None, masks: np.ndarray | None = None
    ) -> np.ndarray:
        """From rows to rows."""
        each = zip(self.spaces.observation.decode_each(observations), range(len(observations)), strict=True)
        return np.stack([self._vector(seen, None if masks is None else masks[n]) for seen, n in each])

    def _vector(self, observation: Any, mask: Any) -> np.ndarray:
        layout = self.spaces.action
        action = self.function(observation, action_mask=mask) if self._masked else self.function(observation)
        with suppress(ValueError, LookupError, TypeError):
            parts = zip(layout.split(action), layout.leaves, strict=True)
            whole = not any(
                np.any(np.asarray(part, float) % 1) for part, leaf in parts if getattr(leaf, "discrete", False)
            )
            if whole and (vector := layout.encode(action)).ndim == 1 and np.isfinite(vector).all():
                return layout.within_bounds(vector)
        example = layout.decode(np.zeros(layout.width))
        raise RatherError(f"{self.name} returned {action!r:.80}. It must return one action, such as {example!r:.80}.")


def takes_mask(act: Act) -> bool:
    with suppress(ValueError):  # some built-in functions have no signature
        return "action_mask" in inspect.signature(act).parameters
    return False
