import numpy as np
import pytest

from rather.studies.statistics import Estimate, aggregate, compare


def test_iqm_drops_a_quarter_at_each_end():
    assert aggregate([np.array([-1000.0, 1, 2, 3]), np.array([4.0, 5, 6, 1000])]).value == 3.5


def test_the_bootstrap_keeps_each_tasks_share():
    assert aggregate([np.zeros(4), np.ones(4)]) == Estimate(0.5, 0.5, 0.5)
    assert aggregate([np.array([7.0])]) == Estimate(7)


def test_intervals_cover_the_truth_about_as_often_as_they_claim():
    estimates = [aggregate([scores]) for scores in np.random.default_rng(0).normal(size=(100, 12))]
    assert 85 <= sum(each.low < 0 < each.high for each in estimates) < 100


def test_the_chance_of_a_win_counts_ties_as_half_and_averages_tasks():
    first, second = [np.array([1.0, 2]), np.array([5.0, 5])], [np.array([2.0, 0]), np.array([0.0, 0])]
    assert compare(first, second).chance.value == pytest.approx((2.5 / 4 + 1) / 2)


@pytest.mark.parametrize(("seeds", "decided"), [(1, False), (3, False), (4, True)])
def test_few_seeds_decide_nothing_however_far_apart(seeds, decided):
    assert compare([np.arange(seeds) + 100.0], [np.arange(seeds) * 1.0]).decided == decided


def test_equal_variants_are_rarely_told_apart():
    assert sum(compare([a], [b]).decided for a, b in np.random.default_rng(0).normal(size=(100, 2, 6))) <= 9
