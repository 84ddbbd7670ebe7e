import csv
import io
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rather.feedback.answers import Choice
from rather.feedback.exchange import spreadsheet
from rather.feedback.exchange.rows import Row


@pytest.mark.parametrize(
    "text",
    [
        "Slow down, please; it is -5 outside, @Ann",
        '"Yes," she said.',
        "42",
        "1. Boil\n2. Pour,\tthen wait",
        "You need:\n- eggs (two)\n\t- milk\n---\nNotes\n=====",
        "    return x,-1",
        "'Tis so",
        "¿Qué?",
        "",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert spreadsheet.as_text(text) == text


@pytest.mark.parametrize("formula", ["=1+1", "+SUM(A1)", "- 2 + SUM(A1)", "@SUM(A1)", "-cmd|' /C calc'!A0"])
@pytest.mark.parametrize("before", ["", " ", "a,", "a;", 'a;"', "a\t", "a\n", "a\r"])
def test_a_formula_is_inert_whatever_the_separator(formula, before):
    file = io.StringIO()
    csv.writer(file).writerow(["first", spreadsheet.as_text(before + formula), "last"])
    for separator in ",;\t":
        cells = [cell for row in csv.reader(re.split("[\r\n]", file.getvalue()), delimiter=separator) for cell in row]
        assert len(cells) > 0 and not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


@example("Smith, Jo")
@example("a,'b;'=c")
@given(st.text("a0,;'\"=- ", min_size=1, max_size=8).filter(lambda name: name == name.strip()))
def test_a_name_comes_back_as_it_left(tmp_path_factory, name):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    row = Row(query=1, kind="choice", rater=name, answer=Choice(best=0), items=["a", "b"])
    path.write_bytes(spreadsheet.to_bytes([row]))
    assert [row.rater for row in spreadsheet.read(path)] == [name]


def test_names_are_read_with_an_apostrophe_after_every_separator(tmp_path):
    cells = {'"Smith,\' Jo"': "Smith, Jo", "'007": "007", "''Tis;''x": "'Tis;'x"}  # as format 1 was exported
    lines = ["query,kind,rater,answer,items", *(f"1,choice,{cell},A,a b" for cell in cells)]
    (tmp_path / "old.csv").write_text("\n".join(lines))
    assert [row.rater for row in spreadsheet.read(tmp_path / "old.csv")] == list(cells.values())
