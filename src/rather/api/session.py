"""One sitting of a run: its trainer, store, camera and page, from start to finish or Ctrl-C."""

import shlex
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self, TypeAlias

from rather.api.display import Display
from rather.api.interrupts import deferred_interrupt
from rather.api.loading import load_reward
from rather.control.config import Config
from rather.control.environments import Environment
from rather.control.filming.studio import Studio
from rather.control.plan import Plan
from rather.control.policy import Policy
from rather.control.teachers.base import Teacher
from rather.control.teachers.people import People
from rather.control.teachers.simulated import Judge, Simulated
from rather.feedback.store import Store
from rather.runs.folder import Progress, RunFolder
from rather.web.address import Address

Callback: TypeAlias = Callable[[Progress, Policy], object]


class Session(ExitStack):
    """Entering it claims the port and tries the camera, so that neither can fail once a folder is made."""

    def __init__(
        self, config: Config, environment: Environment, judge: Judge | None, address: Address
    ) -> None:
        super().__init__()
        self._config, self._environment, self._judge, self._address = config, environment, judge, address

    def __enter__(self) -> Self:
        if self._config.asks_people:
            with ExitStack() as claimed:
                self._socket = claimed.enter_context(self._address.listen())
                self._studio = claimed.enter_context(Studio(self._environment, self._config))
                self.push(claimed.pop_all())
        return self

    def train(
        self, folder: RunFolder, plan: Plan, store: Store, quiet: bool, callback: Callback | None
    ) -> None:
        display, config = Display(quiet), plan.config
        display.say(f"Run folder: {folder.path}")
        folder.write_progress(
            folder.read_progress().model_copy(
                update={"total_labels": config.labels, "total_steps": config.steps}
            )
        )
        with ExitStack() as running:
            teacher = Teacher(plan, store)
            if config.asks_people:
                from rather.web.server import serve

                running.enter_context(serve(folder, store, self._address, self._socket, training=True))
                running.callback(self._studio.stop)  # before the store closes
                teacher = People(plan, store, folder, self._studio)
            elif config.learns_reward:
                teacher = Simulated(plan, store, self._judge)
            try:
                self._run(folder, plan, teacher, display, callback)
            except KeyboardInterrupt:
                display.say(f"Stopped, with every answer saved. Go on with: {resume_command(folder, config)}")
                raise
        path = shlex.quote(str(folder.path))
        display.say(f"Finished. Try: rather eval {path}, rather watch {path} or rather export {path}")
        if config.asks_people:
            display.say(
                f"To teach it more: {resume_command(folder, config)} --labels {store.label_count() + 20}"
            )

    def _run(
        self, folder: RunFolder, plan: Plan, teacher: Teacher, display: Display, callback: Callback | None
    ) -> None:
        # PyTorch comes in here, while the browser is already opening.
        from rather.control.journal import Journal
        from rather.control.loop import Loop
        from rather.control.nets import one_thread

        loop = Loop(
            plan, self._environment, teacher, load_reward(folder.path) if plan.config.reward_from else None
        )
        self.callback(loop.rollout.close)
        with one_thread(), deferred_interrupt() as interrupted, display:
            journal = Journal(folder, loop)
            for fit in loop.turns():
                progress = journal.note(fit)
                display.update(progress)
                if callback is not None:
                    callback(progress, loop.learner.policy)
                if interrupted.is_set():
                    journal.close(finished=False)
                    raise KeyboardInterrupt
            teacher.show(loop.learner.policy, loop.rollout.steps, final=True)
            display.update(journal.close(finished=True))


def resume_command(folder: RunFolder, config: Config) -> str:
    """It names again whatever came from code."""
    words = ["rather", "resume", str(folder.path)]
    for flag, name in (("--env", config.env), ("--teacher", config.teacher)):
        words += [flag, name.replace("python:", "MODULE:")] if ":" in name else []
    return shlex.join(words)
