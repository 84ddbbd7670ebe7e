from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import Served


@pytest.fixture
def teach(tmp_path):
    """Starts `rather teach` on a toy, for a person."""
    with ExitStack() as running:

        def start(*options):
            words = ("teach", "toys:Slider-v0", "--steps", 3000, "--out", tmp_path / "run", "--port", 0, *options)
            return running.enter_context(Served(*words, cwd=Path(__file__).parents[1]))

        yield start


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
