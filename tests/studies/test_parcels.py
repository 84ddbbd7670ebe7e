"""What a Ray worker is sent is enough, with the driver's files out of its reach."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

import rather
from rather.api.labels import write_labels
from rather.feedback.store import Store
from rather.studies import cluster


@pytest.fixture
def apart(tmp_path, monkeypatch):
    """A folder that a stand-in for Ray hides while each job runs, as on a node that shares no disk."""
    home = tmp_path / "home"
    home.mkdir()

    def remote(function):
        def call(*arguments, **inputs):
            home.rename(tmp_path / "hidden")
            try:
                ending = function(*arguments, **inputs)
            finally:
                (tmp_path / "hidden").rename(home)
            return lambda: ending

        return SimpleNamespace(remote=call)

    @contextmanager
    def connected(address):
        calls = {"put": lambda value: value, "wait": lambda tasks: (tasks[:1], []), "get": lambda task: task()}
        yield SimpleNamespace(remote=lambda **_: remote, **calls)

    monkeypatch.setattr(cluster, "connected", connected)
    return home


def study(home, text):
    (home / "study.toml").write_text(text)
    result = rather.study(home / "study.toml", out=home / "out", ray="stand-in", quiet=True)
    assert result.failures == {} and result.is_done(result.cells[0])
    return home / "out/runs" / result.cells[0].run


def test_a_csv_travels_with_its_clips_and_films(run, apart):
    with Store(run.path / "labels.db") as store:
        table, film = write_labels(store, apart)[1], f"films/{store.query(1).items[0]}.mp4"
    (apart / "films").mkdir()
    (apart / film).write_bytes(b"film")
    base = f"env = 'Pendulum-v1', teacher = 'oracle', steps = 200, labels_from = '{table}'"
    folder = study(apart, f"seeds = 1\nepisodes = 1\nbase = {{ {base} }}")
    assert rather.Run(folder).status()["labels"] == 20 and (folder / film).read_bytes() == b"film"
    assert rather.Run(folder).config.labels_from == str(table)


def test_a_text_study_travels_with_its_data_and_models_and_can_be_scored_again(language, apart):
    data = shutil.copy(language["pairs"], apart)
    bert, gpt2 = (shutil.copytree(language[kind], apart / kind) for kind in ("bert", "gpt2"))
    text = f"""
    kind = "text"
    seeds = 1
    base.reward = {{ data = '{data}', test = '{data}', model = '{bert}', batch = 2, epochs = 0.05 }}
    base.train = {{ data = '{data}', model = '{gpt2}', steps = 1, reply_tokens = 4 }}
    base.eval = {{ data = '{data}', judge = "tiny:goodness" }}
    """
    for episodes in (4, 6):
        folder = study(apart, f"episodes = {episodes}{text}")
    config = json.loads((folder / "policy/rather.json").read_text())["config"]
    assert [Path(config["model"]), Path(config["reward"])] == [gpt2.resolve(), folder.resolve() / "reward"]
