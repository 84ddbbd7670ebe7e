"""Plays an episode again and films part of it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any, Self

import numpy as np

from rather.control.clips import Segment
from rather.control.config import Config
from rather.control.environments import Environment
from rather.control.episodes import Window
from rather.control.filming.video import Film
from rather.control.policy import Policy
from rather.control.robots import choose_headless_backend, let_fall, set_stage
from rather.errors import RatherError

AGENT_SECONDS = 10
FRAME_RATE = 30  # faster environments are filmed at every nth step


@dataclass(frozen=True)
class Take:
    """A clip, and the way to it."""

    seed: int
    lead_in: np.ndarray  # the actions before it
    segment: Segment

    @classmethod
    def of(cls, window: Window) -> Self:
        return cls(window.episode.seed, np.array(window.episode.actions[: window.start]), window.segment)


class Camera:
    def __init__(self, environment: Environment, config: Config) -> None:
        choose_headless_backend()
        self._spaces, self._config = environment.spaces, config
        self._stride = max(1, int(config.steps_per_second / FRAME_RATE))
        repeat = config.screen.repeat  # a held action is filmed at every other frame, or it would jerk
        self._shots = repeat // 2 if repeat % 2 == 0 and self._stride == 1 else 1
        self._frame_rate = config.steps_per_second * self._shots / self._stride
        limit = max(config.max_episode_steps, environment.time_limit or 0)  # training may cut episodes short
        try:
            self._env = environment.make(limit, filming=True)
            set_stage(self._env.unwrapped)
            self._env.reset(seed=0)
            self._pictures()
        except Exception as error:
            mujoco = "mujoco" in sys.modules
            remedy = "Install libegl1 or libosmesa6" if mujoco else 'Give it the render mode "rgb_array"'
            otherwise = ", or use a simulated --teacher, which needs no pictures" if config.asks_people else ""
            raise RatherError(f"{environment.name} cannot be filmed: {error!r}. {remedy}{otherwise}.") from error

    def film_clip(self, take: Take, policy: Policy | None) -> tuple[Segment, bytes]:
        """The film, and the very steps that it shows."""
        wanted, start = take.segment, len(take.lead_in)
        recorded, rng = cycle([*take.lead_in, *wanted.actions]), np.random.default_rng()
        segment, film = self._shoot(take.seed, lambda _: next(recorded), start, wanted.steps)
        if segment is None or not self._same(segment, wanted):
            # The environment does not repeat itself. Film it as it plays now, and ask about that.
            act = partial(policy.act, rng=rng) if policy else lambda _: next(recorded)
            segment = None
            while segment is None:
                segment, film = self._shoot(take.seed, act, start, self._config.clip_steps)
                start //= 2
        if segment.terminated:
            self._show_ending(film, self._frames(segment.steps + segment.padding) - film.frames)
        return segment, film.finish()

    def film_agent(self, policy: Policy, seed: int = 0, seconds: float = AGENT_SECONDS) -> bytes:
        segment, film = self._shoot(seed, policy.act, 0, max(1, round(seconds * self._config.steps_per_second)))
        if segment and segment.terminated:
            self._show_ending(film, self._frames(round(self._config.steps_per_second)))
        return film.finish()

    def close(self) -> None:
        self._env.close()

    def _shoot(
        self, seed: int, act: Callable[[np.ndarray], np.ndarray], start: int, steps: int
    ) -> tuple[Segment | None, Film]:
        """Films `steps` steps from `start`. There is no segment if the episode ends before that."""
        film = Film(self._frame_rate)
        observations, actions = [self._spaces.observation.encode(self._env.reset(seed=seed)[0])], []
        for step in range(-start, steps):
            actions.append(self._spaces.action.within_bounds(act(observations[-1])))
            if self._shots > 1:
                self._env.set_wrapper_attr("pictures_per_step", self._shots * (step >= 0))
            observation, _, terminated, truncated, _ = self._env.step(self._spaces.action.decode(actions[-1]))
            observations.append(self._spaces.observation.encode(observation))
            if step < 0:
                del observations[0]
            if step == 0:
                self._pictures()  # MuJoCo lays an endless floor where its camera was in the picture before
            if step >= 0 and (step % self._stride == 0 or terminated):
                for picture in self._pictures():
                    film.add(picture)
            if terminated or truncated:
                break
        if len(actions) <= start:
            return None, film
        padding = max(0, self._config.clip_steps + start - len(actions)) if terminated else 0
        return Segment(np.array(observations), np.array(actions[start:]), bool(terminated), padding), film

    def _show_ending(self, film: Film, frames: int) -> None:
        for _ in range(frames):
            moved = let_fall(self._env.unwrapped, 1 / self._frame_rate)
            film.add_ended(self._pictures()[-1] if moved else None)

    def _frames(self, steps: int) -> int:
        return -(-steps // self._stride) * self._shots

    def _pictures(self) -> list[np.ndarray]:
        drawn: Any = self._env.render()
        pictures = drawn if isinstance(drawn, list) else [drawn]
        if not all(
            isinstance(each, np.ndarray) and each.ndim in (2, 3) and each.dtype == np.uint8 for each in pictures
        ):
            raise TypeError("render() did not return an image as a uint8 array")
        return pictures

    def _same(self, replayed: Segment, wanted: Segment) -> bool:
        layout, both = self._spaces.observation, (replayed.observations, wanted.observations)
        alike = (replayed.steps, replayed.terminated) == (wanted.steps, wanted.terminated)
        alike = alike and all(map(np.array_equal, *map(layout.frames, both)))
        return alike and np.allclose(layout.numbers(both[0]), layout.numbers(both[1]), rtol=1e-4, atol=1e-5)
