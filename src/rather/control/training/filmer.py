"""Has a camera film what people are shown: the segments of each query, and now and then the agent."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass, field

from rather.control.data.episodes import Episode, Window
from rather.control.data.segments import Segment
from rather.control.envs.spaces import Spaces
from rather.control.policies.policy import Policy
from rather.control.video.camera import AGENT_SECONDS, Camera, ClipRequest
from rather.feedback.records import Item
from rather.runs.files import write_bytes
from rather.runs.folder import RunFolder

AGENT_FILMS = 30  # at most, over a run
ENDING_SECONDS = 0.5  # at the least, of what follows a termination
PATIENCE = 15.0  # seconds for which queries may keep a film of the agent waiting


@dataclass
class Filmer:
    """With no `camera` nobody is watching, and with no `policy` the learner is an outside one."""

    camera: Camera | None
    folder: RunFolder
    spaces: Spaces
    policy: Policy | None
    steps_per_second: float
    clip_steps: int
    total_steps: int
    _jobs: list[Future[None]] = field(default_factory=list)
    _shown_step: float = -math.inf
    _shown_at: float = field(default_factory=time.monotonic)

    def item(self, segment: Segment) -> Item:
        return segment.to_item(self.spaces, self.steps_per_second)

    def film_segments(self, windows: Sequence[Window], then: Callable[[list[Item]], None]) -> Future[None]:
        requests, policy = [ClipRequest.of(self._with_its_ending(window)) for window in windows], deepcopy(self.policy)

        def job(camera: Camera) -> None:
            items = []
            for request in requests:
                segment, film = camera.film_clip(request, policy)
                items.append(self.item(segment))
                write_bytes(self.folder.film(items[-1].id), film)
            then(items)

        return self._later(job)

    def film_agent(self, step: int, episodes: Sequence[Episode], final: bool = False) -> None:
        """If it is time to. An outside learner is shown by the last of its `episodes`."""
        if self.camera is None or not (self.policy or episodes):
            return
        self.camera.check_running()
        for done in [job for job in self._jobs if job.done()]:
            self._jobs.remove(done)
            done.result()  # raises what went wrong
        changed = step - self._shown_step >= self.total_steps / AGENT_FILMS
        if not (final or (changed and (not self._jobs or time.monotonic() - self._shown_at > PATIENCE))):
            return
        self._shown_step, self._shown_at, path = step, time.monotonic(), self.folder.agent_film(step)
        if policy := deepcopy(self.policy):
            job = self._later(lambda camera: write_bytes(path, camera.film_agent(policy)))
        else:
            last, steps = episodes[-1], math.ceil(AGENT_SECONDS * self.steps_per_second)
            request = ClipRequest.of(Window.cut(last, last.first, steps))
            job = self._later(lambda camera: write_bytes(path, camera.film_clip(request, None)[1]))
        if final:
            job.result()

    def rehearse(self) -> None:
        """Before a resumed run goes on, while the environment is free."""
        if self.camera and self.policy:
            self.camera.rehearse(self.policy)

    def _later(self, job: Callable[[Camera], None]) -> Future[None]:
        assert self.camera
        self._jobs.append(self.camera.later(job, self.camera))
        return self._jobs[-1]

    def _with_its_ending(self, window: Window) -> Window:
        """Moved on, if the episode terminates so late in it that nobody would see how."""
        lacking = min(round(ENDING_SECONDS * self.steps_per_second), self.clip_steps // 3) - window.segment.padding
        late = window.segment.terminated and lacking > 0
        return Window.cut(window.episode, window.start + lacking, self.clip_steps) if late else window
