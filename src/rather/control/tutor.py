"""The reward's side of the method, for any learner: what to ask, when to fit, and how far to let it train."""

import numpy as np

from rather.control.clips import Shelf
from rather.control.experience import Experience
from rather.control.exploitation import Watchdog
from rather.control.fitting import Fit, Fitter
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
        self.model = fixed or self._new_model(spaces, eyes if settings.joint else None)
        self.experience, self.watchdog = Experience(spaces, plan.config), Watchdog()
        self._questioner = Questioner(plan.config, self.experience, self.model, self.watchdog, rng)
        self.fitter, self.segments = Fitter(self.model, settings, rng), Shelf(teacher.store, spaces)
        self.labels, self.revision = 0, 0  # as they stood at the last fit
        self.surveyed = 0  # at which step
        self.levelled_off = False

    @property
    def out_of_steps(self) -> bool:
        """Whether training has gone as far as the answers allow."""
        if self.teacher.store.done:
            return self.experience.steps >= self.schedule.steps or not self.model.informed
        return self.experience.steps >= self.schedule.steps_allowed(self.labels)

    @property
    def finished(self) -> bool:
        answered = self.teacher.store.done or self.labels >= self.schedule.labels
        return answered and self.out_of_steps and self.teacher.revision() == self.revision

    def ask(self, policy: Policy | None) -> None:
        steps, count = self.experience.steps, self.teacher.count()
        due = self.schedule.next_round(count) - count if steps >= self.schedule.steps_allowed(count) else 0
        self.teacher.ask(self._questioner.compose, policy, steps, max(due, 0))

    def has_news(self) -> bool:
        """Whether there are enough new answers for a fit, or training is waiting for the few that there are."""
        if self.teacher.revision() == self.revision:
            return False
        if self.teacher.count() < self.schedule.first_labels and not self.teacher.store.done:
            return self.labels >= self.schedule.first_labels  # an undo took it back below
        return self.out_of_steps or self.teacher.revision() - self.revision >= self.schedule.round_size

    def fit(self) -> Fit | None:
        with self.teacher.store.transaction():
            self.revision, self.labels = self.teacher.revision(), self.teacher.count()
            labels = self.teacher.labels()
        fit = self.fitter.fit(labels, self.segments)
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
                self.watchdog.survey(self.model, [window.segment for window in recent])

    def state(self) -> State:
        parts = {name: part.state() for name, part in self._parts().items()}
        return {"counters": [self.labels, self.revision, self.surveyed], "levelled_off": self.levelled_off, **parts}

    def restore(self, state: State) -> None:
        self.labels, self.revision, self.surveyed = state["counters"]
        self.levelled_off = state.get("levelled_off", False)
        for name, part in self._parts().items():
            part.restore(state[name])
        if self.config.reward.joint and self.model.informed:
            self.fitter.take_up(self.teacher.labels(), self.segments)

    def _new_model(self, spaces: Spaces, eyes: Eyes | None) -> RewardModel:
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
