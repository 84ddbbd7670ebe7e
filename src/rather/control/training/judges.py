"""The teacher. A simulated one goes by the environment's reward or a judge function, and nothing else sees either."""

from dataclasses import dataclass

import numpy as np

from rather.control.config.feedback import FeedbackSettings
from rather.control.data.episodes import Window
from rather.control.diagnostics.judging import Judge as Judge
from rather.control.diagnostics.judging import score_clip
from rather.control.envs.spaces import Spaces
from rather.feedback.answers import KINDS
from rather.feedback.simulated import SimulatedRater, simulated_raters
from rather.feedback.store import Store
from rather.loop.queries import Question
from rather.loop.teachers import HumanTeacher, NoTeacher, SimulatedTeacher, Teacher


@dataclass(frozen=True)
class TrueScores:
    """The score of each segment of a question, or of each step of its only one."""

    judge: Judge | None
    spaces: Spaces
    clip_steps: int

    def __call__(self, question: Question[Window], rater: SimulatedRater, rng: np.random.Generator) -> np.ndarray:
        windows, first = question.candidates, question.candidates[0]
        if KINDS[question.kind].per_step:
            if self.judge is None:
                return first.true_rewards()[: first.segment.steps]
            windows = [first.single_step(step) for step in range(first.segment.steps)]
        if self.judge is not None:
            return np.array([score_clip(self.judge, window, self.spaces) for window in windows])
        # A segment that a time limit cut short is scaled up, or its length would decide the answer.
        rewards = [window.true_rewards() for window in windows]
        return np.array([rater.impression(each, rng) * (self.clip_steps / len(each)) for each in rewards])


def make_teacher(
    config: FeedbackSettings, store: Store, judge: Judge | None, spaces: Spaces, asked: int
) -> Teacher[Window]:
    if not config.learns_reward:
        return NoTeacher(store)
    if config.asks_people:
        return HumanTeacher(store, config)
    raters, scores = config.raters or simulated_raters(config.teacher), TrueScores(judge, spaces, config.clip_steps)
    return SimulatedTeacher(store, raters, scores, config.overlap, config.seed, asked)
