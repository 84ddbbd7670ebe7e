from types import SimpleNamespace

import numpy as np
import pytest
from toys import ask

from rather.feedback.agreement import Share, krippendorff_alpha, overall_alpha, rater_statistics
from rather.feedback.answers import KINDS, Choice, Graded, Marks, Ranking, Rating, Skip
from rather.feedback.predictions import Prediction, accuracy, calibration, held_out_predictions, sample_counts
from rather.feedback.records import OWNER
from rather.feedback.reliability import Reliability, estimate
from rather.feedback.simulated import ScoreHistory, simulated_raters


def answers_of(teacher, count=10_000):
    """The shares of right, wrong, equal and skipped answers about pairs with normal scores."""
    rng, raters, outcomes = np.random.default_rng(0), simulated_raters(teacher), []
    history = ScoreHistory()
    for number, scores in enumerate(rng.normal(-50, 2, (count, 2))):
        history.update(scores)
        answer = raters[number % len(raters)].answer("choice", scores, history, rng)
        outcomes.append(3 if answer == Skip() else 2 if answer.best is None else int(answer.best != scores.argmax()))
    return np.bincount(outcomes, minlength=4) / count


@pytest.mark.parametrize(
    ("teacher", "shares"),
    [
        ("oracle", [1, 0, 0, 0]),
        ("mistake", [0.9, 0.1, 0, 0]),
        ("fallible", [0.86, 0.14, 0, 0]),  # arctan(1 / 3) / π are misjudged, and then one in twenty is flipped
        ("shuffled", [0.5, 0.5, 0, 0]),
        ("stochastic", [0.83, 0.17, 0, 0]),
        ("equal", [0.89, 0, 0.11, 0]),
        ("skip", [0.9, 0, 0, 0.1]),
        ("crowd", [0.64, 0.28, 0.08, 0]),
    ],
)
def test_teachers_err_at_their_rates_on_negative_returns(teacher, shares):
    assert answers_of(teacher) == pytest.approx(shares, abs=0.025)


@pytest.mark.parametrize(("gap", "wrong"), [(0.01, 0.49), (2**0.5 / 3, 0.193), (3, 0.05)])
def test_the_fallible_teacher_errs_on_pairs_that_are_close_among_the_last_forty(gap, wrong):
    rng, (fallible,), history = np.random.default_rng(0), simulated_raters("fallible"), ScoreHistory()
    history.update(np.array([1000.0, -1000.0] * 50 + [1.0, -1.0] * 20))
    answers = [fallible.answer("choice", np.array([gap, 0]), history, rng).best for _ in range(5000)]
    assert np.mean(answers) == pytest.approx(wrong, abs=0.015)


def test_the_myopic_teacher_weighs_the_end():
    early, late = np.array([2.0, *[0] * 19]), np.array([*[0] * 19, 1.0])
    (myopic,), (oracle,) = simulated_raters("myopic"), simulated_raters("oracle")
    assert myopic.impression(late, None) > myopic.impression(early, None)
    assert (oracle.impression(early, None), oracle.impression(late, None)) == (2, 1)


@pytest.mark.parametrize(
    ("scores", "answer"),
    [
        ([0, 3, 1], Choice(best=1)),
        ([0, 3, 0, 1], Ranking(ranks=[2, 0, 2, 1])),
        ([0, 3], Graded(grade=-2)),
        ([0.5, 0], Graded(grade=1)),
        ([0.5], Rating(rating=4)),
        ([-1, 0, 1], Marks(marks=[-1, 0, 1])),
    ],
)
def test_each_kind_has_a_simulated_teacher(scores, answer):
    (oracle,) = simulated_raters("oracle")
    assert answer.kind in KINDS
    assert oracle.answer(answer.kind, np.array(scores), ScoreHistory(), np.random.default_rng(0)) == answer


def test_alpha_matches_krippendorffs_worked_example():
    units = [[1, 1, 1], [2, 2, 3, 2], [3] * 4, [3] * 4, [2] * 4, [1, 2, 3, 4], [4] * 4, [1, 1, 2, 1]]
    units += [[2] * 4, [5] * 3, [1, 1], [3]]
    assert krippendorff_alpha(units) == pytest.approx(0.849, abs=0.001)
    assert krippendorff_alpha([[1], [2]]) is None


def test_habits(store):
    for query in (ask(store) for _ in range(4)):
        best = query % 2
        store.record(f"{query}", query, OWNER, Choice(best=best), shown=[0, 1], seconds=query)
        # This rater always takes the left, where the first item is only once.
        shown = [0, 1] if query == 1 else [1, 0]
        store.record(f"{query}", query, "lefty", Choice(best=shown[0]), shown=shown, seconds=0.5)
    store.set_gold(3, True)
    found = rater_statistics(store.labels())
    assert (found["lefty"].left, found["lefty"].agreement) == (Share(1, 4), Share(0.25, 4))
    assert (found["lefty"].gold, found[OWNER].gold) == (Share(1, 1), Share(None, 0))
    assert (found[OWNER].left.value, found[OWNER].seconds) == (0.5, 2.5)
    assert overall_alpha(store.labels()) < 0


def test_steps_that_neither_marked_are_no_agreement(store):
    query = ask(store, "marks", k=1)
    store.record("1", query, "a", Marks(marks=[0, 0, 1, 1]))
    store.record("1", query, "b", Marks(marks=[0, 0, 0, 1]))
    assert rater_statistics(store.labels())["a"].agreement == Share(0.5, 1)


def test_random_and_inverted_raters_are_flagged_and_count_for_little():
    found = estimate({"a": (26, 4), "b": (25, 5), "c": (27, 3), "random": (15, 15), "inverted": (4, 26)})
    assert [each.flag for each in found.values()] == [None, None, None, "random", "inverted"]
    assert found["b"].weight > 0.9 and found["random"].weight < 0.3 and found["inverted"].weight < 0.01


def test_nobody_is_condemned_on_little_evidence_or_alone():
    assert not any(each.flag for each in estimate({"a": (2, 1), "b": (1, 2)}).values())
    assert not any(each.flag for each in estimate({"a": (16, 14), "b": (14, 16), "c": (15, 15)}).values())
    assert estimate({"alone": (5, 25)}) == {"alone": Reliability(1, None)}


def test_calls_come_from_the_member_that_was_held_out(store):
    store.record("1", ask(store), "a", Choice(best=0))
    trained = sample_counts(store.query(1), 2, bootstrap=False)[:, None]
    scores = {"clip-0-0": 9 * trained, "clip-0-1": np.log(3) * (1 - trained)}
    (call,) = held_out_predictions(store.labels(), scores, error=0)
    assert call.chance == pytest.approx(0.25)


@pytest.mark.parametrize("kinds", [2, 4, 5])
def test_the_hold_out_is_even_and_independent_of_the_kind(kinds):
    held_out = np.array([sample_counts(SimpleNamespace(id=id), 5, bootstrap=False) == 0 for id in range(1000)])
    assert held_out.sum(axis=0).tolist() == [200] * 5
    for kind in range(kinds):
        assert held_out[kind::kinds].mean(axis=0) == pytest.approx(0.2, abs=0.08)


def test_accuracy_and_calibration():
    calls = [Prediction(1, "a", chance, 1) for chance in (0.95, 0.95, 0.95, 0.05, 0.55)]
    assert accuracy(calls) == 0.8
    assert calibration(calls) == [
        {"confidence": pytest.approx(0.55), "accuracy": 1, "answers": 1},
        {"confidence": pytest.approx(0.95), "accuracy": 0.75, "answers": 4},
    ]
