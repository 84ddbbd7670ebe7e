"""The method: ask about recent clips, fit the reward model to the answers, and practise on it."""

import time
from collections.abc import Iterator

import numpy as np

from rather.control.clips import Segment
from rather.control.environments import Environment
from rather.control.exploitation import Watchdog
from rather.control.fitting import Fit, Fitter
from rather.control.learners import LEARNERS
from rather.control.plan import Plan
from rather.control.questions import Questioner
from rather.control.reward import RewardModel
from rather.control.rollout import Rollout
from rather.control.teachers.base import Teacher
from rather.runs.checkpoints import State, Stateful

IDLE_SECONDS = 0.1
SURVEYS = 50  # of the agent's recent clips, over a run
SURVEY_CLIPS = 32


class Loop:
    def __init__(
        self, plan: Plan, environment: Environment, teacher: Teacher, reward: RewardModel | None
    ) -> None:
        self.plan, self.schedule, self.teacher = plan, plan.schedule, teacher
        config, self.spaces = plan.config, environment.spaces
        self._rng = np.random.default_rng(config.seed)
        self.learner = LEARNERS[config.learner](self.spaces, config, self._rng)
        self.model = reward or RewardModel(
            self.spaces, config.reward.members, config.reward.hidden, self._rng
        )
        self.rollout = Rollout(environment, config, self._rng)
        self.watchdog = Watchdog()
        self.questioner = Questioner(config, self.rollout, self.model, self.watchdog, self._rng)
        self._fitter = Fitter(self.model, config.reward, self._rng)
        self.segments: dict[str, Segment] = {}  # of every answered query
        self.labels, self.revision = 0, 0  # as they stood at the last fit

    def turns(self) -> Iterator[Fit | None]:
        """Runs to the end, and yields wherever the state can be saved."""
        if not self.rollout.steps:
            self._experience(self.plan.warm_up_ticks)
        while not self.finished:
            due = self.schedule.next_round(self.labels) - self.labels if self.out_of_steps else 0
            self.teacher.ask(self.questioner.compose, self.learner.policy, self.rollout.steps, max(due, 0))
            if self._has_news():
                yield self._fit()
                continue
            if self.out_of_steps:
                time.sleep(IDLE_SECONDS)
            else:
                self._practise()
            self.teacher.show(self.learner.policy, self.rollout.steps)
            yield None

    @property
    def out_of_steps(self) -> bool:
        """Whether training has gone as far as the answers allow."""
        if self.teacher.store.done:
            return self.rollout.steps >= self.schedule.steps or not self.model.informed
        return self.rollout.steps >= self.schedule.steps_allowed(self.labels)

    @property
    def finished(self) -> bool:
        answered = self.teacher.store.done or self.labels >= self.schedule.labels
        return answered and self.out_of_steps and self.teacher.revision() == self.revision

    @property
    def surveys(self) -> int:
        return SURVEYS * self.rollout.steps // self.schedule.steps

    def _has_news(self) -> bool:
        if self.teacher.revision() == self.revision:
            return False
        if self.teacher.count() < self.schedule.first_labels and not self.teacher.store.done:
            return self.labels >= self.schedule.first_labels  # an undo took it back below
        return self.out_of_steps or self.teacher.revision() - self.revision >= self.schedule.round_size

    def _fit(self) -> Fit | None:
        with self.teacher.store.transaction():
            self.revision, self.labels, labels = (
                self.teacher.revision(),
                self.teacher.count(),
                self.teacher.labels(),
            )
        for id in {id for label in labels for id in label.query.items} - self.segments.keys():
            self.segments[id] = Segment.from_item(self.teacher.store.item(id), self.spaces)
        fit = self._fitter.fit(labels, self.segments)
        self.learner.relabel(self.model.rewards)
        self.watchdog.review(fit.calls if fit else [])
        return fit

    def _practise(self) -> None:
        left, surveys = self.schedule.steps - self.rollout.steps, self.surveys
        self._experience(min(self.learner.horizon, -(-left // self.plan.config.envs)))
        self.learner.update(self.model.ending, left / (self.schedule.steps - self.schedule.start_steps))
        if self.surveys > surveys and self.model.informed:
            recent = self.rollout.recent_windows(SURVEY_CLIPS, self._rng)
            self.watchdog.survey(self.model, [window.segment for window in recent])

    def _experience(self, ticks: int) -> None:
        steps, rewards = self.rollout.collect(self.learner.policy, ticks)
        if not self.plan.config.true_reward:
            rewards = self.model.rewards(steps.observations, steps.actions, steps.next_observations)
        self.learner.observe(steps, rewards)

    def state(self) -> State:
        parts = {name: part.state() for name, part in self._parts().items()}
        return {
            "rng": self._rng.bit_generator.state,
            "labels": self.labels,
            "revision": self.revision,
            **parts,
        }

    def restore(self, state: State) -> None:
        self._rng.bit_generator.state = state["rng"]
        self.labels, self.revision = state["labels"], state["revision"]
        for name, part in self._parts().items():
            part.restore(state[name])

    def _parts(self) -> dict[str, Stateful]:
        return {
            "learner": self.learner,
            "model": self.model,
            "fitter": self._fitter.optimiser,
            "rollout": self.rollout,
            "teacher": self.teacher,
            "watchdog": self.watchdog,
        }
