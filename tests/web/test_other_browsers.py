"""The page's main path in Firefox and in WebKitGTK, which has Safari's engine, against the real command."""

import shutil
import time
from itertools import pairwise
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import pytest
import webdriver
from harness import until
from installed import require

from rather.feedback.store import Store

LEFT, RIGHT = 0, 1
SECOND_CLICK = 1  # seconds within which the page takes a click for half of a double one
PLAYING = """[...document.querySelectorAll(arguments[0])].map((video) => {
  const canvas = document.createElement("canvas").getContext("2d");
  canvas.drawImage(video, 0, 0, 9, 9);
  return [video.currentTime, canvas.getImageData(4, 4, 1, 1).data[0]];
})"""


@pytest.fixture(params=["firefox", "webkit"])
def browser(request, tmp_path_factory):
    if request.param == "firefox":
        require("firefox-esr", webdriver.find_firefox())
    else:
        require("webkit2gtk-driver", shutil.which("WebKitWebDriver"))
        require("xvfb", shutil.which("Xvfb"))
    with getattr(webdriver, request.param)(tmp_path_factory.mktemp("home")) as browser:
        yield browser


def find(browser, selector, text=""):
    """Waits for a visible element that holds this text."""
    matches = "(each) => each.checkVisibility() && each.textContent.includes(arguments[1])"
    script = f"[...document.querySelectorAll(arguments[0])].find({matches})"
    return until(lambda: browser.evaluate(script, selector, text))


def click(browser, selector, text=""):
    time.sleep(SECOND_CLICK)
    browser.click(find(browser, selector, text))


def follow(browser, link):
    """A click would not wait for the new page."""
    browser.visit(browser.evaluate("arguments[0].href", find(browser, "a", link)))


def pair(browser, wanted):
    """The ids of the clips from left to right, once a pair that is `wanted` can be answered."""

    def shown():
        script = "[...document.querySelectorAll('#stage[data-ready=true] figure video')]"
        placed = browser.evaluate(script + ".map((video) => [video.getBoundingClientRect().x, video.currentSrc])")
        clips = tuple(PurePosixPath(urlsplit(url).path).stem for _, url in sorted(placed))
        return len(clips) == 2 and wanted(clips) and clips

    return until(shown)


def watch(browser, selector, laps):
    """Waits until each film has started again `laps` times, and has shown pictures that differ."""
    find(browser, selector)
    samples = []

    def has_played(film):
        times, greys = zip(*film, strict=True)
        restarts = sum(later < earlier - 0.5 for earlier, later in pairwise(times))
        return restarts >= laps and len(set(greys) - {0}) > 1

    until(
        lambda: samples.append(browser.evaluate(PLAYING, selector)) or all(map(has_played, zip(*samples, strict=True)))
    )


def test_the_main_path(teach, browser, tmp_path):
    def winners():
        with Store(tmp_path / "run/labels.db") as store:
            return {label.query.items[label.answer.best] for label in store.history("owner", 100)}

    def next_pair():
        seen.append(pair(browser, lambda clips: clips not in seen))
        return seen[-1]

    served, seen = teach("--labels", 6), []
    browser.visit(served.url)
    first = next_pair()
    watch(browser, "#stage video", laps=3)
    (tmp_path / "rating.png").write_bytes(browser.screenshot())
    browser.press("ArrowLeft")

    second = next_pair()
    click(browser, "#controls button", "Left")
    until(lambda: winners() == {first[LEFT], second[LEFT]})
    pair(browser, lambda clips: clips not in seen)
    browser.press("u")
    until(lambda: winners() == {first[LEFT]})
    pair(browser, second.__eq__)
    click(browser, "#stage figure:last-of-type video")
    until(lambda: winners() == {first[LEFT], second[RIGHT]})

    click(browser, "#show-history")
    find(browser, "#past li:first-child", "Right is better")
    find(browser, "#past li:last-child", "Left is better")
    (tmp_path / "history.png").write_bytes(browser.screenshot())
    click(browser, "#past li:last-child button", "Change")
    pair(browser, first.__eq__)
    browser.press("ArrowRight")
    chosen = {first[RIGHT], second[RIGHT]}
    until(lambda: winners() == chosen)

    follow(browser, "Dashboard")
    find(browser, "#raters th", "owner")
    find(browser, "#charts svg")
    (tmp_path / "dashboard.png").write_bytes(browser.screenshot())
    follow(browser, "Answer queries")

    for side in (LEFT, RIGHT, LEFT, RIGHT):
        chosen.add(next_pair()[side])
        browser.press(("ArrowLeft", "ArrowRight")[side])
    find(browser, "#stage", "Training has finished")
    find(browser, "#commands", f"rather eval {tmp_path / 'run'}")
    watch(browser, "#stage video", laps=0)
    (tmp_path / "finished.png").write_bytes(browser.screenshot())
    browser.visit("about:blank")
    assert served.process.wait(60) == 0
    assert winners() == chosen
