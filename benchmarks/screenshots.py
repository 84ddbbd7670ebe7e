"""Takes the pictures of clips in docs/images. The answers come from the scripted judge of real_path.py.

python benchmarks/screenshots.py [kinds] [dashboard] [animation]
"""

import io
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Served, chromium, until
from PIL import Image
from real_path import answer, open_page

IMAGES = Path(__file__).parents[1] / "docs/images"
ASK = ("--ask", "Swing the pendulum up and hold it there")
DESKTOP = {"viewport": {"width": 1200, "height": 740}}
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True, "color_scheme": "dark"}
ABOVE_COMMANDS = {"x": 0, "y": 0, "width": 1000, "height": 580}  # which show paths
KEYS = {"ranking": "3=1", "marks": ["Home", *"ggggggg", *["ArrowRight"] * 9, *"bbbbb"]}


def animation(browser, out):
    """A moment of a few of the pairs, and then the finished agent, each at real speed."""
    frames, durations = [], []

    def film(seconds):
        times = [time.monotonic()]
        while times[-1] < times[0] + seconds:
            frames.append(page.screenshot(type="jpeg", quality=95, clip=ABOVE_COMMANDS))
            times.append(time.monotonic())
        durations.extend((1000 * np.diff(times)).round().tolist())

    with Served("teach", "Pendulum-v1", *ASK, "--labels", 30, "--port", 0, "--out", out) as served:
        page = open_page(browser, served.url, viewport={"width": 1000, "height": 620})
        for turn in range(30):
            page.wait_for_selector('#stage[data-ready="true"]')
            if turn in (0, 6, 12, 18):
                film(1.8)
            answer(page, 1)
        page.get_by_label("The finished agent").wait_for(timeout=0)
        film(5)
        page.close()
    first, *rest = (Image.open(io.BytesIO(frame)).resize((800, 464), Image.Resampling.LANCZOS) for frame in frames)
    first.save(IMAGES / "teaching.webp", save_all=True, append_images=rest, duration=durations, loop=0, quality=70)


def dashboard(browser, out):
    with Served(
        "teach", "Pendulum-v1", *ASK, "--labels", 60, "--steps", 60_000, "--overlap", 0.5, "--port", 0, "--out", out
    ) as served:
        token = served.client().post("/owner/invites", json={"name": "rater-2"}).json()["token"]
        pages = [open_page(browser, url, **DESKTOP) for url in (served.url, f"{served.origin}/?token={token}")]
        for turn in range(46):
            answer(pages[turn % 2], 1, pace=0)
            if turn == 24:
                pages[0].wait_for_timeout(1000)
                pages[0].screenshot(path=IMAGES / "page.png")
        pages[1].close()
        pages[0].set_viewport_size({"width": 1200, "height": 3400})  # videos out of view are not drawn
        pages[0].goto(f"{served.origin}/dashboard")
        pages[0].wait_for_timeout(8000)  # for the last fit
        until(lambda: pages[0].eval_on_selector_all("video", "all => all.every(video => video.played.length)"))
        pages[0].locator("body").screenshot(path=IMAGES / "dashboard.png")
        pages[0].close()
        phone = browser.new_page(**PHONE)
        phone.goto(served.url)
        phone.goto(f"{served.origin}/dashboard")
        phone.wait_for_timeout(2000)
        phone.screenshot(path=IMAGES / "dashboard-phone.png")
        phone.close()


def kinds(browser, out):
    for kind in ("choice", "ranking", "graded", "rating", "marks"):
        kind_of_answer(browser, f"{out}/{kind}", kind)


def kind_of_answer(browser, out, kind):
    k = 4 if kind in ("choice", "ranking") else 2
    with Served("teach", "Pendulum-v1", *ASK, "--answer", kind, "--k", k, "--port", 0, "--out", out) as served:
        until(lambda: served.client().get("/progress").json()["agent_film"])
        for suffix, device in (("", DESKTOP), ("-phone", PHONE)):
            page = browser.new_page(**device)
            page.goto(served.url)
            page.wait_for_selector('#stage[data-ready="true"]')
            page.wait_for_timeout(700)
            for key in KEYS.get(kind, []):
                page.keyboard.press(key)
            page.wait_for_timeout(300)
            page.screenshot(path=IMAGES / f"{kind}{suffix}.png")
            page.close()


if __name__ == "__main__":
    with chromium() as browser, tempfile.TemporaryDirectory() as scratch:
        jobs = {job.__name__: job for job in (kinds, dashboard, animation)}
        for name in sys.argv[1:] or jobs:
            jobs[name](browser, f"{scratch}/{name}")
