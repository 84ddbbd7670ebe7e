import ctypes.util
import gc
import shutil
import sys

import harness
import pytest
import two_nodes  # noqa: F401 (keeps Ray on loopback, whichever test imports it first)
from hypothesis import settings
from installed import require

import rather
from rather.feedback.store import Store

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection searches every library that the tests import


@pytest.fixture(scope="session")
def chromium():
    require("chromium", harness.find_chromium())
    with harness.chromium() as browser:
        yield browser


@pytest.fixture
def opengl():
    require("libegl1 or libosmesa6", sys.platform != "linux" or any(map(ctypes.util.find_library, ("EGL", "OSMesa"))))


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "labels.db", create=True) as store:
        yield store


@pytest.fixture(scope="session")
def _finished_run(tmp_path_factory):
    settings = {"teacher": "crowd", "labels": 20, "answer": "choice,ranking,graded,rating,marks", "k": 3}
    return rather.teach("Pendulum-v1", steps=3000, out=tmp_path_factory.mktemp("run"), quiet=True, **settings)


@pytest.fixture
def run(_finished_run, tmp_path):
    """A copy of a short, finished Pendulum run, with every kind of answer from five simulated raters."""
    return rather.Run(shutil.copytree(_finished_run.path, tmp_path / "run"))


@pytest.fixture(scope="session")
def language(tmp_path_factory):
    """Tiny models by their kind, and a file of "pairs"."""
    import tiny
    import torch

    torch.set_num_threads(1)  # other workers have the other cores
    folder = tmp_path_factory.mktemp("language")
    models = {kind: tiny.save_model(kind, folder / kind) for kind in ("gpt2", "chat", "bert")}
    return models | {"pairs": tiny.save_pairs(folder / "pairs.jsonl")}
