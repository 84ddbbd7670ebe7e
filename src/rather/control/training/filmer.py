"""Has a camera film what people are shown: the segments of each query, and now and then the agent."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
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
    _jobs: list[Future[None]] = field(default_factory=list)
    _shown_at: float = field(default_factory=time.monotonic)

    def item(self, segment: Segment) -> Item:
        return segment.to_item(self.spaces, self.steps_per_second)

    def film_segments(
        self, windows: Sequence[Window], policies: Sequence[Policy | None], then: Callable[[list[Item]], None]
    ) -> Future[None]:
        """Each window's policy plays in its place, where the environment does not repeat itself."""
        requests = [ClipRequest.of(self._with_its_ending(window)) for window in windows]

        def job(camera: Camera) -> None:
            items = []
            for request, policy in zip(requests, policies, strict=True):
                item = self.item(request.segment)
                if not self.folder.film(item.id).is_file():
                    segment, film = camera.film_clip(request, policy)
                    write_bytes(self.folder.film((item := self.item(segment)).id), film)
                items.append(item)
            then(items)

        return self._later(job)

    def preserve(self, windows: Sequence[Window]) -> None:
        """Films them now, if the camera will not be able to later."""
        if self.camera and not self.camera.replays:
            self.film_segments(windows, [None] * len(windows), lambda _: None).result()

    def check(self) -> None:
        """Raises what has gone wrong in the background."""
        if self.camera:
            self.camera.check_running()
        for done in [job for job in self._jobs if job.done()]:
            self._jobs.remove(done)
            done.result()

    def film_agent(self, step: int, policy: Policy | None, episodes: Sequence[Episode] = (), now: bool = False) -> None:
        """Unless it is filmed, or queries wait to be. An outside learner is shown by the last of its `episodes`."""
        if now:
            wait(self._jobs)
        path = self.folder.agent_film(step)
        if not self.is_free or path.is_file() or not (policy or episodes):
            return
        self._shown_at = time.monotonic()
        if copy := deepcopy(policy):
            job = self._later(lambda camera: write_bytes(path, camera.film_agent(copy)))
        else:
            last, steps = episodes[-1], math.ceil(AGENT_SECONDS * self.steps_per_second)
            request = ClipRequest.of(Window.cut(last, last.first, steps))
            job = self._later(lambda camera: write_bytes(path, camera.film_clip(request, None)[1]))
        if now:
            job.result()

    def catch_up(self, steps: Sequence[int], policy_at: Callable[[int], Policy | None]) -> None:
        """Films the latest of these snapshots that was passed over, if the camera has nothing else to do."""
        if self.camera and self.camera.replays and not self._jobs:
            for step in sorted({*steps} - {*self.folder.agent_films()})[-1:]:
                self.film_agent(step, policy_at(step))

    @property
    def is_free(self) -> bool:
        idle = all(job.done() for job in self._jobs)
        return self.camera is not None and (idle or time.monotonic() - self._shown_at > PATIENCE)

    def discard_agent(self, step: int) -> None:
        self.folder.agent_film(step).unlink(missing_ok=True)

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
