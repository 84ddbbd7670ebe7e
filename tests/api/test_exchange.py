import csv
import io
import json
from dataclasses import replace

import gymnasium as gym
import pytest

import rather
from rather import RatherError
from rather.api.labels import read_labels, write_labels
from rather.control.envs.spaces import Spaces
from rather.feedback.answers import Choice, Ranking
from rather.feedback.exchange import spreadsheet
from rather.feedback.store import Store

NAMES = ["=SUM(A1)", "+1", "@x", "007", "'quoted", 'a;=1,"b"', "Zoë", "None"]


@pytest.fixture
def export(run):
    with Store(run.path / "labels.db") as store:
        for name in NAMES:
            store.record("key", 1, name, Choice(best=1), shown=[2, 0, 1], seconds=1.234)
        store.roster.exclude("007")
        (run.path / "out").mkdir()
        return write_labels(store, run.path / "out")[0].parent


def contents(run):
    with Store(run.path / "labels.db") as store:
        labels = [replace(label, time=0, key="") for label in store.labels()]
        return (labels, store.roster.all(), [store.item(id).view for label in labels for id in label.query.items])


def rows(path):
    return [row.model_dump() for row in spreadsheet.read(path)]


@pytest.mark.parametrize("source", ["..", ".", "labels.jsonl", "labels.csv"])
def test_a_new_run_starts_from_anothers_labels(run, export, tmp_path, source):
    settings = {"teacher": "oracle", "steps": 1000, "quiet": True}
    new = rather.teach("Pendulum-v1", labels_from=export / source, out=tmp_path / "new", **settings)
    assert contents(new) == contents(run)
    assert rather.load_reward(new).informed
    assert new.import_labels(export / source) == 0


def test_imported_labels_count_toward_the_total(run, tmp_path):
    settings = {"teacher": "oracle", "labels_from": run, "steps": 1500, "quiet": True, "out": tmp_path / "new"}
    with pytest.raises(RatherError, match="use --labels 24"):
        rather.teach("Pendulum-v1", labels=4, **settings)
    with pytest.raises(RatherError, match="space is not that of"):
        rather.teach("CartPole-v1", **settings)
    assert rather.teach("Pendulum-v1", labels=24, **settings).status()["labels"] == 24


def test_json_lines_hold_the_clips(export):
    item = json.loads((export / "labels.jsonl").read_text().splitlines()[0])["items"][0]
    assert (len(item["observations"]), len(item["actions"]), item["terminated"]) == (31, 30, False)


@pytest.mark.parametrize("delimiter", ",;")
def test_exported_text_is_never_a_formula(export, delimiter):
    text = (export / "labels.csv").read_text(encoding="utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@", "0" * 2))]


def resave(table, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(table)
    return text.getvalue()


@pytest.mark.parametrize(
    "save",
    [
        lambda table: resave(table, delimiter=";"),
        lambda table: resave(table, delimiter="\t", lineterminator="\r"),
        lambda table: "\ufeff" + resave(table, quoting=csv.QUOTE_ALL),
        lambda table: "sep=;\nMy labels;;\n\n" + resave(table, delimiter=";") + ";;;\n\n",
        lambda table: resave([[f" {name.title()} " for name in table[0]], *table[1:]]),
        lambda table: resave([[*reversed(row), "note", ""] for row in table]),
        lambda table: resave([table[0], *([*row[:3], row[3].lower(), *row[4:]] for row in table[1:])]),
        lambda table: resave(table, delimiter=";").replace(";1234;", ";1.234;").replace(";0;1;", ";FALSE;TRUE;"),
        lambda table: resave(table).replace(",1234,", ",1.234E+03,"),
        lambda table: resave(table).replace(",1234,", ",1234.0,").replace(",0,1,", ",0.0,1.0,"),
    ],
)
def test_a_csv_as_a_spreadsheet_saves_it_reads_the_same(export, save):
    with (export / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        (export / "saved.csv").write_bytes(save(list(csv.reader(file))).encode())
    assert rows(export / "saved.csv") == rows(export / "labels.csv")


def test_an_edited_answer_is_imported_and_trained_on(run, export):
    path = export / "labels.csv"
    path.write_bytes(path.read_bytes().replace(b"None,B", b"None,C"))
    assert run.import_labels(path) == 1
    assert [label.answer for label in contents(run)[0] if label.rater == "None"] == [Choice(best=2)]
    assert rather.resume(run, steps=3200, quiet=True).status()["total_labels"] == 20 + len(NAMES) - 1  # one is excluded


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("labels.csv", b"None,B", b"None,maybe", r"line 29: 'maybe' is no choice answer"),
        ("labels.csv", b"None,B", b"None,F", "line 29: That answer does not fit"),
        ("labels.csv", b"None,B", b"None,", "line 29: the answer cell is empty"),
        ("labels.csv", b"None,B", b"'007,A", "line 29: 007 has another answer"),
        ("labels.csv", b"None,B,clip-", b"None,B,clip-x", "line 29: This run has no clip-x"),
        ("labels.csv", b"None,B", b"Nobody,B", "line 29: This is None's answer under a new name"),
        ("labels.csv", b"rater,", b"who,", "no header row"),
        ("labels.csv", "ë".encode(), "ë".encode("cp1252"), "not UTF-8"),
        ("labels.jsonl", b'"actions"', b'"moves"', "line 1: 'actions' is missing"),
        ("labels.jsonl", b'"id": "', b'"id": "../', "line 1: items"),
        ("labels.jsonl", b'{"query"', b"[" * 100_000, "line 1 is not a label"),
    ],
)
def test_a_bad_file_names_its_line_and_changes_nothing(run, export, name, old, new, message):
    before, path = contents(run), export / name
    path.write_bytes(path.read_bytes().replace(b"'@x,B", b"'@x,A").replace(old, new))
    with pytest.raises(RatherError, match=message):
        run.import_labels(path)
    assert contents(run) == before


def test_labels_of_another_environment_are_refused(export):
    other = gym.make("MountainCarContinuous-v0")
    with pytest.raises(RatherError, match=r"expected shape \(2,\)"):
        read_labels(export, Spaces.of(other.observation_space, other.action_space))


def test_an_old_export_does_not_undo_what_has_happened_since(run, export):
    with Store(run.path / "labels.db") as store:
        store.record("changed", 1, "None", Choice(best=0), revise=True)
        store.record("undone", 1, "Zoë", None)
        store.roster.exclude("007", False)
    before = contents(run)
    with pytest.warns(UserWarning, match=r"2 row\(s\) were left out"):
        assert run.import_labels(export / "labels.csv") == 0
    assert contents(run) == before


def test_an_imported_edit_can_be_edited_back(run, export):
    (export / "edited.csv").write_bytes((export / "labels.csv").read_bytes().replace(b"None,B", b"None,C"))
    assert [run.import_labels(export / name) for name in ("edited.csv", "labels.csv")] == [1, 1]


def test_films_travel_with_exported_labels(run, tmp_path):
    with Store(run.path / "labels.db") as store:
        film = f"films/{store.query(1).items[0]}.mp4"
    (run.path / "films").mkdir()
    (run.path / film).write_bytes(b"film")
    labels = run.export()[1]
    new = rather.teach("Pendulum-v1", teacher="oracle", steps=500, labels_from=labels, out=tmp_path / "new", quiet=True)
    assert (new.path / film).read_bytes() == b"film"


def export_again(run, export):
    with Store(run.path / "labels.db") as store:
        return [path.name for path in write_labels(store, export)]


def edit(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def answer_of(run, rater):
    with Store(run.path / "labels.db") as store:
        label = store.label(1, rater)
    return label and str(label.answer)


JSON_ANSWER = b'"None", "answer": {"kind": "choice", "best": '


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("labels.csv", b"None,B", b"None,C"), ("labels.jsonl", JSON_ANSWER + b"1", JSON_ANSWER + b"2")],
)
def test_an_edit_outlives_exports_until_it_is_imported(run, export, name, old, new):
    edit(export / name, old, new)
    for _ in range(2):
        with pytest.warns(UserWarning, match=rf"{name} was kept, as it holds edits .* line 2[89]"):
            assert name.replace(".", "-2.") in export_again(run, export)
    assert len(list(export.iterdir())) == 3
    assert run.import_labels(export / name) == 1 and answer_of(run, "None") == "C"
    assert export_again(run, export) == ["labels.jsonl", "labels.csv"]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("labels.csv", b"origins\r\n", b"origins,notes\r\n"),
        ("labels.csv", b"\r\n2,", b",look again\r\n2,"),
        ("labels.csv", b"query,", b"Checked on Monday\nquery,"),
        ("labels.csv", b",0,0,2", b",0,1,2"),
        ("labels.csv", b",0,0,2", b",1,0,2"),
        ("labels.csv", b"None,B", b"None,maybe"),
        ("labels.csv", b"None,B", b"Somebody,B"),
        ("labels.csv", b"clip-", b"clip-other"),
        ("labels.csv", "ë".encode(), "ë".encode("cp1252")),
        ("labels.jsonl", b'{"query"', b'{"note": "odd", "query"'),
        ("labels.jsonl", b'"terminated": false', b'"terminated": true'),
        ("labels.jsonl", b'"id": "clip-', b'"id": "clip-other'),
        ("labels.jsonl", b'{"query"', b'[]\n{"query"'),
    ],
)
def test_an_export_overwrites_nothing_that_the_store_lacks(run, export, name, old, new):
    fresh = (export / name).read_bytes()
    edit(export / name, old, new)
    edited = (export / name).read_bytes()
    with pytest.warns(UserWarning, match=f"{name} was kept"):
        export_again(run, export)
    assert (export / name).read_bytes() == edited and (export / name.replace(".", "-2.")).read_bytes() == fresh


def test_a_store_from_an_old_copy_does_not_shorten_the_export(run, export, tmp_path):
    old = (run.path / "labels.db").read_bytes()
    with Store(run.path / "labels.db") as store:
        store.record("later", 1, "Late", Choice(best=0))
    export_again(run, export)
    (run.path / "labels.db").write_bytes(old)
    with pytest.warns(UserWarning, match="was kept"):
        assert export_again(run, export) == ["labels-2.jsonl", "labels-2.csv"]
    assert run.import_labels(export) == 1 and answer_of(run, "Late") == "A"


def test_an_unedited_export_is_replaced_whatever_raters_have_done_since(run, export):
    with Store(run.path / "labels.db") as store:
        store.record("changed", 1, "None", Choice(best=0), revise=True)
        store.undo("undone", 1, "Zoë", "key")
        store.roster.exclude("+1")
    assert export_again(run, export) == ["labels.jsonl", "labels.csv"]
    assert b"None,A" in (export / "labels.csv").read_bytes()


def test_an_edit_back_to_an_earlier_answer_is_an_edit(run, export):
    with Store(run.path / "labels.db") as store:
        store.record("changed", 1, "None", Choice(best=0), revise=True)
    export_again(run, export)
    edit(export / "labels.csv", b"None,A", b"None,B")
    with pytest.warns(UserWarning, match="was kept"):
        export_again(run, export)
    assert run.import_labels(export / "labels.csv") == 1 and answer_of(run, "None") == "B"


def test_an_import_that_a_rater_undid_is_not_made_again(run, export):
    edit(export / "labels.csv", b"None,B", b"None,C")
    run.import_labels(export / "labels.csv")
    with Store(run.path / "labels.db") as store:
        store.undo("undone", 1, "None", store.label(1, "None").key)
    with pytest.warns(UserWarning, match=r"1 row\(s\) were left out"):
        assert run.import_labels(export / "labels.csv") == 0 and answer_of(run, "None") == "B"


def test_ranks_with_gaps_are_not_taken_for_an_edit(run, export):
    with Store(run.path / "labels.db") as store:
        store.record("gaps", 2, "None", Ranking(ranks=[0, 2, 2]))
    assert export_again(run, export) == export_again(run, export) == ["labels.jsonl", "labels.csv"]
    assert run.import_labels(export / "labels.csv") == 0


def test_a_numbered_export_finds_its_clips(run, export):
    (export / "labels.jsonl").write_text("my own notes")
    with pytest.warns(UserWarning, match="cannot be read as labels"):
        export_again(run, export)
    pendulum = gym.make("Pendulum-v1")
    found, items = read_labels(export / "labels.csv", Spaces.of(pendulum.observation_space, pendulum.action_space))
    assert items.keys() == {id for row in found for id in row.items}


def test_a_name_in_another_case_or_form_is_the_same_rater(run, export):
    edit(export / "labels.csv", b"None,B", b"nONE,C")
    edit(export / "labels.csv", "Zoë".encode(), "Zoe\N{COMBINING DIAERESIS}".encode())
    assert run.import_labels(export / "labels.csv") == 1
    assert answer_of(run, "None") == "C" and run.import_labels(export / "labels.csv") == 0


def test_two_spellings_of_a_new_name_cannot_disagree(run, export):
    header, *_, last = (export / "labels.csv").read_text(encoding="utf-8-sig").splitlines()
    lines = [header, last, last.replace("None,B", "Ann,A"), last.replace("None,B", "ANN,C")]
    (export / "new.csv").write_text("\n".join(lines))
    with pytest.raises(RatherError, match="line 4: Ann has another answer"):
        run.import_labels(export / "new.csv")
