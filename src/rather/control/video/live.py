"""Films an environment that can exist only once, such as a real robot, as it plays."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import gymnasium as gym
import numpy as np

from rather.control.data.segments import Segment
from rather.control.envs.environments import Environment
from rather.control.envs.spaces import Spaces
from rather.control.policies.policy import Policy
from rather.control.video import deadlines
from rather.control.video.camera import AGENT_SECONDS, Camera, CameraSettings, ClipRequest
from rather.control.video.encoding import VideoEncoder
from rather.control.video.footage import JpegFrame, RecordedStep, StepRecording
from rather.control.video.renderer import Renderer

REHEARSED_CLIPS = 12  # of play, for a resumed run's first queries


class Recorder(gym.Wrapper[Any, Any, Any, Any]):
    """Adds each step to the footage."""

    def __init__(self, renderer: Renderer, spaces: Spaces, footage: StepRecording, clip_steps: int) -> None:
        super().__init__(renderer.env)
        self._renderer, self._spaces, self._footage, self._clip_steps = renderer, spaces, footage, clip_steps
        self._episode = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self._renderer.reset(seed, options)
        self._episode, self._seed, self._number = self._episode + 1, seed, 0
        self.row = self._spaces.observation.encode(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        renderer, before = self._renderer, self.row
        observation, _, terminated, _, _ = result = renderer.step(action)
        self.row = self._spaces.observation.encode(observation)
        vector = self._spaces.action.within_bounds(self._spaces.action.encode(action))
        if due := bool(self._number % renderer.stride == 0 or terminated):
            self._stills = list(map(JpegFrame.of, renderer.pictures()))
        ending = list(map(JpegFrame.of, renderer.ending(self._clip_steps))) if terminated else []
        place = self._episode, self._seed, self._number
        self._footage.add(RecordedStep(*place, before, vector, self.row, bool(terminated), self._stills, due, ending))
        self._number += 1
        return result

    def close(self) -> None:
        """Leaves that to whoever opened the camera."""


class LiveCamera(Camera):
    """Cuts films from the footage of `recorder`, which is the copy to train in."""

    replays = False

    def __init__(self, environment: Environment, settings: CameraSettings) -> None:
        super().__init__()
        self._name, self._spaces, self._settings = environment.name, environment.spaces, settings
        self._renderer = Renderer(environment, settings, settings.max_episode_steps, self._deadline)
        self._rng = np.random.default_rng()
        self._footage = StepRecording(max(2 * settings.recent_clips, REHEARSED_CLIPS) * settings.clip_steps)
        self.recorder = Recorder(self._renderer, self._spaces, self._footage, settings.clip_steps)

    def film_clip(self, request: ClipRequest, policy: Policy | None) -> tuple[Segment, bytes]:
        episodes = self._footage.episodes()
        for steps in self._candidates(episodes, request):
            if request.matches(self._segment(steps), self._spaces.observation):
                return request.segment, self._film(steps, request.segment.padding)
        steps = self._any_clip(episodes)  # the footage of that clip has made way, or went with an earlier process
        segment = self._segment(steps)
        return segment, self._film(steps, segment.padding)

    def film_agent(self, policy: Policy, seed: int = 0, seconds: float = AGENT_SECONDS) -> bytes:
        """The end of the last episode or, if that is short and under way, of the one before."""
        rate = self._settings.steps_per_second
        length = max(1, round(seconds * rate))
        *earlier, latest = self._footage.episodes()
        steps = (earlier[-1] if earlier and len(latest) < length and not latest[-1].terminated else latest)[-length:]
        return self._film(steps, round(rate) * steps[-1].terminated)

    def rehearse(self, policy: Policy) -> None:
        over = True
        for _ in range(0 if len(self._footage) else REHEARSED_CLIPS * self._settings.clip_steps):
            if over:
                self.recorder.reset()
            action = policy.act(self.recorder.row, self._rng, masks=self._renderer.action_mask())
            over = any(self.recorder.step(self._spaces.action.decode(action))[2:4])

    def close(self) -> None:
        self.stop()
        self._renderer.env.close()

    def _deadline(self, call: str) -> AbstractContextManager[None]:
        """Only for drawing. A robot's reset may well wait for a person."""
        seconds = deadlines.CALL_SECONDS
        error = deadlines.hung(self._name, call, seconds)
        return deadlines.raise_after(seconds, error) if call == "render()" else nullcontext()

    def _candidates(self, episodes: list[list[RecordedStep]], request: ClipRequest) -> Iterator[list[RecordedStep]]:
        for steps in reversed(episodes):
            start = len(request.lead_in) - steps[0].number
            if steps[0].seed == request.seed and 0 <= start < len(steps):
                yield steps[start : start + request.segment.steps]

    def _any_clip(self, episodes: list[list[RecordedStep]]) -> list[RecordedStep]:
        length, sizes = self._settings.clip_steps, np.array([len(steps) for steps in episodes])
        steps = episodes[self._rng.choice(len(episodes), p=sizes / sizes.sum())]
        start = self._rng.integers(max(0, len(steps) - (length // 2 if steps[-1].terminated else length)) + 1)
        return steps[min(int(start), len(steps) - 1) :][:length]

    def _segment(self, steps: list[RecordedStep]) -> Segment:
        observations, ended = np.array([steps[0].before, *(step.after for step in steps)]), steps[-1].terminated
        padding = max(0, self._settings.clip_steps - len(steps)) * ended
        return Segment(observations, np.array([step.action for step in steps]), ended, padding)

    def _film(self, steps: list[RecordedStep], padding: int) -> bytes:
        film = VideoEncoder(self._renderer.frame_rate)
        for number, step in enumerate(steps):
            if number % self._renderer.stride == 0 or step.terminated:
                for still in step.stills:
                    film.add(still.picture())
        if padding:
            frames = self._renderer.frames(len(steps) + padding) - film.frames
            film.add_ending((still.picture() for still in steps[-1].ending), frames)
        return film.finish()
