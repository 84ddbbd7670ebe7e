"""The dashboard is current, and usable by anyone."""

import httpx
import pytest
from harness import until
from playwright.sync_api import expect
from staging import MARKUP, PHONE, film, open_dashboard

from rather.feedback.answers import Choice
from rather.runs.files import write_json
from rather.runs.metrics import LINES

LONG = "Maximiliana Wolfeschlegelsteinhausenbergerdorff of Llanfairp"


def fitted(run, *raters, **more):
    weights = {name: {"weight": 0.5, "flag": None} for name in raters}
    calibration = [{"confidence": 0.8, "accuracy": 0.7}]
    write_json(run.folder.insights, {"accuracy": 0.7, "calibration": calibration, "raters": weights} | more)


def test_an_exclusion_leaves_nothing_that_counted_the_excluded(stage):
    run = stage()
    run.ask()
    for name, best in (("owner", 0), ("ally", 0), ("foe", 1)):
        run.store.record("key", 1, name, Choice(best=best))
    fitted(run, "owner", "ally", "foe")
    (run.folder.path / LINES).write_text('{"step": 1, "labels": 3, "reward/accuracy": 0.7}\n' * 2)

    def shown():
        headers = {"Authorization": f"Bearer {run.store.roster.owner_token()}"}
        data = httpx.get(f"{run.origin}/api/v1/owner/dashboard", headers=headers, trust_env=False).json()
        owner, curve = data["raters"][0], [row for row in data["metrics"] if "reward/accuracy" in row]
        model = data["model"]
        return (
            owner["agreement"]["value"],
            owner.get("weight"),
            model["accuracy"],
            len(model["calibration"]),
            len(curve),
        )

    assert shown() == (0.5, 0.5, 0.7, 1, 2)
    run.store.roster.exclude("foe")
    assert shown() == (1, None, None, 0, 0)
    fitted(run, "owner", "ally")
    assert shown() == (1, 0.5, 0.7, 1, 1)


def test_predicted_return_is_by_todays_model_and_a_stale_fit_is_called_so(stage, visit):
    run = stage()
    run.link("foe")
    fitted(run, "foe", predicted=[[0, -2, 0.1], [100, 3, 0.1]])
    (run.folder.path / LINES).write_text('{"step": 1, "reward/predicted": 9, "reward/spread": 1}\n')
    page = open_dashboard(visit(run.link()))
    expect(page.get_by_role("img", name="Predicted return: from -2 to 3")).to_be_visible()
    page.get_by_role("button", name="Exclude foe").click()
    expect(page.locator("#refit")).to_contain_text("await a refit")
    assert "70%" not in page.inner_text("#charts")


@pytest.mark.parametrize("device", [{"viewport": {"width": 1000, "height": 700}}, PHONE], ids=["desktop", "phone"])
def test_a_long_name_hides_no_column(stage, visit, device):
    run = stage()
    run.link(LONG)
    page = open_dashboard(visit(run.link(), **device))
    assert page.evaluate("raters.scrollWidth - raters.clientWidth") <= 0


def test_revoking_is_confirmed_and_marked(stage, visit):
    run = stage()
    run.link("guest")
    page = open_dashboard(visit(run.link()))
    page.get_by_role("button", name="Revoke guest").click()
    page.get_by_role("button", name="Keep the links").click()
    assert run.store.roster.has_guests()
    page.get_by_role("button", name="Revoke guest").click()
    page.get_by_role("button", name="Yes, revoke").click()
    expect(page.get_by_role("rowheader", name="guest")).to_contain_text("no working link")
    expect(page.locator("#outcome")).to_contain_text("revoked")
    assert not run.store.roster.has_guests()


def test_with_reduced_motion_a_film_rests_and_can_be_played(stage, visit):
    run = stage()
    run.folder.agent_film(1).write_bytes(film())
    video = open_dashboard(visit(run.link(), reduced_motion="reduce")).locator("#films video")
    until(lambda: video.evaluate("video => video.readyState > 1"))
    assert video.evaluate("video => video.paused && video.controls")
    video.press(" ")
    until(lambda: video.evaluate("video => video.currentTime"))


def test_what_the_reward_has_learned_is_put_in_words_and_doubted_if_it_may_be_noise(stage, visit):
    def entry(name, kind="number", **more):
        curve = [[-1, -0.5, 0.1], [0.2345, 0.5, 0.1], [1, 0, 0.1]]
        usual = {"importance": 0.5, "agreeing": 4, "direction": "best", "of": "value", "at": 0.2345, "curve": curve}
        return {"name": name, "kind": kind} | usual | more

    inputs = [
        entry(MARKUP),
        entry("x", direction="higher", of="change"),
        entry("action", "choice", at="left", curve=[["left", 1, 0.1], ["right", -1, 0.1]]),
        entry("image", "image", direction=None, curve=None, of=None),
    ]
    ending = {"worth": -1.24, "low": -2, "high": -1, "agreeing": 5}
    run, found = stage(), {"inputs": inputs, "total": 9, "members": 5, "ending": ending}
    fitted(run, attribution=found | {"beats_chance": True})
    page = open_dashboard(visit(run.link(), **PHONE))
    rows = page.locator("#inputs button")
    expect(rows.locator("span")).to_contain_text(["Best near 0.2", "Rising is better", "Best is “left”", "picture"])
    expect(rows.first).to_contain_text(MARKUP)
    expect(rows.first).to_contain_text("4 of 5 members agree")
    expect(page.locator("#ending")).to_contain_text("1.2 worse")
    expect(page.locator("#unlisted")).to_contain_text("The other 5 inputs")
    rows.nth(2).click()
    expect(page.get_by_role("img", name="Reward by action: 1 for left, -1 for right")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]

    expect(page.locator("#doubt")).to_be_hidden()
    fitted(run, attribution=found | {"beats_chance": False})
    expect(page.locator("#doubt")).to_contain_text("may be noise")
