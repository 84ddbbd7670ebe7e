"""What the benchmarks and the tests share: the command as a process, Chromium, and runs over seeds."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from urllib.parse import parse_qs, urlsplit

import httpx

import rather

RATHER = [sys.executable, "-m", "rather"]


class Served:
    """A `rather` command that serves a page, from the moment that it prints the URL."""

    def __init__(self, *arguments, command=RATHER, **options):
        words = [*command, *map(str, arguments), "--no-browser"]
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=self._errors, text=True, **options)
        self.url = self.process.stdout.readline().strip()
        if not self.url:
            raise RuntimeError(f"rather exited with {self.process.wait()}: {self.errors}")
        parts = urlsplit(self.url)
        self.origin, self.token = f"{parts.scheme}://{parts.netloc}", parse_qs(parts.query)["token"][0]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.communicate()

    @property
    def errors(self):
        self._errors.seek(0)
        return self._errors.read()

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token or self.token}"}
        return httpx.Client(
            base_url=f"{self.origin}/api/v1", headers=headers, timeout=30, trust_env=False, verify=False
        )


def until(condition, seconds=60):
    """Waits for a true value, and returns it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(0.05)
    return value


def find_chromium():
    # The system's, because Playwright's own build plays no H.264.
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--disable-gpu"])
        yield browser
        browser.close()


def over_seeds(measure, seeds, env, **settings):
    """`measure(run)` of a run with each seed, on every core."""
    with ProcessPoolExecutor(os.cpu_count(), get_context("spawn")) as pool:
        return list(pool.map(partial(_measured, measure, env, settings), seeds))


def _measured(measure, env, settings, seed):
    with tempfile.TemporaryDirectory() as out:
        return measure(rather.teach(env, seed=seed, out=out, quiet=True, **settings))


def mean_return(run):
    return round(run.evaluate(50).mean_return)
