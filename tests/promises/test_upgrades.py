"""Format 1, beyond opening: what its migrations must get right."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from toys import Slider

import rather
from rather.control.config.config import Config
from rather.feedback.answers import Choice
from rather.feedback.store import Store
from rather.runs.folder import RunFolder
from rather.settings import Settings

FROZEN = Path(__file__).with_name("format-1")


@pytest.fixture
def folder(tmp_path):
    return RunFolder(shutil.copytree(FROZEN / "control", tmp_path / "old"))


def layout(path):
    with closing(sqlite3.connect(path)) as raw:
        entries = raw.execute("SELECT type, name, sql FROM sqlite_schema").fetchall()
        columns = lambda table: raw.execute(f"PRAGMA table_info({table})").fetchall()  # noqa: E731
        return {name: columns(name) if kind == "table" else (sql or "").split() for kind, name, sql in entries}


def test_an_upgraded_store_is_like_a_new_one(folder, store, tmp_path):
    with Store(folder.store) as old:
        assert old.label_count() == 10
    assert layout(folder.store) == layout(tmp_path / "labels.db")


@pytest.mark.parametrize(("time", "best_of_the_later"), [(1, 1), (3, 0)])
def test_old_changes_exclusions_and_twin_names_are_kept(folder, time, best_of_the_later):
    with closing(sqlite3.connect(folder.store)) as raw, raw:
        for name, best in (("Alice", 0), ("alice", 1), ("alice", 0)):
            raw.execute("INSERT OR IGNORE INTO raters (name, excluded) VALUES (?, ?)", (name, name == "Alice"))
            values = f"key{best}", name, Choice(best=best).model_dump_json(), time if name == "Alice" else 2
            row = raw.execute("INSERT INTO answers VALUES (NULL, ?, 1, ?, ?, '[0, 1]', 1, ?)", values).lastrowid
            raw.execute("DELETE FROM labels WHERE rater = ?", (name,))
            raw.execute("INSERT INTO labels VALUES (1, ?, ?)", (name, row))
    with Store(folder.store) as store:
        assert (len(store.labels()), store.label_count()) == (12, 11)
        store.undo("undo", 1, "alice", "key0")
        assert [store.label(1, name).answer.best for name in ("Alice", "alice")] == [0, 1]
    new = rather.teach(
        Slider, teacher="oracle", labels_from=folder.path, steps=100, out=folder.path / "new", quiet=True
    )
    with Store(RunFolder(new.path).store) as store:  # where the twins are one rater
        assert store.label(1, "Alice").answer.best == best_of_the_later


def test_a_store_that_cannot_be_written_is_read_as_it_is(folder, monkeypatch):
    before = folder.store.read_bytes()
    monkeypatch.setattr("os.access", lambda *_: False)
    with Store(folder.store) as store:
        assert len(store.labels()) == 10
        with pytest.raises(rather.RatherError, match="readonly"):
            store.roster.exclude("crowd-1")
    assert folder.store.read_bytes() == before


def names(table):
    inner = {name: field.default for name, field in table.model_fields.items()}
    return {name: names(type(each)) if isinstance(each, Settings) else None for name, each in inner.items()}


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("format-*/control")), ids=lambda path: path.parent.name
)
def test_no_setting_of_a_stored_run_is_left_to_todays_default(path):
    def stored(values, wanted):
        return {name: wanted[name] and stored(values[name], wanted[name]) for name in values}

    assert stored(RunFolder(path).read_manifest()["config"], names(Config)) == names(Config)


def test_a_run_older_than_a_setting_goes_on_as_it_began(folder):
    assert "late_penalty" not in (folder.path / "config.json").read_text()
    sac = rather.resume(folder.path, env=Slider, steps=200, quiet=True).config.sac
    assert (sac.early_penalty, sac.late_penalty) == (1, 1)
