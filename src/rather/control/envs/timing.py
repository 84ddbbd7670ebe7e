"""How fast an environment's steps go by at real speed."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rather.control.envs.suites import ask_suites
from rather.control.envs.unwrapping import Env, layers

DEFAULT_RATE = 30.0
CONTROL_RATES = ("control_hz", "control_freq", "policy_frequency")  # as simulators name their actions a second


class Clock(NamedTuple):
    """The layer that knows the time. A wrapper that skips frames takes several of its steps as one."""

    layer: Env
    steps_per_second: float
    simulated: bool = False  # and not merely the speed at which it looks good


def clock_of(env: Env) -> Clock:
    """Simulated time comes before `render_fps`, which many environments set to whatever looks good."""
    for layer in layers(env):
        if not isinstance(layer, gym.Wrapper) and (rate := _simulated_rate(layer)):
            return Clock(layer, rate, simulated=True)
    frame_rate = env.metadata.get("render_fps")
    inherited = frame_rate == env.unwrapped.metadata.get("render_fps")
    return Clock(env.unwrapped if frame_rate and inherited else env, float(frame_rate or DEFAULT_RATE))


def _simulated_rate(env: Env) -> float:
    """Where there is a control rate, `dt` is only the physics' substep."""
    config = getattr(env, "config", None)
    for name in CONTROL_RATES:
        if rate := _positive(getattr(env, name, config.get(name) if isinstance(config, Mapping) else None)):
            return rate
    dt = _positive(getattr(env, "dt", None))
    return 1 / dt if 0 < dt < 1 else ask_suites(lambda suite: suite.steps_per_second(env)) or 0


def _positive(value: Any) -> float:
    return float(value) if isinstance(value, Real) and 0 < float(value) < np.inf else 0
