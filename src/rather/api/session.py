"""One sitting of a run: its trainer, store, camera and page, from start to finish or Ctrl-C."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Event
from typing import Self, TypeAlias

from rather.api.display import Display
from rather.api.hints import command
from rather.api.interrupts import deferred_interrupt
from rather.api.loading import load_policy, load_reward
from rather.control.config import Config
from rather.control.copies import Copies, LocalCopies
from rather.control.environments import Environment
from rather.control.filming.studio import Studio
from rather.control.pixels.pool import ScreenPool
from rather.control.plan import Plan
from rather.control.policy import Policy
from rather.control.pool import PoolCopies, can_pool
from rather.control.remote import RemoteCopies
from rather.control.teachers.base import Teacher
from rather.control.teachers.people import People
from rather.control.teachers.simulated import Judge, Simulated
from rather.feedback.store import Store
from rather.runs.folder import Progress, RunFolder
from rather.web.address import Address

Callback: TypeAlias = Callable[[Progress, Policy], object]


class Session(ExitStack):
    """Entering it claims the port and tries the device and the camera, so that none fails once a folder is made."""

    def __init__(self, config: Config, environment: Environment, judge: Judge | None, address: Address) -> None:
        super().__init__()
        self._config, self._environment, self._judge, self._address = config, environment, judge, address

    def __enter__(self) -> Self:
        if self._config.device != "cpu":
            from rather.devices import check_device

            check_device(self._config.device)
        if self._config.asks_people:
            with ExitStack() as claimed:
                self._socket = claimed.enter_context(self._address.listen())
                self._studio = claimed.enter_context(Studio(self._environment, self._config))
                self.push(claimed.pop_all())
        return self

    def copies(self, ray: str | None) -> Copies:
        return self.enter_context(closing(open_copies(self._environment, self._config, ray)))

    @contextmanager
    def teacher(self, folder: RunFolder, plan: Plan, store: Store) -> Iterator[Teacher]:
        """Whoever answers. For people, the page is served until the block ends."""
        totals = {"total_labels": plan.config.labels, "total_steps": plan.config.steps}
        folder.write_progress(folder.read_progress().model_copy(update=totals))
        if not plan.config.asks_people:
            yield Simulated(plan, store, self._judge) if plan.config.learns_reward else Teacher(plan, store)
            return
        from rather.web.server import serve  # FastAPI takes half a second to import

        with serve(folder, store, self._address, self._socket, training=True):
            try:
                yield People(plan, store, folder, self._studio)
            finally:
                self._studio.stop()  # before the store closes

    def train(
        self, folder: RunFolder, plan: Plan, store: Store, copies: Copies, quiet: bool, callback: Callback | None
    ) -> None:
        display, config = Display(quiet), plan.config

        def report(progress: Progress, policy: Policy) -> None:
            display.update(progress)
            if callback is not None:
                callback(progress, policy)

        display.say(f"Run folder: {folder.path}")
        if plan.warm_up_ticks * config.envs >= config.steps:
            display.say(f"Nothing will be learned: the first {plan.warm_up_ticks * config.envs:,} steps only explore.")
        if config.game and not config.screen.hide:
            display.say("The score is on the screen for everyone to see. To black it out, set screen.hide.")
        try:
            with deferred_interrupt() as interrupted, self.teacher(folder, plan, store) as teacher, display:
                _run(folder, plan, copies, teacher, interrupted, report)
        except KeyboardInterrupt:
            display.say(f"Stopped, with every answer saved. Go on with: {command('resume', folder, config)}")
            raise
        if folder.read_progress().steps < config.steps:
            display.say("No agent was trained, because no answer preferred one thing to another.")
        else:
            display.say(f"Finished. To score it: {command('eval', folder, config)}")
            display.say(f"To see it: {command('watch', folder, config)}")
        if config.asks_people:
            display.say(f"To teach it more: {command('resume', folder, config, labels=store.label_count() + 20)}")


def open_copies(environment: Environment, config: Config, ray: str | None = None) -> Copies:
    """The environments to train in: on a Ray cluster, in EnvPool, or one after another."""
    if not ray and can_pool(environment.name, config):
        return ScreenPool(config) if config.game else PoolCopies(config)
    making = environment, config.envs, config.max_episode_steps
    return RemoteCopies(*making, ray) if ray else LocalCopies(*making)


def _run(folder: RunFolder, plan: Plan, copies: Copies, teacher: Teacher, interrupted: Event, report: Callback) -> None:
    # PyTorch comes in here, while the browser is already opening.
    from rather.control.journal import Journal
    from rather.control.loop import Loop
    from rather.control.nets import computing

    loop = Loop(plan, copies, teacher, load_reward(folder.path) if plan.config.reward_from else None)
    if plan.config.policy_from and not folder.checkpoint.exists():
        loop.learner.adopt(load_policy(folder.path))
    journal, policy = Journal(folder, loop.tutor, loop), loop.learner.policy
    with computing(plan.threads):
        for fit in loop.turns():
            report(journal.note(fit), policy)
            if interrupted.is_set():
                journal.close(finished=False)
                raise KeyboardInterrupt
    teacher.show(policy, loop.tutor.experience.steps, final=True)
    report(journal.close(finished=True), policy)
