"""The reward's side of the method, for any learner: what to ask, when to fit, and how far to let it train."""

from functools import partial

import numpy as np

from rather.control.clips import Shelf
from rather.control.experience import Experience
from rather.control.exploitation import Watchdog
from rather.control.fitting import Fit, Fitter
from rather.control.history import PlayHistory
from rather.control.pixels.eyes import Eyes
from rather.control.plan import Plan
from rather.control.plateau import has_levelled_off
from rather.control.policy import Policy
from rather.control.questions import Questioner
from rather.control.reward import SHARPNESS, RewardModel
from rather.control.spaces import Spaces
from rather.control.teachers.base import Teacher
from rather.runs.checkpoints import State, Stateful

IDLE_SECONDS = 0.1  # between looks at the store, while training waits for answers
SURVEYS = 50  # of the agent's recent clips, over a run
SURVEY_CLIPS = 32
REFITS = 8  # that a model makes at most to catch up, once it has had to forget


class Tutor:
    def __init__(
        self,
        plan: Plan,
        teacher: Teacher,
        rng: np.random.Generator,
        fixed: RewardModel | None = None,
        eyes: Eyes | None = None,
    ) -> None:
        """`eyes` are the policy's, which the reward model shares under the joint loss."""
        self.config, self.schedule, self.teacher, self._rng = plan.config, plan.schedule, teacher, rng
        spaces, settings = Spaces.from_description(plan.spaces), plan.config.reward
        self._new_model = partial(self._make_model, spaces, eyes if settings.joint else None)
        self.model = fixed or self._new_model()
        self.experience, self.watchdog = Experience(spaces, plan.config), Watchdog()
        self._questioner = Questioner(plan.config, self.experience, self.model, self.watchdog, rng)
        self.fitter, self.segments = Fitter(self.model, settings, rng), Shelf(teacher.store, spaces)
        self.labels, self.revision = 0, 0  # as they stood at the last fit
        self.surveyed = 0  # at which step
        self.levelled_off = False
        self.history = PlayHistory()
        self.has_skill = False  # the agent has learned from a reward, here or before
        self._learned: set[int] = set()  # the ids of all answers that the model has been trained on
        self._checked = 0  # the revision at which those were last seen to stand

    @property
    def stalled(self) -> bool:
        """Whether there is no reward to train on, and the agent has something to lose by training on none."""
        config = self.config
        skilled = self.has_skill or bool(config.policy_from)
        return config.learns_reward and skilled and not (self.model.informed or config.env_weight)

    @property
    def out_of_steps(self) -> bool:
        """Whether training has gone as far as the answers allow."""
        if self.stalled:
            return True
        if self.teacher.store.done:
            return self.experience.steps >= self.schedule.steps or not self.model.informed
        return self.experience.steps >= self.schedule.steps_allowed(self.labels)

    @property
    def finished(self) -> bool:
        answered = self.teacher.store.done or self.labels >= self.schedule.labels
        return answered and self.out_of_steps and self.teacher.revision() == self.revision

    def ask(self, policy: Policy | None) -> None:
        steps, count = self.experience.steps, self.teacher.count()
        needed = self.stalled or steps >= self.schedule.steps_allowed(count)
        due = self.schedule.next_round(count) - count if needed else 0
        self.teacher.ask(self._questioner.compose, policy, steps, max(due, 0))

    def has_news(self) -> bool:
        """Whether there are enough new answers for a fit, or training is waiting for the few that there are."""
        if self.teacher.revision() == self.revision:
            return False
        if self._holds_retracted():
            return True
        if self.teacher.count() < self.schedule.first_labels and not self.teacher.store.done:
            return self.labels >= self.schedule.first_labels  # an undo took it back below
        return self.out_of_steps or self.teacher.revision() - self.revision >= self.schedule.round_size

    def fit(self) -> Fit | None:
        with self.teacher.store.transaction():
            self.revision, self.labels = self.teacher.revision(), self.teacher.count()
            labels = self.teacher.labels()
        standing, updates = {label.id for label in labels if label.answer.kind != "skip"}, 0
        if not self._learned <= standing:  # training on would leave in the weights what was taken back
            updates = min(self.fitter.optimiser.count, REFITS * self.config.reward.updates)
            self.fitter.forget(self._new_model())
        fit = self.fitter.fit(labels, self.segments)
        while fit and self.fitter.optimiser.count < updates:
            fit = self.fitter.fit(labels, self.segments)
        self._learned, self.has_skill = standing if fit else set(), self.has_skill or fit is not None
        self.history.forget_scores()
        self.watchdog.review(fit.calls if fit else [])
        self.levelled_off = has_levelled_off(labels[self.schedule.start_labels :], self.experience, self.model)
        return fit

    def survey(self) -> None:
        """Now and then, looks over what the agent has been doing."""
        steps, total = self.experience.steps, self.schedule.steps
        if SURVEYS * steps // total > SURVEYS * self.surveyed // total:
            self.surveyed = steps
            if self.model.informed:
                recent = self.experience.recent_windows(SURVEY_CLIPS, self._rng)
                segments = [window.segment for window in recent]
                self.watchdog.survey(self.model, segments)
                self.history.add(steps, segments, bool(self.model.eyes))

    def state(self) -> State:
        parts = {name: part.state() for name, part in self._parts().items()}
        return parts | {
            "counters": [self.labels, self.revision, self.surveyed],
            "levelled_off": self.levelled_off,
            "has_skill": self.has_skill,
            "learned": np.array(sorted(self._learned), np.int64),
            "samples": self.history.samples,
        }

    def restore(self, state: State) -> None:
        self.labels, self.revision, self.surveyed = state["counters"]
        self.levelled_off = state["levelled_off"]
        self.has_skill, self._learned = state["has_skill"], set(state["learned"].tolist())
        self.history.samples = state["samples"]
        for name, part in self._parts().items():
            part.restore(state[name])
        if self.config.reward.joint and self.model.informed:
            self.fitter.take_up(self.teacher.labels(), self.segments)

    def _holds_retracted(self) -> bool:
        """Whether the model was trained on an answer that has since been changed, undone or excluded."""
        revision = self.teacher.revision()
        if revision != self._checked and not self._learned <= self.teacher.store.counted_ids():
            return True
        self._checked = revision
        return False

    def _make_model(self, spaces: Spaces, eyes: Eyes | None) -> RewardModel:
        config, settings = self.config, self.config.reward
        if spaces.observation.images and eyes is None and config.learns_reward:
            views = 1 + config.reward_eyes.before
            eyes = Eyes(spaces.observation, config.reward_eyes, self._rng, settings.members, views, config.device)
        return RewardModel(
            spaces,
            settings.members,
            settings.hidden,
            self._rng,
            config.device,
            sharpness=config.clip_steps if settings.summed else SHARPNESS,
            action_scale=settings.action_scale,
            effort_scale=settings.effort_scale,
            eyes=eyes,
            standing_scale=settings.standing * config.clip_steps,
            impact=settings.impact,
        )

    def _parts(self) -> dict[str, Stateful]:
        return {
            "model": self.model,
            "optimiser": self.fitter.optimiser,
            "experience": self.experience,
            "teacher": self.teacher,
            "watchdog": self.watchdog,
        }
