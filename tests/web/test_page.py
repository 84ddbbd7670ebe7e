"""The rating page and the dashboard, in Chromium, against the real command."""

import re

import numpy as np
import pytest
from harness import until
from playwright.sync_api import expect
from staging import MARKUP, PHONE, click, press, ready, videos

from rather.feedback.answers import Choice, Graded, Marks, Ranking, Rating, Skip
from rather.feedback.store import Store


@pytest.fixture
def stored(tmp_path):
    """A rater's answers as they were on the screen, oldest first."""

    def read(rater="owner"):
        with Store(tmp_path / "run/labels.db") as store:
            labels = reversed(store.history(rater, 100))
        return [label.answer.reordered(np.argsort(label.shown).tolist()) for label in labels]

    return read


def drag(page, source, target):
    page.mouse.move(*source)
    page.mouse.down()
    page.mouse.move(*target, steps=4)
    page.mouse.up()


def point(locator, across=0.5):
    box = locator.bounding_box()
    return box["x"] + across * box["width"], box["y"] + box["height"] / 2


def invite(served, name="guest"):
    with served.client() as client:
        return served.origin + client.post("/owner/invites", json={"name": name}).json()["link"]


def test_the_main_job_by_key_click_and_touch(teach, visit, stored):
    served = teach("--labels", 6, "--ask", MARKUP)
    page = visit(served.url)
    expect(page.locator("h1")).to_have_text(MARKUP)
    assert "token" not in page.url
    for key in ("ArrowLeft", "ArrowDown", "s"):
        press(page, key)
    undone = press(page, "ArrowLeft")
    press(page, "u")
    press(page, "ArrowRight", on=undone)
    click(page, "Left")
    expect(page.locator("#answers-text")).to_have_text("5 of 6")
    expect(page.get_by_label("The agent now")).to_be_visible()

    phone = visit(served.url, **PHONE)
    ready(phone)
    phone.locator("#stage video").nth(1).tap()
    expect(page.locator("#stage")).to_contain_text("Training has finished", timeout=60_000)
    expect(page.locator("#connection")).to_be_hidden()
    assert stored() == [Choice(best=0), Choice(best=None), Skip(), Choice(best=1), Choice(best=0), Choice(best=1)]
    page.close()
    phone.close()
    assert served.process.wait(60) == 0


def test_clips_share_one_clock_that_the_rater_controls(teach, visit):
    page = visit(teach().url)
    ready(page)
    assert videos(page, "video.duration") == [1.5] * 2
    until(lambda: min(videos(page, "video.currentTime")) > 0.75)
    until(lambda: 0 < max(videos(page, "video.currentTime")) < 0.75)  # round again
    press(page, " ", "]")
    assert videos(page, "[video.paused, video.playbackRate]") == [[True, 2]] * 2
    page.locator("#scrub").fill("10")
    page.locator("#scrub").blur()
    press(page, ".")
    assert videos(page, "video.currentTime") == pytest.approx([11.5 / 20] * 2)
    page.evaluate("document.querySelectorAll('#stage video')[1].currentTime = 1.4")
    until(lambda: np.ptp(videos(page, "video.currentTime")) < 0.1)
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 27)")


def test_an_answer_is_stored_once_whatever_goes_wrong(teach, visit, stored):
    served = teach()
    page = visit(served.url)
    first = ready(page)
    page.wait_for_timeout(1500)

    # The reply is lost, and the key bounces. The next pair, being loaded, plays all the same.
    page.route("**/answers?*", lambda route: (route.fetch(), route.abort()))
    page.evaluate(
        "for (const _ of [1, 2]) document.body.dispatchEvent(new KeyboardEvent('keydown', {key: '1', bubbles: true}))"
    )
    assert page.get_attribute("#stage", "data-query") not in (str(first), "")
    assert min(videos(page, "video.readyState")) >= 2
    expect(page.locator("#connection")).to_contain_text("keeping 1 unsent")

    # Then nothing gets through at all, and the page is reloaded.
    page.route("**/answers?*", lambda route: route.abort())
    press(page, "ArrowRight")
    page.reload()
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator("#answers-text")).to_have_text("2 answers")

    tab = page.context.new_page()
    tab.goto(served.origin)
    assert ready(tab) == press(page, "ArrowDown")
    expect(page.locator("#answers-text")).to_have_text("3 answers")
    press(tab, "ArrowLeft")
    expect(tab.locator("#message")).to_contain_text("already answered")
    assert stored() == [Choice(best=0), Choice(best=1), Choice(best=None)]


def test_a_missing_film_gives_a_message_and_the_next_query(teach, visit, tmp_path):
    served = teach()
    with served.client() as client:
        first = until(lambda: client.post("/leases").json())[0]
    with Store(tmp_path / "run/labels.db") as store:  # a later query that shares the clip would film it again
        until(lambda: store.query_count() == 4)
    (tmp_path / f"run{first['items'][0]['film']}").unlink()
    page = visit(served.url)
    expect(page.locator("#message")).to_contain_text("file is missing")
    assert ready(page) != first["id"]
    expect(page.locator("#answers-text")).to_have_text("0 answers")


def rank_by_drag(page):
    ready(page)
    for clip, place in ((1, "3rd"), (2, "Best"), (3, "3rd")):
        chip = page.get_by_role("button", name=f"Clip {clip}")
        drag(page, point(chip), point(page.get_by_role("group", name=place)))
    click(page, "Send ranking")


def mark_by_drag(page):
    click(page, "Bad")
    timeline = page.locator(".timeline")
    drag(page, point(timeline, 10.5 / 30), point(timeline, 19.5 / 30))
    click(page, "Send marks")


@pytest.mark.parametrize(
    ("k", "keys", "by_key", "pointer", "by_pointer"),
    [
        (6, ["5"], Choice(best=4), lambda page: click(page, "Clip 3"), Choice(best=2)),
        (3, [*"32", "Backspace", *"=12", "Enter"], Ranking(ranks=[0, 1, 0]), rank_by_drag, Ranking(ranks=[1, 0, 1])),
        (2, ["Shift+ArrowRight"], Graded(grade=-2), lambda page: click(page, "Left slightly"), Graded(grade=1)),
        (2, ["4"], Rating(rating=4), lambda page: click(page, "Very bad"), Rating(rating=1)),
        (
            2,
            ["Home", *"gg", "ArrowRight", "b", "Enter"],
            Marks(marks=[1, 1, 0, -1, *[0] * 26]),
            mark_by_drag,
            Marks(marks=[0] * 10 + [-1] * 10 + [0] * 10),
        ),
    ],
    ids=["choice", "ranking", "graded", "rating", "marks"],
)
def test_each_kind_of_answer_from_two_raters_at_once(teach, visit, stored, k, keys, by_key, pointer, by_pointer):
    served = teach("--answer", by_key.kind, "--k", k, "--overlap", 0, "--labels", 2)
    desktop, phone = visit(served.url), visit(invite(served), **PHONE)
    assert ready(desktop) != ready(phone)
    assert phone.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert all(videos(phone, "video.ariaLabel"))
    pointer(phone)
    press(desktop, *keys)
    until(lambda: stored() and stored("guest"))
    assert (stored(), stored("guest")) == ([by_key], [by_pointer])


def test_history_gold_and_the_owners_controls(teach, visit, stored):
    served = teach("--labels", 5, "--instructions", MARKUP)
    page = visit(served.url)
    first = press(page, "ArrowLeft")
    press(page, "ArrowLeft")
    press(page, "h")
    oldest = page.locator("#past li").last
    oldest.get_by_label("Gold").check()
    oldest.get_by_role("button", name="Change").click()
    press(page, "ArrowRight", on=first)
    until(lambda: stored() == [Choice(best=0), Choice(best=1)])

    page.get_by_role("link", name="Dashboard").click()
    expect(page.get_by_role("rowheader", name="owner")).to_be_visible()
    page.get_by_label("A rater's name").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#link")).to_have_value(re.compile("token="))
    guest = visit(page.input_value("#link"))
    expect(guest.locator("#instructions")).to_have_text(MARKUP)
    guest.keyboard.press("Escape")
    expect(guest.get_by_role("link", name="Dashboard")).to_be_hidden()
    assert press(guest, "ArrowDown") == first

    row = page.get_by_role("row").filter(has_text=MARKUP)
    expect(row.get_by_role("cell").nth(3)).to_have_text("0% of 1")
    expect(page.locator("#alpha")).to_contain_text("alpha is")
    expect(page.locator("#charts svg")).to_have_count(6)
    expect(page.locator("#inspector svg .band")).to_be_visible()
    expect(page.locator("#films video").first).to_be_visible()
    row.get_by_role("button", name="Exclude").click()
    row.get_by_role("button", name="Include").click()
    row.get_by_role("button", name="Revoke").click()
    page.get_by_role("button", name="Yes, revoke").click()
    expect(guest.locator("#connection")).to_contain_text("revoked")

    page.get_by_role("link", name="Answer queries").click()
    click(page, "I'm done answering")
    page.get_by_role("button", name="Yes, finish").click()
    expect(page.locator("#stage")).to_contain_text("Training has finished", timeout=60_000)
