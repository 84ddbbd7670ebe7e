"""The page tells the truth about the run, through to its end and after."""

import signal

import httpx
from harness import until
from playwright.sync_api import expect
from staging import film, open_dashboard, open_tab, press, ready

import rather
from rather.feedback.answers import Choice
from rather.runs.folder import RunFolder
from rather.web import presence


def test_the_end_shows_the_agent_and_the_owners_commands_and_outlives_the_server(stage, visit):
    run = stage()
    run.ask(2)
    owner = visit(run.link())
    press(owner, "ArrowLeft")
    guest = open_tab(owner, run.link("guest"))
    expect(guest.locator("#who")).to_have_text("guest")
    until(run.stored)
    # As when a Python call returns: the news, the last film and the farewell all come at once.
    run.store.done, run.site.commands = True, {"Score it": "rather eval runs/mine"}
    run.folder.agent_film(100).write_bytes(film())
    run.report(steps=100, finished=True)
    run.stop()
    for page in (owner, guest):
        expect(page.locator("#stage")).to_contain_text("Training has finished")
        agent = page.get_by_label("The finished agent")
        until(lambda agent=agent: agent.evaluate("video => video.currentTime"))
        assert agent.bounding_box()["height"] > 300
    expect(owner.locator("#commands")).to_contain_text("rather eval runs/mine")
    expect(guest.locator("#commands")).to_be_hidden()

    owner.keyboard.press("u")
    expect(owner.locator("#message")).to_contain_text("Nothing was undone. The run has finished")
    run.start()
    expect(owner.locator("#connection")).to_be_hidden()
    assert run.stored() == {1: Choice(best=0)}


def test_ctrl_c_is_told_with_how_to_go_on_and_later_answers_are_kept(teach, visit, tmp_path):
    served = teach()
    page = visit(served.url)
    dashboard = open_dashboard(open_tab(page, served.url))
    ready(page)
    served.process.send_signal(signal.SIGINT)
    assert served.process.wait(60) == 130
    press(page, "ArrowLeft")
    expect(page.locator("#connection")).to_contain_text("The run has stopped. This browser is keeping 1 unsent answer")
    expect(page.locator("#training-text")).to_contain_text("stopped")
    port = served.origin.rpartition(":")[2]
    for each in (page, dashboard):
        expect(each.locator("#commands")).to_contain_text(f"rather resume {tmp_path / 'run'}")
        expect(each.locator("#commands")).to_contain_text(f"--port {port}")


def test_a_change_after_the_end_is_trained_on(teach, visit, tmp_path):
    served, run = teach("--labels", 2), RunFolder(tmp_path / "run")
    page = visit(served.url)
    press(page, "ArrowLeft")
    last = press(page, "ArrowLeft")
    expect(page.get_by_label("The finished agent")).to_be_visible(timeout=60_000)
    expect(page.locator("#commands")).to_contain_text(f"rather eval {run.path}")
    before = run.reward.read_bytes()
    page.keyboard.press("u")
    press(page, "ArrowRight", on=last)
    until(lambda: run.reward.read_bytes() != before)
    expect(page.locator("#stage")).to_contain_text("Training has finished", timeout=60_000)
    page.close()
    assert served.process.wait(60) == 0 and rather.Run(run.path).status()["finished"]


def test_a_site_is_watched_only_while_a_page_is_open(stage, visit, monkeypatch):
    run = stage()
    headers = {"Authorization": f"Bearer {run.store.roster.owner_token()}"}
    httpx.get(f"{run.origin}/api/v1/progress", headers=headers, trust_env=False).raise_for_status()
    assert not run.site.watched

    page = visit(run.link())
    page.add_init_script("window.setTimeout = () => 0")  # as good as stopped, like a background tab's
    open_dashboard(page)
    for _ in range(6):
        page.wait_for_timeout(presence.ABSENCE_SECONDS * 200)
        assert run.site.watched
    page.close()
    monkeypatch.setattr(presence, "ABSENCE_SECONDS", 1)
    until(lambda: not run.site.watched, 10)


def test_an_excluded_rater_is_told_and_nothing_waits_to_be_sent(stage, visit):
    run = stage()
    run.ask(2)
    page = visit(run.link("guest"))
    ready(page)
    page.route("**/api/**", lambda route: route.abort())
    press(page, "ArrowLeft")
    run.store.roster.exclude("guest")
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator("#stage")).to_contain_text("excluded your answers")
    assert not run.stored("guest") and not page.evaluate("Object.keys(localStorage).length")
