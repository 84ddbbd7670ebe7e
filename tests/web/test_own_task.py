"""A task with no reward, from end to end: teach, stop, compare, keep the winner, and go on teaching."""

import json
import shlex
import signal
import subprocess
from pathlib import Path

from harness import RATHER, Served, until
from playwright.sync_api import expect
from scenes import decode
from staging import press, ready, videos

from rather.runs.folder import RunFolder

TESTS = Path(__file__).parents[1]
ENV = "toys:Slider-v0"


def choose(page, best, count):
    """By the films alone: `max` prefers the slider that is further right, and so brighter."""
    for _ in range(count):
        query = ready(page)
        greys = [decode(page.request.get(url).body())[0].mean() for url in videos(page, "video.src")]
        press(page, str(1 + greys.index(best(greys))), on=query)
        expect(page.locator("#stage")).not_to_have_attribute("data-query", str(query))


def offered(page, name):
    """The arguments of a command that the page offers."""
    expect(page.locator("#commands")).to_contain_text(f"rather {name} ")
    line = next(line for line in page.inner_text("#commands").splitlines() if f"rather {name} " in line)
    words = shlex.split(line)
    return words[words.index(name) :]


def interrupt(served):
    served.process.send_signal(signal.SIGINT)
    served.process.wait(60)


def test_teach_stop_compare_keep_the_winner_and_go_on(visit, tmp_path):
    run = RunFolder(tmp_path / "run")
    words = "teach", ENV, "--env-kwargs", json.dumps({"reward_scale": 0}), "--steps", 6000, "--out", run.path
    with Served(*words, "--port", 0, cwd=TESTS) as served:
        page = visit(served.url)
        choose(page, max, 12)
        expect(page.locator("#answers-text")).to_have_text("12 answers")
        page.locator("#done").click()
        page.get_by_role("button", name="Yes, finish").click()
        until(lambda: run.read_progress().finished, 120)
        resume = offered(page, "resume")
        interrupt(served)
    taught, (early, *_, last) = run.read_progress(), run.snapshots.steps()
    policy = run.policy.read_bytes()
    assert taught.true_return == 0 and taught.kept != early

    # The rater has a change of mind, so that the winner is not the run's policy already.
    words = "compare", f"{run.path}@{early}", f"{run.path}@{last}", "--env", ENV, "--out", tmp_path / "comparison"
    with Served(*words, "--port", 0, cwd=TESTS) as served:
        page = visit(served.url)
        choose(page, min, 8)
        expect(page.locator("#commands")).to_contain_text(f"{run.path}@{early} is better than")
        keep = offered(page, "keep")
        interrupt(served)

    subprocess.run([*RATHER, *keep], check=True, capture_output=True)
    assert run.policy.read_bytes() == run.snapshots.file(early).read_bytes() != policy
    assert run.snapshots.file(taught.kept).exists()

    with Served(*resume, "--port", 0, cwd=TESTS) as served:
        page = visit(served.url)
        until(lambda: run.snapshots.requested is None)  # the trainer has gone back to it, and saved what it has
        assert run.policy.read_bytes() == run.snapshots.file(early).read_bytes()
        choose(page, min, 2)
        expect(page.locator("#answers-text")).to_have_text("14 answers")
        until(lambda: run.read_progress().steps > taught.steps)
