"""Learns a reward from steps that an outside learner takes."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from rather.api.display import Display
from rather.api.keywords import gather_settings
from rather.api.naming import check_parts, new_parts
from rather.api.session import Callback, Session
from rather.control.config.config import Config
from rather.control.config.plan import WRAPPER, Plan
from rather.control.config.unused import warn_unused
from rather.control.data.buffer import TRAINING_SEEDS
from rather.control.envs.environments import Environment
from rather.control.envs.vector.base import StepResults
from rather.control.training.judges import Judge
from rather.errors import RatherError
from rather.feedback.store import Store
from rather.runs.folder import PathLike, Progress, RunFolder
from rather.settings import merged
from rather.web.address import Address

DEFAULT_LABELS, DEFAULT_STEPS = 30, 20_000  # an outside learner decides when to stop, so there is a budget
WARM_UP = 1000  # short, because the learner gets no reward until it is over
CONSULT_EVERY = 64  # steps
NOT_FOR_WRAPPERS = {"train_kwargs", "fall_penalty", "policy_from", "screen", "joint"}


class Collector(ExitStack):
    """What both forms of the preference wrapper do with each step."""

    def __init__(
        self,
        environment: Environment,
        copies: int,
        *,
        teacher: str | Judge | None = None,
        out: PathLike | None = None,
        config: PathLike | None = None,
        port: int | None = None,
        host: str | None = None,
        public_url: str | None = None,
        no_browser: bool = False,
        quiet: bool = True,
        callback: Callback | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        given = {"teacher": teacher} | {name: settings.pop(name, None) for name in ("reward_net", "selector")}
        values = gather_settings(config, env=environment.name, envs=copies, **given, **settings)
        stated = values
        horizon: dict[str, Any] = {} if "steps" in values else {"steps": DEFAULT_STEPS, "schedule": {"span": 1}}
        values = merged(merged({"labels": DEFAULT_LABELS, "schedule": {"warm_up": WARM_UP}}, horizon), values)
        self.config = Config.from_values(values, as_it_is=True).adapted_to(environment)
        if not self.config.learns_reward or self.config.labels_from:
            raise RatherError("A PreferenceWrapper learns its own reward. For a saved one, use LearnedRewardWrapper.")
        used = self.config.model_dump(exclude_defaults=True)
        if refused := NOT_FOR_WRAPPERS & {*used, *used.get("reward", {})}:
            raise RatherError(f"{min(refused)} is not for a wrapper. Leave it unset.")
        if ":" in self.config.learner:
            raise RatherError("A wrapper takes no learner: train any learner on the wrapped environment.")
        environment = replace(environment, action_masks=self.config.action_masks)
        plan = Plan(kind=WRAPPER, config=self.config, spaces=environment.spaces.describe())
        own, address = new_parts(self.config, **given), Address(host, port, public_url, not no_browser)

        check_parts(plan, own)
        warn_unused(stated, self.config, environment, outside_learner=True)
        with ExitStack() as opening:
            if out is None and not self.config.asks_people:  # people's answers are always kept
                out = opening.enter_context(tempfile.TemporaryDirectory())
            session = opening.enter_context(Session(address))
            session.prepare(self.config, environment, own, plays=False)
            self.environment = session.environment
            self.folder = RunFolder(out) if out else RunFolder.numbered(environment.name)
            self.folder.check_unused()
            session.hold(self.folder)
            with self.folder.starting(), Store(self.folder.store, create=True):
                plan.write(self.folder)
            store = session.enter_context(Store(self.folder.store))
            self.training, self._display = session.start(self.folder, plan, store), Display(quiet, live=False)
            opening.callback(self._save)
            self.push(opening.pop_all())
        self._seeds = np.random.default_rng(self.config.seed)
        self._callback = callback
        self._consult_at, self._finished = plan.schedule.start_steps, False

    def seed(self, given: int | None) -> int | None:
        """The seed for an episode. To be filmed it must have one, which follows from the last that was given."""
        if given is not None:
            self._seeds = np.random.default_rng(given)
        elif self.config.asks_people:
            return int(self._seeds.integers(*TRAINING_SEEDS))
        return given

    def begin(self, copy: int, seed: int | None, observation: Any) -> None:
        self.training.buffer.begin(copy, seed or 0, observation)

    def step(self, copies: Sequence[int], actions: Sequence[Any], results: Sequence[tuple[Any, ...]]) -> np.ndarray:
        """Records a step of these copies, and returns its learned rewards."""
        buffer, model = self.training.buffer, self.training.reward.model
        before = buffer.latest(copies)
        vectors = model.spaces.action.within_bounds(model.spaces.action.encode_each(actions))
        after, own, terminated, _ = buffer.record(copies, vectors, StepResults.of(results))
        if buffer.steps >= self._consult_at:
            self._consult()
        learned = model.rewards(before, vectors, after, terminated) - model.ending
        return np.asarray(self.config.learned_weight * learned + self.config.env_weight * own)

    def _consult(self) -> None:
        """Asks and fits, and holds the learner for as long as it is ahead of the answers."""
        pacer, self._consult_at = self.training.loop.pacer, self.training.buffer.steps + CONSULT_EVERY
        if self._finished and pacer.finished:  # an answer may yet be changed
            return
        self._report(self.training.turn())
        while pacer.out_of_steps and not pacer.finished:
            self._report(self.training.turn())
        self._finished = pacer.finished
        if self._finished:
            self._report(self._save())

    def _report(self, progress: Progress) -> None:
        self._display.update(progress)
        if self._callback is not None:
            self._callback(progress, None)

    def _save(self) -> Progress:
        return self.training.close(self.training.loop.pacer.finished)
