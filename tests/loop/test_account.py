import pytest
from scipy.stats import beta

from rather.feedback.answers import Choice
from rather.feedback.records import Label, Query
from rather.feedback.schedule import OpenEnded, ScheduleSettings
from rather.loop.account import STALE, Tally, account, tally


def label(number, origins, best, step=1000, key="a"):
    query = Query(number, "choice", ("x",) * len(origins), step, False, False, origins)
    return Label(query, "owner", Choice(best=best), (), None, 0, number, key)


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (3, 0), (7, 2), (1, 5)])
def test_the_chance_is_that_of_a_beta_posterior(wins, losses):
    assert Tally(wins, losses).chance == pytest.approx(beta(wins + 1, losses + 1).sf(0.5))


def test_only_this_runs_recent_checks_count_whichever_side_the_start_was_on():
    left, right = ("start@1", "policy@9"), ("policy@9", "start@1")
    checks = [label(2, left, 1), label(3, right, 0), label(4, right, 1), label(5, left, None)]
    others = [label(1, left, 0, step=100), label(6, ("policy@2", "policy@9"), 0), label(7, left, 0, key="imported 7")]
    assert tally(checks + others, "start@1") == (2, 1, 1)


@pytest.mark.parametrize(
    ("checks", "trained", "final", "better"),
    [
        ((1, 3), False, False, "unclear"),
        ((1, 3), True, False, "unclear"),
        ((1, 3), True, True, "no"),
        ((2, 1), True, True, "unclear"),
        ((1, 5), True, False, "no"),
        ((4, 0), False, False, "yes"),
    ],
)
def test_an_agent_is_condemned_only_on_enough_evidence(checks, trained, final, better):
    told = account(Tally(*checks), None, True, 0.8, trained, final)
    assert told.better == better and (STALE in told.sentences) == (trained and not final)


@pytest.mark.parametrize(
    ("checks", "verdicts"),
    [((3, 0), ("unclear", "unclear", "yes")), ((5, 3), ("no", "unclear", "unclear")), ((0, 4), ("no", "no", "no"))],
)
def test_the_other_answers_sway_the_checks_but_never_overrule_them(checks, verdicts):
    assert tuple(Tally(*checks).verdict(evidence) for evidence in (-50, 0, 50)) == verdicts


@pytest.mark.parametrize(("caught_up", "labels", "end"), [(True, 30, 60_000), (False, 30, 80_000), (True, 31, 80_000)])
def test_coming_back_and_adding_nothing_trains_nothing(caught_up, labels, end):
    assert OpenEnded(ScheduleSettings(), 30, 60_000, False, caught_up=caught_up).end(labels) == end


def test_a_gain_in_clips_comes_with_a_caution_if_episodes_have_lengthened():
    def cautions(checks, lengthened):
        told = account(checks, None, True, 0.8, True, True, lengthened=lengthened)
        return any("times as long" in each for each in told.sentences)

    assert cautions(Tally(6, 0), 5) and not cautions(Tally(6, 0), 1.2) and not cautions(Tally(0, 6), 5)
