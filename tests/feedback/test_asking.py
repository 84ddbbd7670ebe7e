import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rather.feedback.schedule import Budget, OpenEnded, ScheduleSettings
from rather.loop.selectors import Committee, disagreement, information


@given(st.integers(0, 50), st.integers(1, 500), st.integers(0, 10**5), st.integers(1000, 10**6))
def test_steps_are_never_used_up_before_the_last_answer(start_labels, more_labels, start_steps, more_steps):
    labels, steps = start_labels + more_labels, start_steps + more_steps
    schedule = Budget(ScheduleSettings(), start_labels, labels, start_steps, steps)
    allowed = [schedule.steps_allowed(count) for count in range(labels + 1)]
    assert allowed == sorted(allowed)
    assert (allowed[start_labels], allowed[-1]) == (start_steps, steps)
    assert allowed[-2] <= start_steps + 0.7 * more_steps + 1


@given(st.integers(0, 300), st.integers(0, 10**6), st.none() | st.integers(1000, 10**6))
def test_with_no_budget_a_closing_stretch_is_always_left(start_labels, start_steps, more_steps):
    steps = more_steps and start_steps + more_steps
    schedule = OpenEnded(ScheduleSettings(), start_labels, start_steps, False, steps, checks=12)
    counts = range(start_labels, start_labels + 500)
    allowed, ends = (np.array(list(map(at, counts))) - start_steps for at in (schedule.steps_allowed, schedule.end))
    assert (np.diff(allowed) >= 0).all() and allowed[0] == 0 < allowed[-1] and (allowed <= 0.7 * ends + 1).all()
    for labels in counts[10::70]:
        closed = schedule.closed_at(labels)
        assert (closed.steps_allowed(labels), closed.labels - closed.final_labels) == (schedule.end(labels), labels)


def test_first_labels_precede_training_and_then_the_rate_falls():
    schedule = Budget(ScheduleSettings(), 0, 100, 0, 10**6)
    assert (schedule.next_round(0), schedule.steps_allowed(19)) == (20, 0)
    gaps = np.diff([schedule.steps_allowed(count) for count in range(19, 100)])
    assert (np.diff(gaps) > 0).all() and 2.9 < gaps[-1] / gaps[0] < 3


@pytest.mark.parametrize(
    ("many", "expected"), [(0, [250, 610, 990, 1002]), (1012, [250, 610, 990, 1002]), (350, [260, 650, 1000, 1006])]
)
def test_rounds_grow_in_a_budget_of_many_labels(many, expected):
    budget = Budget(ScheduleSettings(rounds=80, many=many), 0, 1012, 0, 10**6, checks=12)
    assert [budget.next_round(count) for count in (240, 600, 980, 1000)] == expected


def test_the_disputed_item_is_asked_about():
    scores = np.tile([0.0, 1, 2, 1], (3, 1))
    scores[:, 3] = [-5, 1, 5]
    assert all(3 in Committee(20)(scores, k, np.random.default_rng(0)) for k in (1, 2, 3))


def test_information_passes_over_a_freak_for_a_pair_that_speaks_for_the_others():
    shared, freak = np.random.default_rng(0).normal(size=(2, 64, 1))
    gaps = np.hstack([shared, shared, shared, 9 * freak])
    scores = np.stack([gaps, 0 * gaps], axis=-1)
    assert disagreement(scores).argmax() == 3 == information(scores).argmin()
