"""An answer belongs to the run, the rater and the order that it was shown with."""

import json
from urllib.parse import parse_qs, urlsplit

from harness import until
from playwright.sync_api import expect
from staging import open_dashboard, open_tab, press, ready, videos

from rather.feedback.answers import Choice


def choose_left(page, query=None):
    """The query, and the clip that was on the left."""
    ready(page, query)
    left = videos(page, "new URL(video.src).pathname.slice(7, -4)")[0]
    return press(page, "ArrowLeft"), left


def chosen(run, rater):
    return {label.query.id: label.query.items[label.answer.best] for label in run.store.history(rater, 100)}


def test_two_links_work_side_by_side_in_one_browser(stage, visit):
    run = stage()
    run.ask(12)
    owner = visit(run.link())
    ready(owner)
    guest = open_tab(owner, run.link("Zoë & co"))
    mine, theirs = [choose_left(owner)], [choose_left(guest)]
    until(lambda: run.store.label_count() == 2)
    assert (chosen(run, "owner"), chosen(run, "Zoë & co")) == (dict(mine), dict(theirs))

    run.stop()
    run.start()
    guest.reload()
    open_dashboard(owner).get_by_role("link", name="Answer queries").click()
    for _ in range(2):
        mine.append(choose_left(owner))
        theirs.append(choose_left(guest))
    until(lambda: run.store.label_count() == 6)
    assert (chosen(run, "owner"), chosen(run, "Zoë & co")) == (dict(mine), dict(theirs))
    assert "token" not in owner.url + guest.url and not guest.evaluate("document.cookie")


def test_a_tab_never_becomes_someone_else(stage, visit):
    run = stage()
    run.ask(4)
    guest = visit(run.link("guest"))
    ready(guest)
    open_tab(guest, run.link()).close()
    run.store.roster.revoke("guest")
    press(guest, "ArrowLeft")
    expect(guest.locator("#connection")).to_contain_text("revoked")
    assert guest.reload().status == 401 and not run.store.labels()

    guest.goto(run.origin)
    expect(guest.get_by_role("heading")).to_have_text("Who is answering?")
    guest.get_by_role("link", name="owner").click()
    expect(guest.locator("#who")).to_have_text("owner")


def test_a_tab_does_not_answer_the_next_run_on_its_port(stage, visit):
    first = stage()
    first.ask(2)
    page = visit(first.link())
    ready(page)
    first.stop()
    press(page, "ArrowLeft")
    second = stage(port=first.port)
    second.ask(2)
    ready(open_tab(page, second.link()))
    expect(page.locator("#connection")).to_contain_text("another run")
    second.stop()
    first.start()
    until(first.stored)
    assert not second.stored()


def test_the_first_releases_cookie_and_outbox_still_work(stage, visit):
    run = stage()
    run.ask(3)
    token = parse_qs(urlsplit(run.link("guest")).query)["token"][0]
    (query,) = run.store.leases.take("guest", 1, seconds=0)
    page = visit(f"{run.origin}/static/icon.svg")
    page.context.add_cookies([{"name": f"rather-{run.store.id}", "value": token, "url": run.origin, "httpOnly": True}])
    kept = {"key": "1-2", "query": query, "answer": {"kind": "choice", "best": 1}, "seconds": 2, "revise": False}
    entry = f'outbox ["{run.store.id}","guest"] 1700000000000 1-2'
    page.evaluate("([name, value]) => localStorage.setItem(name, value)", [entry, json.dumps(kept)])
    ready(open_tab(page, run.link()))
    page.goto(run.origin)
    page.get_by_role("link", name="guest").click()
    assert until(lambda: run.stored("guest")) == {query: Choice(best=1)} and not run.stored()
