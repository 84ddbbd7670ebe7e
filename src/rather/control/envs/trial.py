"""A short trial of an environment, before a folder is made or anyone is asked."""

import gc
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from statistics import median_high
from threading import Event, Timer
from typing import Any

import numpy as np

from rather.control.envs.environments import ConformTypes, Environment
from rather.control.envs.masks import ILLEGAL, MaskReader, check_mask_source, encode_mask
from rather.control.envs.timing import clock_of
from rather.control.envs.tracing import TracedCall, traced
from rather.control.envs.unwrapping import Env, layers
from rather.errors import RatherError

STEPS = 6
GENTLE = 0.1  # of the way to an action's bounds
PATIENCE = 10  # seconds that a second copy may take to open, beyond five times the first's trial
STATISTICS = {"obs_rms": "observations", "return_rms": "rewards"}  # as Gymnasium's normalisers and their kin name them


def check_env(environment: Environment, alone: bool) -> Environment:
    """With what a few steps show, such as its real speed and, unless `alone`, whether it is exclusive."""
    found = _try(environment, alone)
    if found.exclusive:
        gc.collect()  # one with no `close` lets go of its device only now
    return found


def _try(environment: Environment, alone: bool) -> Environment:
    began = time.monotonic()
    with closing(environment.factory()) as env:
        found = _played(env, environment)
        if alone or _has_room_beside(env, environment, PATIENCE + 5 * (time.monotonic() - began)):
            return found
        return replace(found, exclusive=True)


def _played(env: Env, environment: Environment) -> Environment:
    clock, skips, spaces = clock_of(env), list[int](), environment.spaces
    with traced(env, environment.name) as calls:
        for observation in _steps(environment.masking(ConformTypes(env, environment.name)), environment, calls):
            spaces = spaces if skips else spaces.centred_on(observation)
            skips.append(sum(call.layer is clock.layer and call.method == "step" for call in calls))
            calls.clear()
    rate = clock.steps_per_second / max(1, median_high(skips))
    return replace(environment, spaces=spaces, steps_per_second=rate, normalisers=_normalisers(env))


def _steps(env: Env, environment: Environment, calls: list[TracedCall]) -> Iterator[Any]:
    """Takes gentle, legal actions, and yields what is seen after each."""
    layout, rng, read_mask, over = environment.spaces.action, np.random.default_rng(0), MaskReader(env), True

    def legal_after(observation: Any, info: dict[str, Any]) -> np.ndarray | None:
        if (mask := read_mask(observation, info)) is not None and layout.choices:
            check_mask_source(env, mask, [(call.layer, call.mask) for call in calls])
        return encode_mask(layout, mask)

    for seed in range(STEPS):
        if over:
            observation, info = env.reset(seed=seed)
            _check(observation, environment, "reset")
            legal = legal_after(observation, info)
        action = rng.uniform(-GENTLE, GENTLE, layout.width)
        action = action if legal is None else np.where(legal, action, ILLEGAL)
        observation, _, terminated, truncated, info = env.step(layout.decode(action))
        _check(observation, environment, "step")
        over = terminated or truncated
        legal = None if over else legal_after(observation, info)
        yield observation


def _check(observation: Any, environment: Environment, method: str) -> None:
    """A Box's bounds are not held against it: nothing relies on them, and well-known environments exceed theirs."""
    layout, origin = environment.spaces.observation, f"In {environment.name}, {method}() returned an observation"
    try:
        rows = layout.encode_each([observation])
        if rows.ndim != 2:
            raise ValueError("it has an extra axis")
    except (ValueError, LookupError, TypeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise RatherError(f"{origin} outside its observation_space: {cause}. Mend one or the other.") from error
    if not np.isfinite(layout.numbers(rows)).all():
        raise RatherError(f"{origin} that is NaN or infinite. Return finite numbers.")


def _normalisers(env: Env) -> dict[str, str]:
    moving = [layer for layer in layers(env) if getattr(layer, "update_running_mean", True)]
    return {what: type(layer).__name__ for layer in moving for name, what in STATISTICS.items() if name in vars(layer)}


def _has_room_beside(first: Env, environment: Environment, seconds: float) -> bool:
    """Whether a second copy works while the first does. One that waits for the first's device is let through."""
    waited = Event()

    def give_way() -> None:
        waited.set()
        first.close()

    timer = Timer(seconds, give_way)
    timer.start()
    try:
        with closing(environment.factory()) as second:
            second.reset(seed=0, options=None)
            timer.cancel()
            if waited.is_set() or second.unwrapped is first.unwrapped:
                return False
            first.reset(seed=0, options=None)
            return True
    except Exception:  # the first opened and played, so whatever this is comes of there being two
        return False
    finally:
        timer.cancel()
        timer.join()
