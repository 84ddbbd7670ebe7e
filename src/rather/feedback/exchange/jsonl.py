"""JSON Lines: a label on each line, with everything that it was about."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, BinaryIO

from rather.errors import RatherError
from rather.feedback.exchange.lines import read_lines
from rather.feedback.exchange.rows import Row
from rather.feedback.records import Item


def write(file: BinaryIO, rows: Iterable[Row], spell_out: Callable[[str], dict[str, Any]]) -> None:
    for row in rows:
        items = [{"id": id, **spell_out(id)} for id in row.items]
        file.write(json.dumps(row.model_dump() | {"items": items}).encode() + b"\n")


def read(path: Path, to_item: Callable[[dict[str, Any]], Item]) -> tuple[list[Row], dict[str, Item]]:
    rows = []
    items: dict[str, Item] = {}
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            fields = json.loads(line)
            rows.append(Row.at(place, fields | {"items": [item["id"] for item in fields["items"]]}))
            items |= {item["id"]: to_item(item) for item in fields["items"] if item["id"] not in items}
        except KeyError as error:
            raise RatherError(f"{place}: {error} is missing. Is this an export from the same environment?") from None
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise RatherError(
                f"{place} is not a label for this environment, as `rather export` writes them: {error}"
            ) from None
    return rows, items
