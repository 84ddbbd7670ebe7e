"""Whether an export may take the place of a file: only if the store has all that the file says."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rather.errors import RatherError
from rather.feedback.exchange import spreadsheet
from rather.feedback.exchange.lines import read_lines, words
from rather.feedback.exchange.rows import Row, was_stored
from rather.feedback.store import Store


def would_lose(path: Path, store: Store, spell_out: Callable[[str], dict[str, Any]]) -> str:
    """What the file has that the store lacks, or "" if nothing."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return ""
    if not path.is_file():
        return "something other than a file of labels"
    try:
        for row in _csv_rows(path) if path.suffix == ".csv" else _json_rows(path, store, spell_out):
            if row is None:
                return "notes or other additions"
            if not _is_held(store, row):
                return f"edits or answers that this run lacks, the first at {row.place.rpartition(', ')[2]}"
    except (RatherError, KeyError, TypeError, ValueError, AttributeError, RecursionError):
        return "something that cannot be read as labels"
    return ""


def _csv_rows(path: Path) -> Iterator[Row | None]:
    """None stands for what is no part of an export."""
    yield from spreadsheet.read(path)
    if not words(next(read_lines(path))) <= {*spreadsheet.COLUMNS}:
        yield None


def _json_rows(path: Path, store: Store, spell_out: Callable[[str], dict[str, Any]]) -> Iterator[Row | None]:
    def is_unchanged(item: dict[str, Any]) -> bool:
        return item.items() <= {"id": item["id"], **spell_out(item["id"])}.items()

    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            fields = json.loads(line)
            yield Row.at(f"{path}, line {number}", fields | {"items": [item["id"] for item in fields["items"]]})
            if not (fields.keys() <= Row.model_fields.keys() and all(map(is_unchanged, fields["items"]))):
                yield None


def _is_held(store: Store, row: Row) -> bool:
    rater = store.roster.resolve(row.rater)
    if row.excluded and not store.roster.is_excluded(rater):
        return False
    alike = store.find_queries(row.kind, row.items)
    for query in [row.query] if row.query in alike else alike:
        standing = store.label(query, rater)
        stored = (standing and row.says(standing.answer)) or was_stored(row, store.sent(query, rater))
        if stored and (store.query(query).gold or not row.gold):
            return True
    return False
