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

REQUIRED = ("query", "kind", "rater", "answer", "items")
COLUMNS = (*REQUIRED, "shown", "milliseconds", "step", "gold", "excluded", "time", "origins")
WHOLE_NUMBERS = ("query", "milliseconds", "step", "gold", "excluded")
# A spreadsheet that is set to another separator ignores our quotes, and starts cells in the middle of a text.
_FORMULA = re.compile(
    r"""^(?=\s*[-=+@\uff1d\uff0b\uff0d\uff20])  # and in full width
    | (?<=;)(?="*[-=+@])  # prose has a space there
    | (?<=[\t\r\n])(?="*(?: =(?!=) | [-=+@][^\t\r\n]*?(?: \w\( | \|[^\t\r\n|]*! )))  # lists call nothing""",
    re.VERBOSE,
)


def to_bytes(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    for row in rows:
        cells = {
            "rater": _quoted(row.rater),
            "answer": str(row.answer),
            "items": " ".join(row.items),
            "shown": " ".join(LETTERS[index] for index in row.shown),
            "origins": as_text(" | ".join(origin.replace("|", "/") for origin in row.origins)),
            "gold": int(row.gold),
            "excluded": int(row.excluded),
            "time": datetime.fromtimestamp(row.time or 0, UTC).isoformat(timespec="microseconds"),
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
        "origins": [each.strip() for each in cells["origins"].split("|")] if "origins" in cells else [],
        "time": _time(cells.get("time", "")),
    }


def _time(cell: str) -> float | None:
    """It is only a hint, so what a spreadsheet has made of it is no error."""
    try:
        return datetime.fromisoformat(cell).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _answer(kind: str, cell: str, place: str) -> Answer:
    text = " ".join(cell.upper().split())
    try:
        return Skip() if text == "SKIP" or kind not in KINDS else KINDS[kind].from_text(text)
    except ValueError:
        raise RatherError(f"{place}: {cell!r:.60} is no {kind} answer. Write it like {KINDS[kind].example}.") from None


def _whole_number(cell: str) -> str:
    """These columns hold whole numbers, so a mark before three digits can only group thousands."""
    if re.fullmatch(r"\d(\.\d+)?[eE]\+?\d\d?", cell):
        return f"{float(cell):.0f}"
    match = re.fullmatch(r"([1-9]\d{0,2}(?:[,.'\s]\d{3})+|\d+)(?:[,.]0{1,2})?", cell)
    return re.sub(r"\D", "", match[1]) if match else cell


def as_text(text: str) -> str:
    """With an apostrophe before whatever a spreadsheet would run as a formula. Other text is unchanged."""
    return _FORMULA.sub("'", text)


def _quoted(name: str) -> str:
    """A name must come back as it left, so 007 may not become a number, nor its own apostrophes be taken for ours."""
    name = re.sub("(?<=[,;])'", "''", name)
    return as_text(name if name[0].isalpha() else f"'{name}")


def _unquoted(cell: str) -> str:
    return re.sub("(?<=[,;])'", "", cell).removeprefix("'")
