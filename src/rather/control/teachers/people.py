"""Keeps filmed queries ready in the store, for people to answer in their own time."""

import math
import random
import time
from concurrent.futures import Future
from copy import deepcopy
from typing import TYPE_CHECKING

from rather.control.config.plan import Plan
from rather.control.data.episodes import Episode, Window
from rather.control.envs.spaces import Spaces
from rather.control.policies.policy import Policy
from rather.control.teachers.base import Compose, Teacher
from rather.control.video.camera import AGENT_SECONDS, Camera, ClipRequest
from rather.feedback.leases import HELD
from rather.feedback.store import Store
from rather.runs.files import write_bytes
from rather.runs.folder import RunFolder

if TYPE_CHECKING:
    from rather.control.questions import Question

AT_ONCE = 4  # queries sent to be filmed, so that few are from an outdated policy
AGENT_FILMS = 30  # at most, over a run
ENDING_SECONDS = 0.5  # at the least, of what follows a termination
PATIENCE = 15.0  # seconds for which queries may keep a film of the agent waiting


class People(Teacher):
    """Human raters. The camera is only borrowed, and may serve another after this one."""

    def __init__(self, plan: Plan, store: Store, folder: RunFolder, camera: Camera) -> None:
        super().__init__(plan, store)
        self._folder, self._camera = folder, camera
        self._spaces = Spaces.from_description(plan.spaces)
        self._filming: list[Future[None]] = []
        self._shown_step, self._shown_at = -plan.config.steps, time.monotonic()

    def ask(self, compose: Compose, policy: Policy | None, step: int, due: int) -> None:
        self._camera.check_running()
        for job in [job for job in self._filming if job.done()]:
            self._filming.remove(job)
            job.result()  # raises what went wrong
        if self.store.done or self.count() >= self.config.labels:
            return
        raters = self.store.leases.holders()
        wanted = max(self.config.queue - HELD * raters, raters) - self.store.leases.spare()
        count = min(wanted, AT_ONCE) - len(self._filming)
        if count > 0:
            for question in compose(self.store.query_count() + len(self._filming), count):
                takes = [ClipRequest.of(self._with_its_ending(window)) for window in question.windows]
                self._filming.append(self._camera.later(self._pose, question, takes, deepcopy(policy), step))

    def show(self, agent: Policy | Episode, step: int, final: bool = False) -> None:
        changed = step - self._shown_step >= self.config.steps / AGENT_FILMS
        free = not self._filming or time.monotonic() - self._shown_at > PATIENCE
        if final or (changed and free):
            self._shown_step, self._shown_at = step, time.monotonic()
            self._filming.append(self._camera.later(self._film_agent, deepcopy(agent), step))
        if final:
            self._filming[-1].result()

    def rehearse(self, policy: Policy) -> None:
        self._camera.rehearse(policy)

    def _with_its_ending(self, window: Window) -> Window:
        """Moved on, if the episode terminates so late in it that nobody would see how."""
        length = self.config.clip_steps
        lacking = min(round(ENDING_SECONDS * self.config.steps_per_second), length // 3) - window.segment.padding
        return (
            Window.cut(window.episode, window.start + lacking, length)
            if window.segment.terminated and lacking > 0
            else window
        )

    def _pose(self, question: "Question", takes: list[ClipRequest], policy: Policy | None, step: int) -> None:
        items = []
        for take in takes:
            segment, film = self._camera.film_clip(take, policy)
            items.append(segment.to_item(self._spaces, self.config.steps_per_second))
            write_bytes(self._folder.film(items[-1].id), film)
        self.store.ask(
            question.kind, items, step, shared=random.random() < self.config.overlap, suspect=question.suspect
        )

    def _film_agent(self, agent: Policy | Episode, step: int) -> None:
        if isinstance(agent, Policy):
            film = self._camera.film_agent(agent)
        else:
            opening = Window.cut(agent, agent.first, math.ceil(AGENT_SECONDS * self.config.steps_per_second))
            _, film = self._camera.film_clip(ClipRequest.of(opening), None)
        write_bytes(self._folder.agent_film(step), film)
