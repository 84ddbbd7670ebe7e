"""A person rates recordings, and plays demonstrations."""

import signal
from pathlib import Path

import numpy as np
from harness import Served, until
from playwright.sync_api import expect
from recordings import writing
from scenes import decode
from staging import MARKUP, open_dashboard, press, ready, videos

import rather
from rather.api.starting import read_demos
from rather.control.envs.environments import Environment

TESTS = Path(__file__).parents[1]


def test_a_person_teaches_a_reward_on_recordings_over_two_sittings(visit, tmp_path):
    arm, out = writing.lerobot(tmp_path / "arm", [25] * 6, task=MARKUP), tmp_path / "run"

    def choose_the_brighter(page, count):
        for _ in range(count):
            query, films = ready(page), [page.request.get(url).body() for url in videos(page, "video.src")]
            greys = [decode(film)[0][0][:100].mean() for film in films]
            press(page, str(1 + greys.index(max(greys))))
            expect(page.locator("#stage")).not_to_have_attribute("data-query", str(query))

    with Served("teach", "--recordings", arm, "--encoder", "none", "--out", out, "--port", 0) as served:
        page = visit(served.url)
        choose_the_brighter(page, 6)
        assert "agent" not in page.inner_text("body").lower()
        until(lambda: rather.Run(out).status()["labels"] == 6)
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(30) == 130 and "rather resume" in served.errors

    with Served("resume", out, "--port", 0) as served:
        page = visit(served.url)
        choose_the_brighter(page, 4)
        until(lambda: rather.Run(out).status()["labels"] == 10)
        page.get_by_role("button", name="I'm done answering").click()
        page.get_by_role("button", name="Yes, finish").click()
        expect(page.locator("#commands")).to_contain_text("rather score")
        open_dashboard(page)
        expect(page.get_by_role("heading", name="What the reward has learned")).to_be_visible()
        expect(page.get_by_role("heading", name="The agent over time")).to_be_hidden()
    early, late = ({"observation.state": np.float32(frame)} for frame in (3, 20))
    assert rather.load_reward(out)(late, 0, late) > rather.load_reward(out)(early, 0, early)
    report = visit((rather.score(out, arm, quiet=True).path / "report.html").as_uri())
    report.wait_for_function("[...document.querySelectorAll('video')].filter(each => each.duration > 1).length == 6")


def test_episodes_that_a_person_plays_survive_a_kill(visit, tmp_path):
    words, spaces = (
        ("demonstrate", "toys:Slider-v0", "--out", tmp_path, "--port", 0),
        Environment.find("Slider-v0", {}).spaces,
    )

    def play(page, key, saved):
        expect(page.locator("#state")).to_contain_text("to begin")
        page.keyboard.down(key)
        expect(page.locator("#count")).to_have_text(saved)
        page.keyboard.up(key)

    with Served(*words, cwd=TESTS) as served:
        page = visit(served.url)
        page.select_option("#speed", "1")
        play(page, "ArrowRight", "1 episode saved")
        page.keyboard.press("Enter")
        play(page, "ArrowRight", "2 episodes saved")
        page.get_by_role("button", name="Discard the last").click()
        expect(page.locator("#count")).to_have_text("1 episode saved")
        with (
            served.client() as owner,
            served.client(owner.post("/owner/invites", json={"name": "Ada"}).json()["token"]) as guest,
        ):
            assert guest.post("/play/moves", json={"keys": []}).status_code == 403
    (kept,) = read_demos(str(tmp_path), spaces)
    assert kept.segment.steps == 40 and (kept.segment.actions == 1).all()

    with Served(*words, cwd=TESTS) as served, served.client() as owner:
        assert owner.post("/play/moves", json={"keys": ["ArrowLeft"]}).json()["steps"] == 1
        served.process.send_signal(signal.SIGINT)  # which keeps the episode under way
        assert served.process.wait(30) == 0 and f"--demos {tmp_path}" in served.errors
    assert [each.segment.actions[0, 0] for each in read_demos(str(tmp_path), spaces)] == [1, -1]
