"""Plays an episode again and films part of it."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np

from rather.control.data.segments import Segment
from rather.control.envs.environments import Environment
from rather.control.envs.keyboard import Keyboard
from rather.control.policies.policy import Policy
from rather.control.video.camera import AGENT_SECONDS, CameraSettings, ClipRequest, RecordedRequest
from rather.control.video.encoding import VideoEncoder, as_jpeg
from rather.control.video.renderer import Deadline, Renderer

DRIFT = 0.01  # from a recorded observation, which nobody could see


class Replayer:
    """Films in a copy of the environment that is its own."""

    def __init__(self, environment: Environment, settings: CameraSettings, deadline: Deadline = nullcontext) -> None:
        self._spaces, self._settings = environment.spaces, settings
        limit = max(settings.max_episode_steps, environment.time_limit or 0)  # training may cut episodes short
        self._renderer = Renderer(environment, settings, limit, deadline)

    def film_clip(self, request: ClipRequest, policy: Policy | None) -> tuple[Segment, bytes]:
        """The very steps that the film shows, and the film."""
        wanted, start = request.segment, len(request.lead_in)
        recorded, rng = cycle([*request.lead_in, *wanted.actions]), np.random.default_rng()
        segment, film = self._shoot(request.seed, lambda _: next(recorded), start, wanted.steps)
        if segment is None or not request.matches(segment, self._spaces.observation):
            # The environment does not repeat itself. Film it as it plays now, and ask about that.
            act = partial(self._act, policy, rng) if policy else lambda _: next(recorded)
            segment = None
            while segment is None:
                segment, film = self._shoot(request.seed, act, start, self._settings.clip_steps)
                start //= 2
        else:
            segment = replace(segment, padding=wanted.padding)
        if segment.terminated:
            frames = self._renderer.frames(segment.steps + segment.padding) - film.frames
            film.add_ending(self._renderer.ending(segment.padding), frames)
        return segment, film.finish()

    def film_agent(self, policy: Policy, seed: int = 0, seconds: float = AGENT_SECONDS) -> bytes:
        rate = self._settings.steps_per_second
        policy.reset(seed)
        segment, film = self._shoot(seed, partial(self._act, policy, None), 0, max(1, round(seconds * rate)))
        if segment and segment.terminated:
            film.add_ending(self._renderer.ending(round(rate)), self._renderer.frames(round(rate)))
        return film.finish()

    def film_recorded(self, request: RecordedRequest) -> bytes | None:
        """By setting each state or else by taking each action. None if that does not lead where the recording went."""
        renderer, encode = self._renderer, self._spaces.observation.encode
        film, start = VideoEncoder(renderer.frame_rate), len(request.actions) + 1 - len(request.observations)
        renderer.reset(request.seed, request.options)
        pose = renderer.poser()
        for action in () if pose else request.actions[:start]:
            renderer.step(action, filmed=False)
        for step, (action, wanted) in enumerate(zip(request.actions[start:], request.observations[1:], strict=True)):
            if pose:
                pose(wanted)
            elif not np.allclose(encode(renderer.step(action)[0]), encode(wanted), rtol=DRIFT, atol=DRIFT):
                return None
            for picture in renderer.pictures() if step % renderer.stride == 0 else ():
                film.add(picture)
        film.add_ending(renderer.ending(request.padding), renderer.frames(request.padding))
        return film.finish()

    def keyboard(self) -> Keyboard:
        return Keyboard.of(self._renderer.env, self._spaces)

    def start(self, seed: int) -> tuple[np.ndarray, bytes]:
        """For a person to play: the first observation, and a picture."""
        return self._spaces.observation.encode(self._renderer.reset(seed)[0]), as_jpeg(self._renderer.pictures()[-1])

    def advance(self, action: np.ndarray, steps: int) -> tuple[Segment, bool, bytes]:
        """Holds an action. Gives the steps without their first observation, whether time ran out, and a picture."""
        renderer, observations, actions, terminated, truncated = self._renderer, [], list[np.ndarray](), False, False
        while len(actions) < steps and not (terminated or truncated):
            actions.append(renderer.legalised(action))
            observation, _, terminated, truncated, _ = renderer.step(self._spaces.action.decode(actions[-1]))
            observations.append(self._spaces.observation.encode(observation))
        played = Segment(np.array(observations), np.array(actions), terminated, 0)
        return played, truncated, as_jpeg(renderer.pictures()[-1])

    def close(self) -> None:
        self._renderer.env.close()

    def _act(self, policy: Policy, rng: np.random.Generator | None, row: np.ndarray) -> np.ndarray:
        return policy.act(row, rng, masks=self._renderer.action_mask())

    def _shoot(
        self, seed: int, act: Callable[[np.ndarray], np.ndarray], start: int, steps: int
    ) -> tuple[Segment | None, VideoEncoder]:
        """Films `steps` steps from `start`. There is no segment if the episode ends before that."""
        renderer, film = self._renderer, VideoEncoder(self._renderer.frame_rate)
        observations, actions = [self._spaces.observation.encode(renderer.reset(seed)[0])], []
        for step in range(-start, steps):
            actions.append(renderer.legalised(act(observations[-1])))
            observation, _, terminated, truncated, _ = renderer.step(self._spaces.action.decode(actions[-1]), step >= 0)
            observations.append(self._spaces.observation.encode(observation))
            if step < 0:
                del observations[0]
            if step == 0:
                renderer.pictures()  # a renderer may lay out its scene around the camera of the picture before
            if step >= 0 and (step % renderer.stride == 0 or terminated):
                for picture in renderer.pictures():
                    film.add(picture)
            if terminated or truncated:
                break
        if len(actions) <= start:
            return None, film
        padding = max(0, self._settings.clip_steps + start - len(actions)) if terminated else 0
        return Segment(np.array(observations), np.array(actions[start:]), bool(terminated), padding), film
