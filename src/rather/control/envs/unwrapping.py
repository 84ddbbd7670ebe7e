"""Looks inside an environment."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import gymnasium as gym

Env: TypeAlias = gym.Env[Any, Any]


def layers(env: Env) -> Iterator[Env]:
    """From the outside in: each wrapper, what they wrap, and any environment which that one holds as an attribute."""
    found = [env]
    for layer in found:
        yield layer
        found += [part for part in vars(layer).values() if isinstance(part, gym.Env) and part not in found]


def changes(env: Env, space: str, wrapper: type) -> bool:
    """Whether a layer alters that space, or is a wrapper of the kind that alters its values."""
    return getattr(env, space) != getattr(env.unwrapped, space) or any(
        isinstance(each, wrapper) for each in layers(env)
    )
