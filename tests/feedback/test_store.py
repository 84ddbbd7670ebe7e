import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from toys import ask

from rather.errors import RatherError, StorageError
from rather.feedback.answers import Choice, Marks, Rating, Skip
from rather.feedback.records import OWNER, Item
from rather.feedback.store import AlreadyAnswered, Conflict, Store

LEFT, RIGHT = Choice(best=0), Choice(best=1)


def test_a_retry_is_stored_once_even_from_many_threads(store):
    query = ask(store)
    with ThreadPoolExecutor(8) as pool:
        new = list(pool.map(lambda _: store.record("key", query, "a", LEFT), range(40)))
    assert (sum(new), store.label_count()) == (1, 1)


def test_a_second_tab_cannot_answer_again_unless_it_revises(store):
    query = ask(store)
    store.record("1", query, "a", LEFT)
    with pytest.raises(AlreadyAnswered):
        store.record("2", query, "a", RIGHT)
    store.record("3", query, "a", RIGHT, revise=True)
    assert [label.answer for label in store.labels()] == [RIGHT]
    assert store.label_count() == 1


def test_undo_is_a_new_record_and_reopens_the_query(store, tmp_path):
    query = ask(store)
    store.record("1", query, "a", LEFT)
    store.record("2", query, "a", None)
    assert not store.record("1", query, "a", LEFT)  # a late retry does not bring it back
    assert (store.label_count(), store.leases.take("a", 1, 60)) == (0, [query])
    with closing(sqlite3.connect(tmp_path / "labels.db")) as raw:
        assert raw.execute("SELECT count(*) FROM answers").fetchone() == (2,)
        assert raw.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        with pytest.raises(sqlite3.IntegrityError):
            raw.execute("DELETE FROM answers")


def test_undo_steps_back_through_changes_and_answers(store):
    first, second = ask(store), ask(store)
    store.record("1", first, "a", LEFT, seconds=3)
    store.record("2", second, "a", LEFT)
    store.record("3", first, "a", RIGHT, revise=True)
    seen = []
    while history := store.history("a", 1):
        seen.append((history[0].query.id, history[0].answer, history[0].seconds))
        assert store.undo(f"undo-{len(seen)}", history[0].query.id, "a", history[0].key)
    assert seen == [(first, RIGHT, None), (second, LEFT, None), (first, LEFT, 3)]
    assert not store.undo("undo-1", first, "a", "3")
    with pytest.raises(Conflict):
        store.undo("again", first, "a", "3")


@pytest.mark.parametrize(("one", "other"), [("Alice", "alice"), ("Zo\u00eb", "ZOE\u0308")])
def test_spellings_of_a_name_are_one_rater(store, one, other):
    assert {store.roster.holder(store.roster.invite(name)) for name in (one, other)} == {one}
    store.record("1", ask(store), one, LEFT)
    store.record("2", 1, other, RIGHT, revise=True)
    assert [(label.rater, label.answer) for label in store.labels()] == [(one, RIGHT)]


@pytest.mark.parametrize(
    ("kind", "k", "answer"),
    [("choice", 2, Choice(best=2)), ("choice", 2, Rating(rating=1)), ("marks", 1, Marks(marks=[1, 0]))],
)
def test_an_answer_must_fit_its_query(store, kind, k, answer):
    with pytest.raises(RatherError, match="does not fit"):
        store.record("1", ask(store, kind, k), "a", answer)


def test_a_full_disk_is_named_and_loses_nothing(store):
    store.record("1", ask(store), "a", LEFT)
    store._db.rows("PRAGMA max_page_count = 1")
    with pytest.raises(StorageError, match="disk is full"):
        store.ask("rating", [Item("big", bytes(10**6), {})], step=0)
    assert (store.label_count(), store.query_count()) == (1, 1)


def test_a_newer_or_damaged_store_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "new.db")) as raw:
        raw.execute("PRAGMA user_version = 99")
    with pytest.raises(RatherError, match="newer Rather"):
        Store(tmp_path / "new.db")
    (tmp_path / "bad.db").write_text("not a database" * 100)
    with pytest.raises(RatherError, match="not a database"):
        Store(tmp_path / "bad.db")


def test_sides_are_balanced_and_stable(store):
    with store.transaction():
        queries = [store.query(ask(store)) for _ in range(400)]
    firsts = [store.sides(query, "a")[0] for query in queries]
    assert 140 < sum(firsts) < 260
    assert firsts == [store.sides(query, "a")[0] for query in queries]


class TestLeases:
    @pytest.fixture(autouse=True)
    def raters(self, store):
        for name in "abc":
            store.roster.add(name)

    def test_raters_get_different_queries_and_keep_them(self, store):
        for _ in range(5):
            ask(store)
        assert [store.leases.take(name, 2, 60) for name in "aba"] == [[1, 2], [3, 4], [1, 2]]
        assert (store.leases.spare(), store.leases.holders()) == (1, 2)

    def test_a_lease_expires_and_the_late_answer_still_counts(self, store):
        query = ask(store)
        assert store.leases.take("a", 1, seconds=0) == store.leases.take("b", 1, 60) == [query]
        store.record("1", query, "a", LEFT)
        assert store.label_count() == 1

    def test_a_shared_query_goes_to_two_raters_once_there_are_two(self, store):
        store.record("1", ask(store, shared=True), "a", LEFT)
        assert store.open_count() == 0
        store.roster.invite("b")
        store.record("2", ask(store, shared=True), "a", LEFT)
        assert [store.leases.take(name, 2, 60) for name in "abc"] == [[], [1, 2], []]

    @pytest.mark.parametrize("answer", [None, Skip()])
    def test_gold_ends_with_the_owners_answer(self, store, answer):
        store.record("1", ask(store), OWNER, LEFT)
        store.set_gold(1, True)
        store.record("2", 1, OWNER, answer, revise=True)
        assert not store.query(1).gold

    def test_suspect_queries_come_first(self, store):
        ordinary, suspect = ask(store), ask(store, suspect=True)
        assert store.leases.take("a", 2, 60) == [suspect, ordinary]

    def test_gold_goes_to_every_rater_among_other_queries(self, store):
        for query in (ask(store), ask(store)):
            store.record(f"{query}", query, OWNER, LEFT)
            store.set_gold(query, True)
        for _ in range(6):
            ask(store)
        assert store.leases.take("a", 6, 60) == [1, 3, 4, 5, 6, 2]
        assert store.leases.take("b", 6, 60) == [1, 7, 8, 2]

    def test_gold_needs_the_owners_answer(self, store):
        store.record("1", ask(store), OWNER, Skip())
        with pytest.raises(RatherError, match="Answer this query first"):
            store.set_gold(1, True)


def test_tokens_are_revocable_and_not_stored(store, tmp_path):
    token = store.roster.invite("a")
    assert store.roster.holder(token) == "a"
    assert token.encode() not in (tmp_path / "labels.db").read_bytes()
    store.roster.revoke("a")
    assert store.roster.holder(token) is None


@pytest.mark.parametrize("name", ["", "Owner", "a\nb", "x" * 61])
def test_bad_names_are_refused(store, name):
    with pytest.raises(RatherError, match="name"):
        store.roster.invite(name)


def test_exclusion_can_be_undone(store):
    store.record("1", ask(store), "a", LEFT)
    revision = store.revision
    store.roster.exclude("a")
    assert store.counted_labels() == [] and store.revision > revision
    assert (store.label_count(), store.open_count()) == (0, 1)
    store.roster.exclude("a", False)
    assert store.counted_labels() == store.labels() != []
    assert (store.label_count(), store.open_count()) == (1, 0)
