"""The main job in Chromium: a script judges each pair from its pixels, and answers by key every 2 s."""

import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Served, chromium, mean_return

import rather
from rather.runs.folder import RunFolder

ANSWERS, PACE, SEEDS = 40, 2.0, range(3)
ALIKE = 0.002  # a difference in squared tilt that the eye would not see


def open_page(browser, url, **options):
    page = browser.new_context(**options).new_page()
    page.add_init_script(path=Path(__file__).with_name("pixel_judge.js"))
    page.goto(url)
    page.evaluate("judge.playing()")
    return page


def answer(page, count, pace=PACE):
    for _ in range(count):
        due = time.monotonic() + pace
        left, right = page.evaluate("judge.watch()")
        time.sleep(max(0, due - time.monotonic()))
        page.wait_for_selector('#stage[data-ready="true"]')
        page.keyboard.press("ArrowDown" if abs(left - right) < ALIKE else "ArrowLeft" if left < right else "ArrowRight")


if __name__ == "__main__":
    waits = []
    with chromium() as browser:
        for seed in SEEDS:
            started = time.monotonic()
            with (
                tempfile.TemporaryDirectory() as out,
                Served("teach", "Pendulum-v1", "--labels", ANSWERS, "--seed", seed, "--out", out) as served,
            ):
                page = open_page(browser, served.url)
                first_pair = time.monotonic() - started
                answer(page, ANSWERS)
                answered = time.monotonic()
                page.get_by_label("The finished agent").wait_for(timeout=0)
                finished = time.monotonic()
                own = page.evaluate("judge.waits")
                # The last few pairs show the trained agent, so the page asks the rater to wait until there is one.
                pause = own.pop(ANSWERS - RunFolder(out).read_progress().final_labels - 1)
                waits += own
                page.close()
                served.process.wait()
                print(
                    f"seed {seed}: first pair after {first_pair:.1f} s, {pause / 1000:.1f} s before the last checks, "
                    f"finished {finished - answered:.0f} s after them, return {mean_return(rather.Run(out))}",
                    flush=True,
                )
    median, high, worst = np.percentile(waits, [50, 95, 100])
    print(f"key to next pair, {len(waits)} presses: median {median:.0f} ms, p95 {high:.0f} ms, worst {worst:.0f} ms")
