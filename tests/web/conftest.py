from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import Served
from playwright.sync_api import expect
from staging import Staged

from rather.web import server

expect.set_options(timeout=30_000)


@pytest.fixture
def teach(tmp_path):
    """Starts `rather teach` on a toy, for a person."""
    with ExitStack() as running:

        def start(*options):
            words = ("teach", "toys:Slider-v0", "--steps", 3000, "--out", tmp_path / "run", "--port", 0, *options)
            return running.enter_context(Served(*words, cwd=Path(__file__).parents[1]))

        yield start


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """Serves a new run, whose queries and progress the test sets."""
    runs = []

    def start(**options):
        runs.append(Staged(tmp_path / f"staged-{len(runs)}", **options))
        return runs[-1]

    yield start
    monkeypatch.setattr(server, "FAREWELL_SECONDS", 0)  # the pages are closed by now
    for run in runs:
        with run.store:
            run.stop()


@pytest.fixture
def visit(chromium):
    """Opens a URL in a browser of its own. Any error in a script, or breach of the policy, fails the test."""
    contexts, errors = [], []

    def open_page(url, **device):
        contexts.append(chromium.new_context(**device))
        contexts[-1].on("weberror", lambda error: errors.append(error.error))
        contexts[-1].on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        page = contexts[-1].new_page()
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
