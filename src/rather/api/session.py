"""One session of a run: its trainer, store, camera and page, from start to finish or Ctrl-C."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from socket import socket
from threading import Event
from typing import TYPE_CHECKING, Any, TypeAlias

from rather.api.display import Display
from rather.api.extension import extended, has_unlearned_answers
from rather.api.hints import command, compare_command, next_steps, page_options
from rather.api.interrupts import deferred_interrupt
from rather.api.lingering import linger
from rather.api.loading import load_policy, load_reward
from rather.control.config.config import Config
from rather.control.config.plan import Plan
from rather.control.envs.environments import Environment
from rather.control.envs.vector.base import VectorEnv
from rather.control.training.parts import OwnParts
from rather.control.video.camera import Camera
from rather.control.video.opening import open_camera
from rather.feedback.store import Store
from rather.lazy import importing
from rather.runs.folder import Progress, RunFolder
from rather.web.address import Address

if TYPE_CHECKING:
    from rather.control.data.segments import Segment
    from rather.control.policies.foreign import ForeignPolicy
    from rather.control.policies.policy import Policy
    from rather.control.training.assembly import Training
    from rather.web.site import Site

Callback: TypeAlias = Callable[[Progress, Any], object]  # the second is the policy, or None in a wrapper


class Session(ExitStack):
    """What only training needs is held apart from the page, which may be served for long after."""

    def __init__(self, address: Address, ray: str | None = None) -> None:
        super().__init__()
        self._address, self._ray, self._equipment = address, ray, ExitStack()
        self._socket: socket | None = None
        self._site: Site | None = None
        self._camera: Camera | None = None
        self._envs: VectorEnv | None = None
        self._idle = self.enter_context(ExitStack())  # let go of last, once the port is free
        self.push(self._equipment)

    def hold(self, folder: RunFolder) -> None:
        self._idle.close()
        self._equipment.enter_context(folder.training())

    def prepare(self, config: Config, environment: Environment, own: OwnParts, plays: bool = True) -> None:
        """Claims the port and tries the device and the camera, so that none fails once a folder is made."""
        self._environment, self._own = environment, own
        if config.device != "cpu":
            from rather.devices import check_device

            check_device(config.device)
        if config.asks_people:
            self._socket = self._socket or self.enter_context(self._address.listen())
            environment, self._camera = self._equipment.enter_context(open_camera(environment, config.camera_settings))
        self.environment = environment  # to play in, which a camera may be watching
        if plays:
            ray = None if config.asks_people and environment.exclusive else self._ray
            self._envs = self._equipment.enter_context(closing(config.open_vector_env(environment, ray)))

    def imitate(self, plan: Plan, model: "ForeignPolicy | list[Segment]") -> "Policy":
        """A policy of the learner's own form that acts as the model does, or as those episodes did."""
        from rather.control.training.assembly import imitate

        assert self._envs
        return imitate(plan, self._own, self._envs, model)

    def start(self, folder: RunFolder, plan: Plan, store: Store) -> "Training":
        """For people, the page is served from now until the session ends. A refusal leaves the folder as it was."""
        manifest, progress = folder.read_manifest(), folder.read_progress()
        news = {
            "total_labels": plan.config.labels or 0,
            "total_steps": plan.schedule.end(progress.labels),
            "finished": False,
        }
        folder.write_progress(progress.model_copy(update=news))
        plan.write(folder)  # second, or a crash here would leave a longer plan marked as finished
        if self._socket and not self._site:
            from rather.web.server import serve  # FastAPI takes half a second to import

            self._site = self.enter_context(serve(folder, store, self._address, self._socket, training=True))
            self._site.compare_command = partial(compare_command, folder, plan.config)
        if self._camera:
            self.callback(self._camera.stop)  # before the store closes
        self._offer({"To go on": self._again(folder, plan.config)} if self._envs else {})
        with importing():  # PyTorch comes in while the browser is opening
            from rather.control.training.assembly import Training

        try:
            reward = load_reward(folder.path, reward_net=self._own.reward_net) if plan.config.reward_from else None
            policy = load_policy(folder.path) if folder.policy.exists() and not folder.checkpoint.exists() else None
            return Training(plan, folder, store, self._own, self._envs, self._camera, reward, policy)
        except Exception:
            folder.write_manifest(manifest)
            folder.write_progress(progress)
            raise

    def train(
        self,
        folder: RunFolder,
        plan: Plan,
        store: Store,
        display: Display,
        callback: Callback | None,
        keep_serving: bool,
    ) -> None:
        """With `keep_serving` it stays while a page is open, and trains again on any change that is made there."""
        config = plan.config
        display.say(f"Run folder: {folder.path}")
        if plan.warm_up_ticks * config.envs >= config.least_steps:
            display.say(f"Nothing will be learned: the first {plan.warm_up_ticks * config.envs:,} steps only explore.")
        for notice in config.environment_notices():
            display.say(notice)
        with deferred_interrupt() as interrupted:
            self._train(folder, plan, store, display, callback, interrupted)
            while keep_serving and self._awaits_change(folder, config, store, display, interrupted):
                self.hold(folder)
                plan = extended(plan, folder.read_progress(), store) or plan
                self.prepare(plan.config, self._environment, self._own)
                self._train(folder, plan, store, display, callback, interrupted)

    def _train(
        self,
        folder: RunFolder,
        plan: Plan,
        store: Store,
        display: Display,
        callback: Callback | None,
        interrupted: Event,
    ) -> None:
        def report(progress: Progress) -> None:
            display.update(progress)
            if callback is not None:
                callback(progress, training.policy)

        try:
            training = self.start(folder, plan, store)
            with display:
                while not training.loop.pacer.finished:
                    report(training.turn())
                    if interrupted.is_set():
                        training.close(finished=False)
                        raise KeyboardInterrupt
                training.conclude()
                trained = training.loop.pacer.trained
                self._offer(hints := next_steps(folder, plan.config, trained, store.label_count(), self._page()))
                report(progress := training.close(finished=True))
        except KeyboardInterrupt:
            display.say(f"Stopped, with every answer saved. Go on with: {self._again(folder, plan.config)}")
            raise
        display.say(
            "Finished." if trained else "Training stopped short, because no answer that counts prefers anything."
        )
        if progress.kept not in (None, progress.steps):
            display.say(f"The run's policy is its snapshot from step {progress.kept}, and not the last.")
        for sentence in progress.account.sentences if progress.account and trained else []:
            display.say(sentence)
        for purpose, line in hints.items():
            display.say(f"{purpose}: {line}")

    def _awaits_change(
        self, folder: RunFolder, config: Config, store: Store, display: Display, interrupted: Event
    ) -> bool:
        """Lets go of the folder and the environment meanwhile, and gives way to any command that takes them."""
        if not (self._site and self._site.watched):
            return False
        self._idle.enter_context(folder.serving())
        self._equipment.close()

        def changed() -> bool:
            return has_unlearned_answers(config, folder.read_progress(), store) and store.label_count() > 0

        return linger(self._site, display, interrupted, changed)

    def _again(self, folder: RunFolder, config: Config) -> str:
        return command("resume", folder, config, **self._page())

    def _page(self) -> dict[str, int | str]:
        return page_options(self._address, self._socket) if self._socket else {}

    def _offer(self, commands: dict[str, str]) -> None:
        if self._site:
            self._site.commands = commands
