from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces
from toys import Constant, Slider, set_up

from rather.control.copies import LocalCopies
from rather.control.exploitation import Watchdog
from rather.control.loop import Loop
from rather.control.nets import computing
from rather.control.teachers.simulated import Simulated
from rather.feedback.calls import Call
from rather.feedback.store import Store


def finish(store, env, judge=None, meddle=lambda loop: None, **settings):
    plan, environment = set_up(env, **{"labels": 10, "steps": 2000, "reward": {"updates": 10}} | settings)
    loop = Loop(plan, LocalCopies(environment, 16, plan.config.max_episode_steps), Simulated(plan, store, judge))
    with computing():
        for _ in loop.turns():
            meddle(loop)
    return loop


@pytest.mark.parametrize("learner", ["sac", "ppo"])
def test_the_true_reward_never_reaches_the_learner(tmp_path, learner):
    actions = []
    for scale in (1, -1000):
        with Store(tmp_path / f"{scale}.db") as store:
            loop = finish(store, partial(Slider, reward_scale=scale), lambda clip: clip.actions.sum(), learner=learner)
        actions.append(loop.learner.policy(np.linspace(-1, 1, 5)[:, None]))
    assert np.array_equal(*actions)


def test_a_corrupted_reward_model_does_not_change_the_oracles_answers(store):
    def corrupt(loop):
        for parameter in loop.tutor.model.parameters:
            parameter.detach().mul_(-1)

    loop = finish(store, Slider, meddle=corrupt)
    for label in store.labels():
        returns = [-np.abs(loop.tutor.segments[id].observations[1:] - 0.5).sum() for id in label.query.items]
        assert label.answer.best == np.argmax(returns)
    assert store.label_count() == 10


def test_only_ties_leave_every_reward_at_zero(store):
    loop = finish(store, partial(Constant, 50))
    assert {str(label.answer) for label in store.labels()} == {"equal"}
    assert loop.tutor.model([0], [0.5], [0]) == 0
    assert np.isfinite(loop.learner.policy([0])).all()


def test_overlap_sends_a_query_to_two_simulated_raters(store):
    finish(store, Slider, teacher="crowd", overlap=1, labels=20, schedule={"first_share": 1})
    assert (store.label_count(), store.query_count()) == (20, 10)


def test_after_a_warning_it_asks_about_the_suspect_clips(store):
    def alarm(loop):
        loop.tutor.watchdog.predicted, loop.tutor.watchdog._diverging = 9, 9

    finish(store, Slider, meddle=alarm)
    assert [label.query.suspect for label in store.labels()] == [False, False, *[True, False] * 4]


@pytest.mark.parametrize(
    ("predicted", "newest", "warned"), [(2, 0.05, True), (0, 0.05, False), (2, 0.45, False), (2, 0.9, False)]
)
def test_contradiction_needs_a_climb_and_confident_misses(predicted, newest, warned):
    watchdog = Watchdog()
    watchdog.predicted = predicted
    watchdog.review([Call(query, "a", 0.9 if query < 30 else newest, 1) for query in range(40)])
    assert (watchdog.warning is not None) == warned


@pytest.mark.parametrize(("doubted", "warned"), [(slice(5), True), (slice(5, 20), False)])
def test_members_may_differ_on_the_worth_of_an_ending_but_not_of_steps(doubted, warned):
    outputs, watchdog = np.full((2, 20), 4.0), Watchdog()
    outputs[0, doubted] += 3
    model = SimpleNamespace(step_outputs=lambda segments: [outputs], normalised=lambda outputs: outputs)
    for _ in range(3):
        watchdog.survey(model, [SimpleNamespace(steps=5, padding=15)])
    assert (watchdog.warning is not None) == warned


class Cluttered(Slider):
    """Forty random numbers, of which the first pays, and effort costs."""

    observation_space = spaces.Box(-np.inf, np.inf, (40,))

    def reset(self, **options):
        super().reset(**options)
        return self.np_random.standard_normal(40, np.float32), {}

    def step(self, action):
        seen = self.np_random.standard_normal(40, np.float32)
        return seen, seen[0] - action.item() ** 2, *super().step(action)[2:]


def test_gates_find_the_few_inputs_that_answers_depend_on(tmp_path):
    rng, correlations = np.random.default_rng(0), []
    (before, after), actions = rng.standard_normal((2, 500, 40), np.float32), rng.uniform(-2, 2, (500, 1))
    for name, control in (("gated", {}), ("plain", {"sparsity": 0})):
        with Store(tmp_path / f"{name}.db") as store:
            settings = {"labels": 201, "clip_steps": 2, "schedule": {"first_share": 1}}
            model = finish(store, Cluttered, reward={"updates": 300} | control, **settings).tutor.model
        correlations.append(np.corrcoef(model(before, actions, after), after[:, 0] - actions[:, 0] ** 2)[0, 1])
    assert correlations[0] > 0.95 and correlations[1] < 0.9
