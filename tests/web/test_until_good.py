"""Teaching until it is good: no budget, the last questions, the account, and going back to a snapshot."""

import shlex

import httpx
from harness import Served, until
from playwright.sync_api import expect
from staging import PHONE, film, open_dashboard, open_tab, press, ready

from rather.feedback.answers import Choice
from rather.feedback.records import Item
from rather.runs.checkpoints import load_state, save_state
from rather.runs.folder import Account, RunFolder

FAILED = Account(better="no", more_helps="unclear", wins=1, losses=4, sentences=["It has learned nothing.", "Go on."])


def client(run, name="owner"):
    headers = {"Authorization": f"Bearer {run.link(name).rpartition('=')[2]}"}
    return httpx.Client(base_url=f"{run.origin}/api/v1", headers=headers, trust_env=False)


def test_with_no_budget_answers_are_counted_and_done_is_on_a_phones_first_screen(stage, visit):
    run = stage(labels=None)
    run.ask(3)
    run.report(steps=50)
    page = visit(run.link(), **PHONE)
    press(page, "ArrowLeft")
    expect(page.locator("#answers-text")).to_have_text("1 answer")
    expect(page.locator("#training-text")).to_have_text("50 steps, learning")
    expect(page.locator("#done")).to_be_in_viewport(ratio=1)
    page.locator("#done").click()
    page.get_by_role("button", name="Yes, finish").click()
    expect(page.locator("#training-text")).to_have_text("50%, learning")
    assert run.store.done


def test_the_last_questions_are_awaited_and_then_announced(stage, visit):
    run = stage(labels=3)
    run.ask(2)  # one more than is wanted before training ends
    run.report(steps=50, final_labels=2)
    page = visit(run.link())
    press(page, "ArrowLeft")
    expect(page.locator("#stage")).to_contain_text("finishing its training. 2 last questions follow")
    expect(page.locator("#stage")).to_contain_text("skips them")
    expect(page.locator("#done")).to_be_visible()
    expect(page).to_have_title("Rather")

    run.report(steps=100, final_labels=2, account=FAILED)
    ready(page)
    expect(page.locator("#account")).to_be_hidden()
    expect(page.locator("#last")).to_contain_text("2 last questions to go")
    expect(page).to_have_title("(2) Last questions · Rather")


def test_a_check_looks_like_any_other_query(stage):
    run, view = stage(), {"steps": 4, "padding": 0, "steps_per_second": 20}
    run.store.ask("choice", [Item(f"clip-{n}", b"", view) for n in (1, 2)], 0, ("snapshot@7", "start@3"))
    with client(run) as owner:
        replies = [owner.post("/leases"), owner.get("/owner/dashboard")]
        run.store.record("key", 1, "owner", Choice(best=0))
        replies.append(owner.get("/history"))
    assert "clip-1" in replies[0].text and "clip-1" in replies[2].text
    assert not any("@" in reply.text for reply in replies)


def test_only_the_owner_gets_the_account_and_a_failure_is_no_success(stage, visit):
    run = stage()
    run.report(steps=50, account=FAILED)
    owner = visit(run.link())
    expect(owner.locator("aside")).to_contain_text("It has learned nothing.")
    run.report(steps=100, finished=True, account=FAILED)
    expect(owner.locator("#stage")).to_contain_text("the agent is no better than it was")
    expect(owner.locator("#outcome p")).to_have_text(FAILED.sentences)
    expect(owner.locator("#training-text")).to_contain_text("no better")
    expect(open_dashboard(owner).locator("#account p")).to_have_text(FAILED.sentences)
    with client(run, "guest") as guest:
        assert guest.get("/progress").json()["account"] is None


def test_the_agents_film_is_the_kept_snapshots_or_none(stage, visit):
    run = stage()
    for step in (10, 20, 30):
        save_state(run.folder.snapshots.file(step), {"step": step})
    for step in (10, 30, 35):
        run.folder.agent_film(step).write_bytes(film())
    run.report(steps=100, finished=True, kept=30)
    page = visit(run.link())
    expect(page.get_by_label("The finished agent")).to_be_visible()

    with client(run) as owner, client(run, "guest") as guest:
        assert guest.put("/owner/kept", json={"step": 10}).status_code == 403
        assert "10, 20, 30" in owner.put("/owner/kept", json={"step": 35}).json()["detail"]
        assert owner.get("/progress").json()["agent_film"] == "/films/agent-30.mp4"
        assert owner.put("/owner/kept", json={"step": 20}).json() == {"training": False}
    assert load_state(run.folder.policy) == {"step": 20}
    expect(page.locator("#stage")).to_contain_text("the snapshot from 20 steps")
    expect(page.locator("video")).to_have_count(0)
    figures = open_dashboard(page).locator("#films figure")
    expect(figures).to_contain_text(["Keep", "Not filmed20 stepsThe run's policy", "Keep", "35 steps"])
    expect(figures.last.get_by_role("button")).to_have_count(0)


def keep(dashboard, step):
    dashboard.get_by_role("button", name=f"Keep the agent from {step:,} steps").click()
    dashboard.get_by_role("button", name="Yes, keep it").click()


def test_a_snapshot_can_be_kept_in_training_after_it_and_with_no_trainer(teach, visit, tmp_path):
    served, run = teach("--labels", 6), RunFolder(tmp_path / "run")
    page = visit(served.url)
    for _ in range(5):
        press(page, "ArrowLeft")
    until(lambda: run.read_progress().waiting and len(run.snapshots.steps()) > 1)
    dashboard = open_dashboard(open_tab(page, served.url))
    keep(dashboard, run.snapshots.steps()[0])
    expect(dashboard.locator("#kept")).to_contain_text("Training goes on from")
    until(lambda: run.snapshots.requested is None)

    page.locator("#done").click()
    page.get_by_role("button", name="Yes, finish").click()
    until(lambda: run.read_progress().finished and not run.in_training)
    others = [step for step in run.snapshots.steps() if step != run.read_progress().kept]
    keep(dashboard, others[0])
    expect(dashboard.locator("#films .kept figcaption")).to_have_text(f"{others[0]:,} steps")
    assert run.policy.read_bytes() == run.snapshots.file(others[0]).read_bytes()

    with Served("label", run.path, "--port", 0) as again:
        dashboard = open_dashboard(visit(again.url, permissions=["clipboard-read", "clipboard-write"]))
        dashboard.get_by_role("button", name=f"Compare the agent from {others[1]:,} steps").click()
        dashboard.get_by_role("button", name="Copy").click()
        expect(dashboard.locator("#copy")).to_have_text("Copied")
        words = shlex.split(dashboard.evaluate("navigator.clipboard.readText()"))
        assert words[-5:] == ["compare", f"{run.path}@{others[1]}", str(run.path), "--env", "toys:Slider-v0"]
        dashboard.keyboard.press("Escape")
        keep(dashboard, others[1])
        until(lambda: run.read_progress().kept == others[1])
