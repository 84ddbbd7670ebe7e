"""`rather text label`, with the test as its raters."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from harness import Served, until
from tiny import save_rows

import rather
from rather.feedback.answers import Choice
from rather.feedback.store import Store
from rather.runs.folder import RunFolder

REPLIES = ["    return x", "b", "c", "d"]


@pytest.fixture
def data(tmp_path):
    return save_rows(tmp_path / "a.jsonl", [{"prompt": f"Why {n}?", "replies": REPLIES} for n in range(2)])


@pytest.fixture
def folder(tmp_path):
    return RunFolder(tmp_path / "labels")


@contextmanager
def labelling(data, folder, **settings):
    """The store, once both rows have been asked about."""
    (folder.path / "progress.json").unlink(missing_ok=True)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(rather.text.label, data, out=folder.path, port=0, no_browser=True, **settings)
        until(lambda: (call.done() and call.result()) or (folder.path / "progress.json").exists())
        with Store(folder.store) as store:
            try:
                until(lambda: store.query_count() == 2)
                yield store
            finally:
                store.done = True
        call.result()


def answer(store, query, best, rater="owner"):
    store.record(f"{query} {best}", query, rater, Choice(best=best), revise=True)


def test_all_of_a_rows_replies_are_shown_and_the_best_of_them_ties_no_others(data, folder):
    with labelling(data, folder) as store:
        assert [store.view(item)["text"] for item in store.query(1).items] == REPLIES
        answer(store, 1, 2)
    (row,) = rather.text.convert(folder.path)
    assert (row["replies"], row["ranks"], row["best_only"]) == (REPLIES, [1, 1, 0, 1], True)


def test_replies_that_k_leaves_out_are_reported(data, folder, capsys):
    with labelling(data, folder, k=2, quiet=True):
        pass
    assert "Only 2 replies are shown of 2 rows that have more. Add --k 4" in capsys.readouterr().err


def test_it_says_when_only_another_rater_can_go_on(data, folder, capsys):
    with labelling(data, folder, overlap=1) as store:
        store.roster.invite("ann")
        answer(store, 1, 0)
        answer(store, 2, 0)
        until(lambda: folder.read_progress().labels == 2 and folder.read_progress().exhausted)
        assert not folder.read_progress().finished
    assert "some by a second rater" in capsys.readouterr().err


def test_excluded_and_undone_answers_reach_neither_convert_nor_a_reward(data, folder, language, tmp_path):
    with labelling(data, folder) as store:
        answer(store, 1, 0)
        answer(store, 1, 1, "ann")
        answer(store, 1, 3)
        store.undo("undo", 1, "owner", "1 3")
        answer(store, 2, 1, "ann")
    settings = {"model": language["bert"], "epochs": 1, "out": tmp_path / "reward", "quiet": True}
    rather.text.reward(folder.path, **settings)
    with Store(folder.store) as store:
        store.roster.exclude("ann", True)
    (row,) = rather.text.convert(folder.path)
    assert row["ranks"] == [0, 1, 1, 1] and "votes" not in row
    with pytest.raises(rather.RatherError, match="other data"):
        rather.text.reward(folder.path, **settings)


@pytest.mark.parametrize("left", [None, b""])
def test_a_lost_store_is_refused_and_never_made_again(data, folder, left):
    with labelling(data, folder):
        pass
    folder.store.unlink() if left is None else folder.store.write_bytes(left)
    with pytest.raises(rather.RatherError, match=r"labels\.db"):
        list(rather.text.convert(folder.path))
    with pytest.raises(rather.RatherError, match=r"labels\.db"):
        rather.text.label(data, out=folder.path, port=0, no_browser=True)
    assert (folder.store.read_bytes() if folder.store.exists() else None) == left


def test_a_used_up_folder_reopens_and_its_last_answer_can_be_corrected_until_another_command_takes_over(data, folder):
    with labelling(data, folder) as store:
        answer(store, 1, 0)
        answer(store, 2, 0)
    with Served("text", "label", data, "--out", folder.path, "--port", 0) as served, Store(folder.store) as store:

        def shown():
            return client.get("/progress", params={"page": "tab"}).json() and folder.read_progress()

        with served.client() as client:
            until(lambda: "Open the page" in served.errors)
            store.undo("undo", 2, "owner", "2 0")
            until(lambda: not shown().finished)
            answer(store, 2, 3)
            until(lambda: shown().finished and not folder.in_training)
            rather.text.label(data, out=folder.path, port=int(served.origin.rpartition(":")[2]), no_browser=True)
        assert served.process.wait(30) == 0
        again = shlex.join(["label", str(data), "--out", str(folder.path), "--port", served.origin.rpartition(":")[2]])
        assert again in served.errors and f"text reward {folder.path}" in served.errors
    assert [row["ranks"].index(0) for row in rather.text.convert(folder.path)] == [0, 3]


def test_a_selector_chooses_among_a_rows_replies_and_no_row_is_asked_twice(data, folder):
    def last(scores, k, rng):
        return np.arange(scores.shape[1])[-k:]

    class Last:
        def __call__(self, scores, k, rng):
            return last(scores, k, rng)

    for selector in (Last, last, "random"):
        with labelling(data, folder, selector=selector) as store:
            until(lambda: folder.read_progress().exhausted)
            assert [store.view(item)["text"] for item in store.query(2).items] == REPLIES[2:]
            assert (store.query_count(), store.query(2).origins) == (2, ("file:a.jsonl",) * 2)


@pytest.mark.parametrize(
    ("settings", "error"), [({"selector": "best"}, "selector 'best'"), ({"selector": "random", "k": 4}, "over 4")]
)
def test_a_selector_that_cannot_be_used_is_refused(data, folder, settings, error):
    with pytest.raises(rather.RatherError, match=error):
        rather.text.label(data, out=folder.path, port=0, no_browser=True, **settings)
    assert not folder.path.exists()
