import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rather.feedback.answers import KINDS, Choice, Graded, Marks, Ranking, Rating, Skip
from rather.feedback.answers.base import cross_entropy, with_rater_error

FOR_PEOPLE = [kind for kind in KINDS.values() if kind.by_people]
numbers = st.floats(-20, 20)


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def log_probabilities(kind, scores):
    return kind.log_probabilities(torch.tensor(scores, dtype=torch.float64))


def log_likelihood(answer, scores):
    return float(log_probabilities(type(answer), scores).numpy() @ answer.targets(len(scores))[0].outcomes)


@st.composite
def scored_answers(draw, kinds):
    kind = draw(st.sampled_from(kinds))
    k = kind.fixed_k or draw(st.integers(2, 6))
    seen = np.array(draw(st.lists(st.integers(-2, 2), min_size=k, max_size=k))) * 0.7
    return kind.from_scores(seen, 0), draw(st.lists(numbers, min_size=k, max_size=k))


@pytest.mark.parametrize(
    ("answer", "worths", "probability"),
    [
        (Choice(best=0), [3, 1], 3 / 4),
        (Choice(best=2), [1, 2, 5], 5 / 8),
        (Choice(best=None), [3, 1], math.sqrt(3 / 4 * 1 / 4)),
        (Ranking(ranks=[2, 1, 0]), [1, 2, 5], 5 / 8 * 2 / 3),
        (Ranking(ranks=[0, 2, 1]), [1, 2, 5], 1 / 8 * 5 / 7),
        (Ranking(ranks=[1, 1, 0]), [1, 2, 5], 5 / 8 * math.sqrt(2 / 3 * 1 / 3)),
        (Graded(grade=2), [math.e**3, 1], sigmoid(3 - 4)),
        (Graded(grade=-1), [math.e**3, 1], sigmoid(3 + 4) - sigmoid(3)),
        (Rating(rating=3), [1], sigmoid(1.5) - sigmoid(-1.5)),
        (Rating(rating=5), [math.e**4.5], 0.5),
        (Marks(marks=[1]), [math.e**2], 0.5),
        (Marks(marks=[-1]), [1], sigmoid(-2)),
    ],
)
def test_worked_values(answer, worths, probability):
    assert math.exp(log_likelihood(answer, np.log(worths))) == pytest.approx(probability)


@given(scored_answers(FOR_PEOPLE))
def test_outcomes_sum_to_one(case):
    answer, scores = case
    assert log_probabilities(type(answer), scores).exp().sum() == pytest.approx(1)
    assert answer.targets(len(scores))[0].outcomes.sum() == pytest.approx(1, abs=1e-5)


@given(scored_answers([Choice, Ranking, Graded]), numbers, st.randoms())
def test_comparisons_ignore_order_and_shift(case, shift, random):
    answer, scores = case
    order = random.sample(range(len(scores)), len(scores))
    moved = np.array(scores)[np.argsort(order)] + shift
    assert log_likelihood(answer.reordered(order), moved) == pytest.approx(log_likelihood(answer, scores), abs=1e-6)


@given(numbers, numbers)
def test_two_items_are_bradley_terry(first, second):
    expected = pytest.approx(sigmoid(first - second))
    assert math.exp(log_likelihood(Choice(best=0), [first, second])) == expected
    assert math.exp(log_likelihood(Ranking(ranks=[0, 1]), [first, second])) == expected
    assert log_probabilities(Graded, [first, second])[2:].exp().sum() == expected


def test_assumed_error_caps_the_probability():
    certain = Choice.log_probabilities(torch.tensor([1e4, 0]))
    assert with_rater_error(certain, torch.tensor(0.1)).exp().tolist() == pytest.approx([0.95, 0.05])


@pytest.mark.parametrize("kind", FOR_PEOPLE)
def test_huge_scores_give_a_finite_loss_and_gradient(kind):
    scores = torch.tensor([1e4, 0, -1e4][: kind.fixed_k], requires_grad=True)
    outcomes = kind.log_probabilities(scores)
    loss = cross_entropy(outcomes, torch.ones_like(outcomes), torch.tensor(0.1))
    loss.backward()
    assert loss.isfinite() and scores.grad.isfinite().all()


def test_cant_tell_is_not_a_tie():
    assert Skip().targets(2) == []


def test_one_marked_step_weighs_as_much_as_all_the_unmarked():
    assert [target.weight for target in Marks(marks=[0, 0, 1]).targets(1)] == [0.25, 0.25, 0.5]


@given(scored_answers(list(KINDS.values())))
def test_text_form_reads_back(case):
    answer, _ = case
    assert type(answer).from_text(str(answer).upper()) == answer
