"""Answers from the environment's reward, or from a judge function."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from rather.control.config.plan import Plan
from rather.control.data.episodes import Window
from rather.control.data.segments import Clip
from rather.control.envs.spaces import Spaces
from rather.control.policies.policy import Policy
from rather.control.teachers.base import ALL_EXCLUDED, Compose, Teacher
from rather.errors import RatherError
from rather.feedback.answers import KINDS
from rather.feedback.records import Label
from rather.feedback.simulated import SimulatedRater, simulated_raters
from rather.feedback.store import Store
from rather.normalisation import RunningMeanStd
from rather.runs.checkpoints import State

if TYPE_CHECKING:
    from rather.control.questions import Question

Judge: TypeAlias = Callable[[Clip], float]
KEY = "simulated-"  # before the number of the question


class Simulated(Teacher):
    """Answers each question at once, as one of its raters.

    After a crash the store is ahead of the checkpoint. Its later answers stay hidden until the run has come to the
    same questions again, so that a resumed run ends exactly as an unbroken one would.
    """

    def __init__(self, plan: Plan, store: Store, judge: Judge | None) -> None:
        super().__init__(plan, store)
        self._judge, self._spaces = judge, Spaces.from_description(plan.spaces)
        self._raters = plan.config.raters or simulated_raters(plan.config.teacher)
        self._asked = plan.start.queries
        self._seen = [RunningMeanStd(), RunningMeanStd()]  # the scores of clips, and of single steps
        own = (label for label in store.counted_labels() if re.fullmatch(rf"{KEY}\d+", label.key))
        self._ahead = {label.id: number for label in own if (number := int(label.key[len(KEY) :])) > self._asked}

    def ask(self, compose: Compose, policy: Policy | None, step: int, due: int) -> None:
        if not due:
            return
        raters = [rater for rater in self._raters if not self.store.roster.is_excluded(rater.name)]
        if not raters:
            raise RatherError(ALL_EXCLUDED)
        # A question and its number, with one rater or, for the overlapping share, with each of two.
        turns: list[tuple[Question, int, SimulatedRater, np.random.Generator]] = []
        for question in compose(self._asked, due):
            if len(turns) < due:
                self._asked += 1
                rng = np.random.default_rng([self.config.seed, self._asked])
                twice = rng.random() < self.config.overlap and len(turns) + 1 < due
                chosen = rng.permutation(len(raters))[: 1 + twice]
                turns += [(question, self._asked, raters[index], rng) for index in chosen]
        scores = [self._scores(question.kind, question.windows, rater, rng) for question, _, rater, rng in turns]

        answered, queries = set(self._ahead.values()), dict[int, int]()
        with self.store.transaction():
            for (question, number, rater, rng), values in zip(turns, scores, strict=True):
                if number in answered or self.store.has_key(f"{KEY}{number}", rater.name):
                    continue
                if number not in queries:
                    rate = self.config.steps_per_second
                    items = [window.segment.to_item(self._spaces, rate) for window in question.windows]
                    queries[number] = self.store.ask(question.kind, items, step, suspect=question.suspect)
                seen = self._seen[KINDS[question.kind].per_step]
                answer = rater.answer(question.kind, values, float(seen.mean), float(seen.spread), rng)
                self.store.record(f"{KEY}{number}", queries[number], rater.name, answer, revise=True)
        self._reveal()

    def count(self) -> int:
        return len(self.labels()) if self._ahead else super().count()

    def revision(self) -> int:
        return super().revision() - len(self._ahead)

    def labels(self) -> list[Label]:
        return [label for label in super().labels() if label.id not in self._ahead]

    def state_dict(self) -> State:
        return {"asked": self._asked, "seen": [each.state_dict() for each in self._seen]}

    def load_state_dict(self, state: State) -> None:
        self._asked = max(self._asked, state["asked"])
        for moments, saved in zip(self._seen, state["seen"], strict=True):
            moments.load_state_dict(saved)
        self._reveal()

    def _reveal(self) -> None:
        self._ahead = {id: number for id, number in self._ahead.items() if number > self._asked}

    def _scores(self, kind: str, windows: list[Window], rater: SimulatedRater, rng: np.random.Generator) -> np.ndarray:
        """The true score of each clip, or of each step of the only clip."""
        segment, per_step = windows[0].segment, KINDS[kind].per_step
        if self._judge is not None:
            steps = map(windows[0].single_step, range(segment.steps))
            scores = [self._judged(self._judge, each) for each in (steps if per_step else windows)]
        elif per_step:
            scores = windows[0].true_rewards()[: segment.steps].tolist()
        else:
            # A clip that a time limit cut short is scaled up, or its length would decide the answer.
            rewards = [window.true_rewards() for window in windows]
            scores = [rater.impression(each, rng) * (self.config.clip_steps / len(each)) for each in rewards]
        self._seen[per_step].update(np.array(scores))
        return np.array(scores)

    def _judged(self, judge: Judge, window: Window) -> float:
        score = judge(window.to_clip(self._spaces))
        number = np.asarray(score)
        if number.size != 1 or number.dtype.kind not in "biuf" or not np.isfinite(number):
            raise RatherError(f"The judge returned {score!r:.80}. It must return one finite number for a clip.")
        return float(number.item())
