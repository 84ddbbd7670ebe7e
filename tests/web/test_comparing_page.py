"""A comparison by people."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import Served, until
from players import leftward
from playwright.sync_api import expect
from scenes import SERVED, Rig, decode
from staging import press, ready, videos
from toys import Slider

import rather
from rather.feedback.answers import Choice
from rather.feedback.store import Store

TESTS = Path(__file__).parents[1]


def brighter(films):
    """The place of the film that ends further right."""
    endings = [decode(film)[0][-1].mean() for film in films]
    return endings.index(max(endings))


def test_a_person_finds_the_better_one_blind_over_two_sittings(visit, tmp_path):
    words = "compare", "players:leftward", "players:rightward", "--env", "toys:Slider-v0", "--out", tmp_path / "out"

    def choose(page, count):
        for _ in range(count):
            query = ready(page)
            urls = videos(page, "video.src")
            assert "ward" not in page.inner_text("body") + "".join(urls)
            press(page, str(1 + brighter(page.request.get(url).body() for url in urls)))
            expect(page.locator("#stage")).not_to_have_attribute("data-query", str(query))

    with Served(*words, "--port", 0, cwd=TESTS) as served, served.client() as owner:
        page = visit(served.url)
        choose(page, 3)
        expect(page.locator("#answers-text")).to_have_text("3 of 100")
        assert "agent" not in page.inner_text("body").lower() and "Training" not in page.inner_text("body")
        with served.client(owner.post("/owner/invites", json={"name": "Ada"}).json()["token"]) as guest:
            leased = until(lambda: guest.post("/leases").json())
            assert "ward" not in json.dumps([leased, guest.get("/brief").json(), guest.get("/progress").json()])
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(30) == 130 and "Go on with" in served.errors and "won" not in served.errors

    with Served(*words, "--port", 0, "--json", cwd=TESTS) as served:
        page = visit(served.url)
        choose(page, 5)
        expect(page.locator("#commands")).to_contain_text("players:rightward is better than players:leftward.")
        expect(page.locator("#stage")).to_contain_text("Every answer is saved")
        page.keyboard.press("u")  # seven wins are not enough
        expect(page.locator("#commands")).to_be_hidden()
        choose(page, 1)
        with Store(tmp_path / "out" / "labels.db") as store:  # the page goes on before its answer has been sent
            until(lambda: store.label_count() == 8)
        expect(page.locator("#commands")).to_contain_text("is better than")
        served.process.send_signal(signal.SIGINT)
        printed = json.loads(served.process.stdout.read())
    assert (printed["win_rate"], printed["labels"], printed["winner"]) == (0, 8, "players:rightward")
    report = visit(Path(printed["report"]).as_uri())
    report.wait_for_function("[...document.querySelectorAll('video')].filter(each => each.duration > 1).length == 6")


@pytest.mark.parametrize("kind", ["only one copy", "never the same twice"])
def test_what_cannot_be_replayed_is_filmed_as_it_plays(tmp_path, kind):
    def answer(out):
        until((out / "progress.json").exists)
        with Store(out / "labels.db") as store:
            for number in (1, 2):
                until(lambda number=number: store.query_count() >= number)
                films = [(out / "films" / f"{item}.mp4").read_bytes() for item in store.query(number).items]
                store.record(f"key-{number}", number, "owner", Choice(best=brighter(films)))
        return [decode(film) for film in films]

    def homing(observation):  # its actions, played back from another start, would end elsewhere
        return 10 * (0.5 - observation)

    env = (lambda: Rig(tmp_path / "device")) if kind == "only one copy" else lambda: Slider(repeatable=False)
    with ThreadPoolExecutor() as rater:
        seen = rater.submit(answer, tmp_path / "out")
        result = rather.compare([homing, leftward], env=env, labels=2, seconds=1, out=tmp_path / "out", **SERVED)
    assert result.win_rate == 1
    assert sorted(frames[-1].mean() for frames, _ in seen.result()) == pytest.approx([28, 178], abs=4)
    assert [seconds for _, seconds in seen.result()] == pytest.approx([1, 1], abs=0.1)
