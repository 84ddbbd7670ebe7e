"""What a run needs of a camera, and what a camera must know of the run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from rather.control.data.episodes import Window
from rather.control.data.segments import Segment
from rather.control.envs.spaces import Layout
from rather.control.policies.policy import Policy

AGENT_SECONDS = 10


class CameraSettings(NamedTuple):
    """The run's settings of the same names, and whether people are to see the films."""

    steps_per_second: float
    clip_steps: int
    max_episode_steps: int
    frame_skip: int  # screen.repeat
    recent_clips: int
    for_raters: bool


@dataclass(frozen=True)
class ClipRequest:
    """A segment to film, and the seed and actions that lead to it."""

    seed: int
    lead_in: np.ndarray  # the actions before it
    segment: Segment

    @classmethod
    def of(cls, window: Window) -> Self:
        return cls(window.episode.seed, np.array(window.episode.actions[: window.start]), window.segment)

    def matches(self, filmed: Segment, layout: Layout) -> bool:
        """Whether those steps are the ones that were wanted."""
        both = (filmed.observations, self.segment.observations)
        alike = (filmed.steps, filmed.terminated) == (self.segment.steps, self.segment.terminated)
        alike = alike and all(map(np.array_equal, *map(layout.frames, both)))
        return alike and np.allclose(layout.numbers(both[0]), layout.numbers(both[1]), rtol=1e-4, atol=1e-5)


@dataclass(frozen=True)
class RecordedRequest:
    """Recorded steps to draw, in the environment's own values."""

    seed: int | None
    options: dict[str, Any] | None
    observations: Sequence[Any]  # of those steps, and one before
    actions: Sequence[Any]  # from the start of the episode
    padding: int


class Camera(ABC):
    """Makes films for one job after another, in a thread beside the trainer's."""

    replays = True  # and so can film a clip however long after it was played

    def __init__(self) -> None:
        self._jobs = ThreadPoolExecutor(1, "rather-filming")

    @abstractmethod
    def film_clip(self, request: ClipRequest, policy: Policy | None) -> tuple[Segment, bytes]:
        """The very steps that the film shows, which are others if those wanted cannot be had, and the film."""

    @abstractmethod
    def film_agent(self, policy: Policy, seed: int = 0, seconds: float = AGENT_SECONDS) -> bytes: ...

    def later(self, job: Callable[..., None], *arguments: Any) -> Future[None]:
        """Runs a job that films, after the earlier ones."""
        return self._jobs.submit(job, *arguments)

    def stop(self) -> None:
        """Drops the jobs that wait. None is running once this returns."""
        self._jobs.shutdown(cancel_futures=True)

    def check_running(self) -> None:
        """Raises if it can film no more."""
        return

    def rehearse(self, policy: Policy) -> None:
        """Lets a camera that cannot replay a resumed run's episodes film new ones, while the environment is free."""
        return
