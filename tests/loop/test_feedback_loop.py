"""The loop, on parts that are nothing but numbers."""

import subprocess
import sys
from concurrent.futures import Future
from importlib import import_module

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from rather.errors import RatherError
from rather.feedback.answers import Choice
from rather.feedback.predictions import held_out_predictions, sample_counts
from rather.feedback.records import Item
from rather.feedback.schedule import Budget, OpenEnded, ScheduleSettings
from rather.feedback.simulated import SimulatedRater
from rather.loop.fitting import PreferenceTrainer
from rather.loop.loop import FeedbackLoop, NoLearner
from rather.loop.protocols import Offer
from rather.loop.queries import QueryComposer
from rather.loop.selectors import Committee
from rather.loop.settings import QuerySettings
from rather.loop.teachers import HumanTeacher, SimulatedTeacher
from rather.runs.checkpoints import Composite

CAREFUL = [SimulatedRater(name="careful")]


class Numbers(Composite):
    """Offers whole numbers below 100, for `supply` queries."""

    def __init__(self, supply):
        super().__init__()
        self.supply, self.rng = supply, np.random.default_rng(0)

    def offers(self, first, sizes):
        for _ in range(first, min(first + len(sizes), self.supply)):
            yield Offer(self.rng.permutation(100)[:6].tolist())

    def origin(self, candidate):
        return "odd" if candidate % 2 else "even"

    def item(self, candidate):
        return Item(f"n-{candidate}", b"", {})

    def show(self, candidates, then):
        shown = Future()
        shown.set_result(then(list(map(self.item, candidates))))
        return shown


class Slope(Composite):
    """Each member learns whether larger is better, by adding up the votes of every fit."""

    def __init__(self):
        super().__init__()
        self.forgotten = -1
        self.forget()

    @property
    def informed(self):
        return self.slopes.any()

    def scores(self, candidates):
        return np.outer(np.sign(self.slopes), candidates) / 10

    def load(self, labels):
        self.labels = labels
        return labels

    def predictions(self):
        scores = {f"n-{n}": self.scores([n]) for n in range(100)}
        return held_out_predictions(self.labels, scores, 0.1)

    def fit(self, weights):
        self.weights = {label.rater: weight for label, weight in zip(self.labels, weights, strict=True)}
        for label, weight in zip(self.labels, weights, strict=True):
            first, second = (int(id[2:]) for id in label.query.items)
            vote = np.sign(first - second) * label.verdicts()[0, 1]
            self.slopes += weight * vote * sample_counts(label.query, 3, bootstrap=False)
        return 0.0

    def forget(self):
        self.slopes, self.forgotten = np.zeros(3), self.forgotten + 1


class Climber(NoLearner):
    """Walks the way that the reward points."""

    steps = place = 0

    def __init__(self, model):
        super().__init__()
        self.model = model

    def improve(self, end):
        self.steps, self.place = self.steps + 1, self.place + np.sign(self.model.slopes.sum())


def loop_on(store, raters=CAREFUL, labels=20, steps=50, supply=1000, selector=None, schedule=None):
    model, rng = Slope(), np.random.default_rng(0)
    queries = QueryComposer(Numbers(supply), selector or Committee(5), model, ["choice"], 2, rng)
    teacher = HumanTeacher(store, QuerySettings())
    if raters:
        teacher = SimulatedTeacher(store, raters, lambda question, *_: np.array(question.candidates, float), 0, 0)
    schedule = schedule or Budget(ScheduleSettings(), 0, labels, 0, steps)
    learner = Climber(model) if steps else NoLearner()
    return FeedbackLoop(queries, teacher, PreferenceTrainer(model, teacher), learner, schedule)


def finished(loop):
    while not loop.pacer.finished:
        loop.turn()
    return loop


@pytest.mark.parametrize(("flip", "place"), [(0, 50), (1, -50)])
def test_the_learner_goes_the_way_that_the_answers_point(store, flip, place):
    assert finished(loop_on(store, [SimulatedRater(name="a", flip=flip)])).learner.place == place
    assert store.label_count() == 20


def test_a_fit_has_one_thread_in_numpy_and_in_scipy_and_the_caller_keeps_theirs(store):
    import_module("scipy.linalg")
    pools, loop, during = ThreadpoolController().select(prefix="libscipy_openblas"), loop_on(store), []
    if not pools.info():
        pytest.skip("NumPy and SciPy use the system's BLAS here")
    loop.learner.relabel = lambda: during.extend(pool["num_threads"] for pool in pools.info())
    with pools.limit(limits=2):
        finished(loop)
        assert set(during) == {1} and {pool["num_threads"] for pool in pools.info()} == {2}


def test_every_query_records_where_each_item_came_from(store):
    finished(loop_on(store))
    for query in (label.query for label in store.labels()):
        assert query.origins == tuple("odd" if int(id[2:]) % 2 else "even" for id in query.items)


def test_an_inverted_rater_is_weighed_down_with_no_learner(store):
    raters = [SimulatedRater(name=name, flip=name == "inverted") for name in ("a", "b", "c", "inverted")]
    weights = finished(loop_on(store, raters, labels=80, steps=0)).trainer.model.weights
    assert weights.pop("inverted") < 0.01 < 0.9 < min(weights.values())


def test_it_ends_when_the_source_has_run_out_and_all_is_answered(store):
    loop = loop_on(store, None, steps=0, supply=3)
    for _ in range(3):
        loop.turn()
    assert loop.teacher.exhausted and not loop.pacer.finished
    for query in (1, 2, 3):
        store.record(f"{query}", query, "owner", Choice(best=0))
    assert finished(loop).trainer.labels == 3


def test_with_no_budget_training_keeps_pace_until_a_person_is_done(store):
    loop, reached = loop_on(store, None, schedule=OpenEnded(ScheduleSettings(), 0, 0, True)), []
    loop.learner.improve = lambda end: setattr(loop.learner, "steps", loop.learner.steps + 500)
    for query in range(1, 51):
        loop.turn()
        store.record(f"{query}", query, "owner", Choice(best=query % 3 % 2))
        while loop.pacer.fit_is_due or not loop.pacer.out_of_steps:
            loop.turn()
        reached.append(loop.learner.steps)
    assert reached[4] == 0 < reached[9] < reached[29] < reached[49] < 70_000 and not loop.pacer.finished
    store.done = True
    assert finished(loop).learner.steps == 100_000


def test_the_checks_wait_for_the_trained_agent(store):
    loop = loop_on(store, None, schedule=Budget(ScheduleSettings(), 0, 20, 0, 50, checks=12))
    store.roster.add("owner")
    while not loop.pacer.finished:
        loop.turn()
        for query in store.leases.take("owner", min(2, 20 - store.label_count()), 60):
            store.record(f"{query}", query, "owner", Choice(best=0))
    assert [label.query.step == 50 for label in store.labels()] == [False] * 16 + [True] * 4


def test_only_an_answer_that_was_learned_makes_the_model_forget(store):
    trainer = finished(loop_on(store)).trainer
    store.record("slip", 1, "owner", Choice(best=0))
    store.undo("undo", 1, "owner", "slip")
    trainer.fit()
    assert trainer.model.forgotten == 0
    store.record("withdrawn", 1, "careful", None)
    assert trainer.holds_retracted()
    trainer.fit()
    assert trainer.model.forgotten == 1


@pytest.mark.parametrize("chosen", [[0, 0], [0, 6], [0], [0.0, 1.0], None, [-1, 0]])
def test_a_selector_must_give_different_indices(store, chosen):
    with pytest.raises(RatherError, match="2 different indices below 6"):
        finished(loop_on(store, selector=lambda *_: chosen))


def test_a_selector_that_draws_nothing_asks_something_new_each_time():
    source, pool = Numbers(3), list(range(10))
    source.offers = lambda first, sizes: [Offer(pool)] * len(sizes)
    queries = QueryComposer(source, lambda *_: [0, 1], Slope(), ["choice"], 2, None)
    assert [each.candidates for each in queries.compose(0, 3)] == [[0, 1], [2, 3], [4, 5]]


def test_it_loads_no_environment_and_no_net():
    code = "import sys, rather.loop.recorder; sys.exit(bool({'gymnasium', 'transformers', 'torch'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
