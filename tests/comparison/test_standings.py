"""The statistics of a comparison, against known answers."""

from math import comb, log

import numpy as np
import pytest
from scipy.stats import binom
from toys import ask

from rather.comparison.scoreboard import Scoreboard
from rather.comparison.statistics import bradley_terry, confidence_sequence, log_wealth
from rather.feedback.answers import Choice, Skip


def test_without_ties_the_wealth_is_the_beta_binomial_bayes_factor():
    assert log_wealth([1] * 14 + [0] * 2, 0.5) == pytest.approx(log(2**16 / (17 * comb(16, 2))), abs=1e-4)
    assert confidence_sequence((1,) * 8, 0.05) == pytest.approx(((9 * 20) ** -0.125, 1), abs=1e-4)
    assert confidence_sequence((), 0.05) == (0, 1)


def ever_missed(rate, missed, answers=150):
    """Exactly: the chance, over every sequence of wins and losses, that some look leaves out the true rate."""
    alive = np.ones(1)
    for count in range(1, answers + 1):
        alive = np.convolve(alive, [1 - rate, rate]) * [not missed(wins, count) for wins in range(count + 1)]
    return 1 - alive.sum()


@pytest.mark.parametrize("rate", [0.5, 0.8])
def test_looking_after_every_answer_misses_the_true_rate_less_than_one_time_in_twenty(rate):
    def ours(wins, count):
        return log_wealth([1] * wins + [0] * (count - wins), rate) >= log(20)

    def fixed_sample(wins, count):
        return not lows[count] <= wins <= highs[count]

    lows, highs = binom.interval(0.95, np.arange(151), rate)
    assert 0.01 < ever_missed(rate, ours) < 0.05 < 0.15 < ever_missed(rate, fixed_sample)


def test_ratings_recover_the_odds_and_stay_finite_for_the_unbeaten():
    odds = np.array([9, 3, 1])
    strengths, spreads = bradley_terry(4000 * odds[:, None] / (odds[:, None] + odds) * (1 - np.eye(3)))
    assert strengths == pytest.approx([log(3), 0, -log(3)], abs=1e-2) and (spreads < 0.03).all()
    assert bradley_terry(np.array([[0, 50], [50, 0]]))[1] == pytest.approx([0.1, 0.1], abs=1e-3)  # half of 1/√(npq)
    strengths, spreads = bradley_terry(np.triu(np.full((4, 4), 500), 1))
    assert (np.diff(strengths) < -1).all() and np.isfinite(spreads).all()


def test_a_query_counts_once_however_many_answer_it_and_a_skip_not_at_all(store):
    answers = [[Choice(best=1)] * 9, [Choice(best=0), Choice(best=1)], [Choice(best=None)], [Skip()]]
    for given in answers:
        query = ask(store, origins=["b", "a"])
        for rater, answer in enumerate(given):
            store.record(f"key-{query}", query, f"rater {rater}", answer)
    board = Scoreboard(["a", "b"])
    board.load(store.counted_labels())
    (pair,) = board.pairs
    assert (pair.wins, pair.ties, pair.losses, pair.win_rate) == (1, 2, 0, pytest.approx(2 / 3)) and not board.clear


def test_more_pairs_need_more_evidence(store):
    for _ in range(8):
        query = ask(store, origins=["a", "b"])
        store.record(f"key-{query}", query, "owner", Choice(best=0))
    boards = Scoreboard(["a", "b"]), Scoreboard(["a", "b", "c"])
    for board in boards:
        board.load(store.counted_labels())
    assert [board.pairs[0].winner for board in boards] == ["a", None]
