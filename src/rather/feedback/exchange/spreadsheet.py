"""CSV: labels to read and edit in a spreadsheet. Items appear by id only."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rather.errors import RatherError
from rather.feedback.answers import KINDS, Answer, Skip
from rather.feedback.answers.base import LETTERS
from rather.feedback.exchange.lines import CROWDED, read_table
from rather.feedback.exchange.rows import Row

COLUMNS = ("query", "kind", "rater", "answer", "items", "shown", "milliseconds", "step", "gold", "excluded", "time")
REQUIRED = COLUMNS[:5]
WHOLE_NUMBERS = ("query", "milliseconds", "step", "gold", "excluded")


def to_bytes(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    for row in rows:
        cells = {
            "rater": as_text(row.rater),
            "answer": str(row.answer),
            "items": " ".join(row.items),
            "shown": " ".join(LETTERS[index] for index in row.shown),
            "gold": int(row.gold),
            "excluded": int(row.excluded),
            "time": datetime.fromtimestamp(row.time or 0, UTC).isoformat(timespec="seconds"),
        }
        writer.writerow(row.model_dump() | cells)
    return text.getvalue().encode("utf-8-sig")  # the mark tells Excel that this is UTF-8


def read(path: Path) -> list[Row]:
    rows = []
    for line, cells in read_table(path, {*REQUIRED}.issubset, f"the columns {', '.join(REQUIRED)}. Add it"):
        place = f"{path}, line {line}"
        if cells is None:
            raise RatherError(f"{place} has {CROWDED}.")
        rows.append(Row.at(place, _fields({name: cell for name, cell in cells.items() if cell}, place)))
    return rows


def _fields(cells: dict[str, str], place: str) -> dict[str, Any]:
    if empty := [name for name in REQUIRED if name not in cells]:
        raise RatherError(f"{place}: the {empty[0]} cell is empty. Fill it, or delete the row.")
    kind = cells["kind"].lower()
    return {
        **cells,
        **{name: _whole_number(cells[name]) for name in WHOLE_NUMBERS if name in cells},
        "kind": kind,
        "rater": _unquoted(cells["rater"]),
        "answer": _answer(kind, cells["answer"], place),
        "items": cells["items"].lower().split(),
        "shown": [LETTERS.find(letter) for letter in cells.get("shown", "").upper().split()],
    }


def _answer(kind: str, cell: str, place: str) -> Answer:
    text = " ".join(cell.upper().split())
    try:
        return Skip() if text == "SKIP" or kind not in KINDS else KINDS[kind].from_text(text)
    except ValueError:
        raise RatherError(f"{place}: {cell!r:.60} is no {kind} answer. Write it like {KINDS[kind].example}.") from None


def _whole_number(cell: str) -> str:
    """These columns hold whole numbers, so a mark before three digits can only group thousands."""
    match = re.fullmatch(r"([1-9]\d{0,2}(?:[,.'\s]\d{3})+|\d+)(?:[,.]0{1,2})?", cell)
    return re.sub(r"\D", "", match[1]) if match else cell


def as_text(text: str) -> str:
    """With apostrophes that stop a spreadsheet from taking =SUM(…) as a formula, or 007 as a number."""
    # One that is set to another separator would start a new cell after a comma, a semicolon or a tab.
    return ("" if text[:1].isalpha() else "'") + re.sub("([,;\t])", r"\1'", text)


def _unquoted(cell: str) -> str:
    return re.sub("([,;])'", r"\1", cell).removeprefix("'")
