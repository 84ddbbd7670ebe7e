"""Undo takes back the top of the rater's History, and History finds and changes any answer."""

import pytest
from harness import until
from playwright.sync_api import expect
from staging import STEPS, press, ready

from rather.feedback.answers import Choice, Marks, Ranking

LEFT, RIGHT = Choice(best=0), Choice(best=1)


@pytest.fixture
def answered(stage, visit):
    """A run and its page, with the left clip chosen in queries 1 to 3."""
    run = stage()
    run.ask(5)
    page = visit(run.link())
    for _ in range(3):
        press(page, "ArrowLeft")
    until(lambda: len(run.stored()) == 3)
    return run, page


def begin_change(page, query):
    press(page, "h")
    page.locator("#past li").nth(3 - query).get_by_role("button", name="Change").click()
    ready(page, query)


def test_undo_backs_out_of_a_change(answered):
    run, page = answered
    begin_change(page, 1)
    press(page, "u")
    ready(page, 4)
    assert run.stored() == {1: LEFT, 2: LEFT, 3: LEFT}


def test_undo_steps_back_through_changes_and_answers_after_a_reload(answered):
    run, page = answered
    begin_change(page, 1)
    press(page, "ArrowRight")
    until(lambda: run.stored()[1] == RIGHT)
    page.reload()
    press(page, "u")
    ready(page, 1)
    assert run.stored() == {1: LEFT, 2: LEFT, 3: LEFT}
    press(page, "u", "u")
    ready(page, 2)
    assert run.stored() == {1: LEFT}
    press(page, "u", "u")
    expect(page.locator("#message")).to_contain_text("nothing to undo")
    assert run.stored() == {}


def test_undo_works_straight_after_an_answer(answered):
    run, page = answered
    press(page, "ArrowRight", "u")
    until(lambda: len(run.store.sent(4, "owner")) == 2, 20)
    ready(page, 4)
    assert set(run.stored()) == {1, 2, 3}


@pytest.mark.parametrize(
    ("k", "keys", "answer"),
    [(1, ["Home", *"gb"], Marks(marks=[1, -1, *[0] * (STEPS - 2)])), (3, "3=12", Ranking(ranks=[0, 1, 0]))],
    ids=["marks", "ranking"],
)
def test_an_undone_answer_comes_back_filled_in(stage, visit, k, keys, answer):
    run = stage()
    run.ask(2, answer.kind, k)
    page = visit(run.link())
    press(page, *keys, "Enter")
    press(page, "u", on=2)
    until(lambda: len(run.store.sent(1, "owner")) == 2)
    press(page, "Enter", on=1)
    assert until(run.stored, 20) == {1: answer}


def test_with_the_network_down_only_a_first_answer_is_kept(answered):
    run, page = answered
    press(page, "h")
    gold = page.locator("#past li").last.get_by_label("Gold")
    gold.wait_for()
    page.route("**/api/**", lambda route: route.abort())
    gold.click()
    expect(gold).not_to_be_checked()
    expect(page.locator("#history-problem")).to_contain_text("Gold was not changed")

    page.locator("#past li").last.get_by_role("button", name="Change").click()
    press(page, "ArrowRight", on=1)
    expect(page.locator("#message")).to_contain_text("was not changed")
    press(page, "Escape", "u")
    expect(page.locator("#message")).to_contain_text("Nothing was undone")
    press(page, "ArrowRight", on=4)
    expect(page.locator("#connection")).to_contain_text("keeping 1 unsent answer, and will send it")
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator("#connection")).to_be_hidden()
    assert run.stored() == {1: LEFT, 2: LEFT, 3: LEFT, 4: RIGHT} and not run.store.query(1).gold


def test_history_gives_each_answer_a_number_a_time_and_its_last_frames(answered):
    _, page = answered
    press(page, "h")
    expect(page.locator("#past li")).to_contain_text(["#3, ", "#2, ", "#1, "])
    expect(page.locator("#past time")).to_have_count(3)
    until(lambda: page.eval_on_selector_all("#past video", "all => all.every(video => video.currentTime > 0.9)"))
