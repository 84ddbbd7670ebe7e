"""Answers from the environment's reward, or from a judge function."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from rather.control.clips import Clip, Segment
from rather.control.episodes import Window
from rather.control.moments import Moments
from rather.control.plan import Plan
from rather.control.policy import Policy
from rather.control.spaces import Spaces
from rather.control.teachers.base import Compose, Teacher
from rather.errors import RatherError
from rather.feedback.answers import KINDS
from rather.feedback.records import Label
from rather.feedback.store import Store
from rather.feedback.teachers import SimulatedRater, simulated_raters
from rather.runs.checkpoints import State

if TYPE_CHECKING:
    from rather.control.questions import Question

Judge: TypeAlias = Callable[[Clip], float]


class Simulated(Teacher):
    """After a crash the store is ahead of the checkpoint. Its later answers stay hidden until the run has
    come to the same questions again, so that a resumed run ends exactly as an unbroken one would."""

    def __init__(self, plan: Plan, store: Store, judge: Judge | None) -> None:
        super().__init__(plan, store)
        self._judge, self._start = judge, plan.start
        self._spaces = Spaces.from_description(plan.spaces)
        self._raters = plan.config.raters or simulated_raters(plan.config.teacher)
        self._asked, self._count = plan.start.queries, plan.start.labels
        self._seen = [Moments(), Moments()]  # the scores of clips, and of single steps

    def ask(self, compose: Compose, policy: Policy | None, step: int, due: int) -> None:
        if not due:
            return
        # A question and its number, with one rater or, for the overlapping share, with each of two.
        turns: list[tuple[Question, int, SimulatedRater, np.random.Generator]] = []
        for question in compose(self._asked, due):
            if len(turns) < due:
                self._asked += 1
                rng = np.random.default_rng([self.config.seed, self._asked])
                twice = rng.random() < self.config.overlap and len(turns) + 1 < due
                chosen = rng.permutation(len(self._raters))[: 1 + twice]
                turns += [(question, self._asked, self._raters[index], rng) for index in chosen]
        scores = [self._scores(question.kind, question.windows, rater, rng) for question, _, rater, rng in turns]

        stored = self.store.query_count()
        with self.store.transaction():
            for (question, number, rater, rng), values in zip(turns, scores, strict=True):
                if number <= stored:
                    continue
                if number > self.store.query_count():
                    rate = self.config.steps_per_second
                    items = [window.segment.to_item(self._spaces, rate) for window in question.windows]
                    self.store.ask(question.kind, items, step, suspect=question.suspect)
                seen = self._seen[KINDS[question.kind].per_step]
                answer = rater.answer(question.kind, values, float(seen.mean), float(seen.spread), rng)
                self.store.record(f"simulated-{number}", number, rater.name, answer, revise=True)
        self._count += len(turns)

    def count(self) -> int:
        return self._count

    def revision(self) -> int:
        return self._start.revision + self._count

    def labels(self) -> list[Label]:
        return [label for label in super().labels() if label.query.id <= self._asked]

    def state(self) -> State:
        return {"asked": self._asked, "count": self._count, "seen": [each.state() for each in self._seen]}

    def restore(self, state: State) -> None:
        self._asked, self._count = max((self._asked, self._count), (state["asked"], state["count"]))
        for moments, saved in zip(self._seen, state["seen"], strict=True):
            moments.restore(saved)

    def _scores(self, kind: str, windows: list[Window], rater: SimulatedRater, rng: np.random.Generator) -> np.ndarray:
        """The true score of each clip, or of each step of the only clip."""
        segment, per_step = windows[0].segment, KINDS[kind].per_step
        if self._judge is not None:
            steps = map(segment.single_step, range(segment.steps))
            scores = [self._judged(self._judge, each) for each in (steps if per_step else (w.segment for w in windows))]
        elif per_step:
            scores = windows[0].true_rewards()[: segment.steps].tolist()
        else:
            # A clip that a time limit cut short is scaled up, or its length would decide the answer.
            rewards = [window.true_rewards() for window in windows]
            scores = [rater.impression(each, rng) * (self.config.clip_steps / len(each)) for each in rewards]
        self._seen[per_step].update(np.array(scores))
        return np.array(scores)

    def _judged(self, judge: Judge, segment: Segment) -> float:
        score = judge(segment.to_clip(self._spaces))
        number = np.asarray(score)
        if number.size != 1 or number.dtype.kind not in "biuf" or not np.isfinite(number):
            raise RatherError(f"The judge returned {score!r:.80}. It must return one finite number for a clip.")
        return float(number.item())
