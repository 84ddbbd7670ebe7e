"""Tiny environments and other props."""

import os
from typing import ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rather.control.config.config import Config
from rather.control.config.plan import Plan
from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.rollout import Rollout
from rather.control.envs.environments import Environment
from rather.control.envs.vector.local import LocalVectorEnv
from rather.control.training.parts import OwnParts
from rather.feedback.records import Item
from rather.runs.folder import RunFolder


class Counter(gym.Env):
    """Observes how many steps it has taken, earns 1 for each, and ends after `length`."""

    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, length=3, terminates=False, nan_at=None):
        self.length, self.terminates, self.nan_at = length, terminates, nan_at

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = np.zeros(1, np.float32)  # reused, as some environments do
        return self.count, {}

    def step(self, action):
        self.count += np.nan if self.count[0] == self.nan_at else 1
        over = bool(self.count[0] >= self.length)
        return self.count, 1.0, over and self.terminates, over and not self.terminates, {}


class Constant(Counter):
    """The same, but it always looks alike."""

    def reset(self, **options):
        return np.zeros(1, np.float32), super().reset(**options)[1]

    def step(self, action):
        return np.zeros(1, np.float32), *super().step(action)[1:]


class Slider(gym.Env):
    """A point to be held at 0.5. Its picture is a flat grey that tells where it is."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 20}
    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-2, 2, (1,))

    def __init__(self, render_mode=None, repeatable=True, falls=False, crashes=False, reward_scale=1):
        self.render_mode, self.repeatable, self.falls = render_mode, repeatable, falls
        self.crashes, self.reward_scale = crashes, reward_scale

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed if self.repeatable else None)
        self.position, self.time = self.np_random.uniform(-0.9, 0.9, 1).astype(np.float32), 0
        return self.position, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.position, self.time = (self.position + 0.1 * action).clip(-1, 1), self.time + 1
        reward = -self.reward_scale * abs(self.position.item() - 0.5)
        return self.position, reward, self.falls and self.time == 8, self.time >= 40, {}

    def render(self):
        if self.crashes and self.time:
            os.abort()
        return np.full((31, 45, 3), 128 + 100 * self.position.item(), np.uint8)


class Switchboard(gym.Env):
    """Nested spaces. It pays for copying `light` to the first switch, and for a dial turned up."""

    observation_space = spaces.Dict(
        light=spaces.Discrete(3, start=1),
        more=spaces.Dict(image=spaces.Box(0, 255, (2, 3, 1), np.uint8), dice=spaces.MultiDiscrete([2, 3])),
    )

    def __init__(self, mixed=False):
        self.mixed, switches = mixed, spaces.MultiDiscrete([3, 2], start=[1, 0])
        self.action_space = spaces.Dict(switches=switches, dial=spaces.Box(0, 1, ())) if mixed else switches

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def observe(self):
        self.light = self.np_random.integers(1, 4)
        more = {"image": np.full((2, 3, 1), 7, np.uint8), "dice": self.np_random.integers([2, 3])}
        return {"light": self.light, "more": more}

    def step(self, action):
        switches, dial = (action["switches"], action["dial"]) if self.mixed else (action, 0)
        reward, self.time = float(switches[0] == self.light) + float(dial), self.time + 1
        return self.observe(), reward, False, self.time >= 10, {}


class Spot(gym.Env):
    """A bright patch on the left or the right of a picture. It pays 1 for naming that side, and -1 for the other.

    Action 2 passes. With `told`, the picture is in a Dict beside a switch that swaps the sides.
    """

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}
    action_space = spaces.Discrete(3)

    def __init__(self, render_mode=None, shape=(16, 24, 3), dtype=np.uint8, told=False):
        self.render_mode, self.told, self.white = render_mode, told, 255 if dtype == np.uint8 else 1
        self.box = spaces.Box(0, self.white, shape, dtype)
        self.observation_space = spaces.Dict(camera=self.box, swap=spaces.Discrete(2)) if told else self.box

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def observe(self):
        self.side, self.swap = self.np_random.integers([2, 1 + self.told])
        self.picture = np.zeros(self.box.shape, self.box.dtype)
        across = np.moveaxis(self.picture, np.argmax(self.box.shape), 0)
        np.array_split(across, 2)[self.side][self.np_random.integers(4) :][:4] = self.white
        self.picture.flat[:2] = self.white * self.np_random.random(2) / 4  # so that no two are alike
        return {"camera": self.picture, "swap": self.swap} if self.told else self.picture

    def step(self, action):
        reward, self.time = 0 if action == 2 else 1 if action == self.side ^ self.swap else -1, self.time + 1
        return self.observe(), reward, False, self.time >= 20, {}

    def render(self):
        return self.picture


gym.register("Slider-v0", "toys:Slider", max_episode_steps=40)


def prefers_right(clip):
    return clip.observations.mean()


def prefers_left(clip):
    return -clip.observations.mean()


def set_up(env, **settings):
    environment = Environment.find(env, settings.pop("env_kwargs", {}))
    config = Config.parse({"env": environment.name, "teacher": "oracle", **settings}).adapted_to(environment)
    return Plan(config=config, spaces=environment.spaces.describe()), environment


def start(env, **settings):
    """A new learner, and a rollout for it."""
    plan, environment = set_up(env, **settings)
    config, rng = plan.config, np.random.default_rng(0)
    copies = LocalVectorEnv(environment, config.envs, config.max_episode_steps)
    learner = config.make_learner(config.task(environment.spaces, rng))
    return learner, Rollout(copies, EpisodeBuffer(environment.spaces, config.buffer_settings), rng)


def training(store, env, judge=None, **settings):
    """A run on this store, before its first turn."""
    from rather.control.training.assembly import Training

    plan, environment = set_up(env, **settings)
    folder, config = RunFolder(store._db._path.with_suffix(".run")), plan.config
    folder.path.mkdir()
    envs = LocalVectorEnv(environment, config.envs, config.max_episode_steps)
    return Training(plan, folder, store, OwnParts(judge), envs)


def ask(store, kind="choice", k=2, **options):
    number = store.query_count()
    view = {"steps": 4, "padding": 0, "steps_per_second": 20}
    return store.ask(kind, [Item(f"clip-{number}-{n}", b"data", view) for n in range(k)], step=0, **options)


def arithmetic(job, folder):
    """A kind of run that is no training at all."""
    settings = job.settings
    if settings.get("fault") == "crash":
        os._exit(1)
    if settings.get("fault") == "error":
        raise ValueError("no good")
    return {
        "score": settings["level"] + 0.1 * settings["seed"],
        "random_score": -10,
        "baseline": settings["level"] == 10,
    }
