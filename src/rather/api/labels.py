"""Carries labels, with their clips, between runs and files."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from safetensors.numpy import load

from rather.control.clips import Segment
from rather.control.pixels.images import FRAMES
from rather.control.plan import Plan
from rather.control.spaces import Spaces
from rather.errors import RatherError
from rather.feedback.exchange import jsonl, spreadsheet
from rather.feedback.exchange.rows import Row, rows_of
from rather.feedback.records import Item
from rather.feedback.store import Store
from rather.runs.files import replacing, write_bytes
from rather.runs.folder import RunFolder

JSONL, CSV = "labels.jsonl", "labels.csv"


def write_labels(store: Store, out: Path) -> list[Path]:
    def spell_out(id: str) -> dict[str, Any]:
        item = store.item(id)
        arrays = {
            name: b64encode(array.tobytes()).decode() if name.endswith(FRAMES) else array.tolist()
            for name, array in sorted(load(item.data).items())
        }
        return {"steps_per_second": item.view["steps_per_second"], **arrays}

    rows = list(rows_of(store))
    with replacing(out / JSONL) as file:
        jsonl.write(file, rows, spell_out)
    write_bytes(out / CSV, spreadsheet.to_bytes(rows))
    return [out / JSONL, out / CSV]


def read_labels(source: Path, spaces: Spaces) -> tuple[list[Row], dict[str, Item]]:
    """From a run folder, an export's folder, or either of an export's files."""

    def to_item(fields: dict[str, Any]) -> Item:
        item = Segment.from_arrays(fields, spaces).to_item(spaces, float(fields["steps_per_second"]))
        return replace(item, id=fields["id"])

    if RunFolder(source).store.exists():
        rows, items = _from_run(RunFolder(source), spaces)
    elif source.suffix.lower() in (".csv", ".tsv", ".txt"):
        beside = source.with_name(JSONL)
        rows, items = spreadsheet.read(source), jsonl.read(beside, to_item)[1] if beside.exists() else {}
    else:
        rows, items = jsonl.read(source / JSONL if source.is_dir() else source, to_item)
    if not rows:
        raise RatherError(f"{source} holds no labels. Name a run or an export that has some.")
    return rows, items


def copy_films(source: Path, target: RunFolder, rows: Iterable[Row]) -> None:
    """From a run, an export or beside its file, so that the answers can be reviewed."""
    folder = RunFolder(source.parent if source.is_file() else source)
    for id in {id for row in rows for id in row.items}:
        if folder.film(id).is_file() and not target.film(id).exists():
            write_bytes(target.film(id), folder.film(id).read_bytes())


def _from_run(folder: RunFolder, spaces: Spaces) -> tuple[list[Row], dict[str, Item]]:
    spaces.check_same(Plan.read(folder).spaces, folder.path)
    with Store(folder.store) as store:
        rows = list(rows_of(store))
        return rows, {id: store.item(id) for row in rows for id in row.items}
