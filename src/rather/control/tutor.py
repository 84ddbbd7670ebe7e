"""The reward's side of the method, for any learner: what to ask, when to fit, and how far to let it train."""

from functools import partial

import numpy as np

from rather.control.config.plan import Plan
from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.segments import SegmentCache
from rather.control.diagnostics.history import PlayHistory
from rather.control.diagnostics.plateau import has_levelled_off
from rather.control.diagnostics.reward_hacking import RewardHackingDetector
from rather.control.envs.spaces import Spaces
from rather.control.nets.cnn import CnnEncoder
from rather.control.policies.policy import Policy
from rather.control.questions import Questioner
from rather.control.rewards.ensemble import SHARPNESS, RewardEnsemble
from rather.control.rewards.trainer import Fit, RewardTrainer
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
        fixed: RewardEnsemble | None = None,
        encoder: CnnEncoder | None = None,
    ) -> None:
        """`eyes` are the policy's, which the reward model shares under the joint loss."""
        self.config, self.schedule, self.teacher, self._rng = plan.config, plan.schedule, teacher, rng
        spaces, settings = Spaces.from_description(plan.spaces), plan.config.reward
        self._new_model = partial(self._make_model, spaces, encoder if settings.joint else None)
        self.model = fixed or self._new_model()
        self.buffer, self.detector = EpisodeBuffer(spaces, plan.config.buffer_settings), RewardHackingDetector()
        self._questioner = Questioner(plan.config, self.buffer, self.model, self.detector, rng)
        self.fitter, self.segments = RewardTrainer(self.model, settings, rng), SegmentCache(teacher.store, spaces)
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
            return self.buffer.steps >= self.schedule.steps or not self.model.informed
        return self.buffer.steps >= self.schedule.steps_allowed(self.labels)

    @property
    def finished(self) -> bool:
        answered = self.teacher.store.done or self.labels >= self.schedule.labels
        return answered and self.out_of_steps and self.teacher.revision() == self.revision

    def ask(self, policy: Policy | None) -> None:
        steps, count = self.buffer.steps, self.teacher.count()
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
        self.detector.review(fit.predictions if fit else [])
        self.levelled_off = has_levelled_off(labels[self.schedule.start_labels :], self.buffer, self.model)
        return fit

    def survey(self) -> None:
        """Now and then, looks over what the agent has been doing."""
        steps, total = self.buffer.steps, self.schedule.steps
        if SURVEYS * steps // total > SURVEYS * self.surveyed // total:
            self.surveyed = steps
            if self.model.informed:
                recent = self.buffer.recent_windows(SURVEY_CLIPS, self._rng)
                segments = [window.segment for window in recent]
                self.detector.survey(self.model, segments)
                self.history.add(steps, segments, bool(self.model.encoder))

    def state_dict(self) -> State:
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return parts | {
            "counters": [self.labels, self.revision, self.surveyed],
            "levelled_off": self.levelled_off,
            "has_skill": self.has_skill,
            "learned": np.array(sorted(self._learned), np.int64),
            "samples": self.history.samples,
        }

    def load_state_dict(self, state: State) -> None:
        self.labels, self.revision, self.surveyed = state["counters"]
        self.levelled_off = state["levelled_off"]
        self.has_skill, self._learned = state["has_skill"], set(state["learned"].tolist())
        self.history.samples = state["samples"]
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        if self.config.reward.joint and self.model.informed:
            self.fitter.take_up(self.teacher.labels(), self.segments)

    def _holds_retracted(self) -> bool:
        """Whether the model was trained on an answer that has since been changed, undone or excluded."""
        revision = self.teacher.revision()
        if revision != self._checked and not self._learned <= self.teacher.store.counted_ids():
            return True
        self._checked = revision
        return False

    def _make_model(self, spaces: Spaces, encoder: CnnEncoder | None) -> RewardEnsemble:
        config, settings = self.config, self.config.reward
        if spaces.observation.images and encoder is None and config.learns_reward:
            views = 1 + config.reward_eyes.before
            encoder = CnnEncoder(
                spaces.observation, config.reward_eyes, self._rng, settings.members, views, config.device
            )
        return RewardEnsemble(
            spaces,
            settings.members,
            settings.hidden,
            self._rng,
            config.device,
            sharpness=config.clip_steps if settings.summed else SHARPNESS,
            action_scale=settings.action_scale,
            effort_scale=settings.effort_scale,
            encoder=encoder,
            standing_scale=settings.standing * config.clip_steps,
            impact=settings.impact,
        )

    def _parts(self) -> dict[str, Stateful]:
        return {
            "model": self.model,
            "optimiser": self.fitter.optimiser,
            "experience": self.buffer,
            "teacher": self.teacher,
            "watchdog": self.detector,
        }
