"""Carries labels, with their clips, between runs and files."""

import math
import tempfile
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from safetensors.numpy import load

from rather.control.config.recordings import read_plan
from rather.control.data.segments import Segment
from rather.control.envs.images import FRAMES
from rather.control.envs.spaces import Spaces
from rather.errors import RatherError
from rather.feedback.exchange import jsonl, spreadsheet
from rather.feedback.exchange.overwriting import would_lose
from rather.feedback.exchange.rows import Row, add_rows, rows_of
from rather.feedback.records import Item
from rather.feedback.store import Store
from rather.runs.files import replacing, write_bytes
from rather.runs.folder import RunFolder

JSONL, CSV = "labels.jsonl", "labels.csv"
TABLES = (".csv", ".tsv", ".txt")


def write_labels(store: Store, out: Path) -> list[Path]:
    """As JSON Lines and as CSV. A file that has something which the store lacks stays, and ours gets a number."""

    def spell_out(id: str) -> dict[str, Any]:
        item = store.item(id)
        arrays = {
            name: b64encode(array.tobytes()).decode() if name.endswith(FRAMES) else array.tolist()
            for name, array in sorted(load(item.data).items())
        }
        return {"steps_per_second": item.view["steps_per_second"], **arrays}

    def place(first: Path) -> Path:
        path, number, kept = first, 1, []
        while loss := would_lose(path, store, spell_out):
            kept.append(f"{path} was kept, as it holds {loss}.")
            path = first.with_stem(f"{first.stem}-{(number := number + 1)}")
        if kept:
            advice = "`rather import` takes in edits. Move or delete a file to have it replaced."
            warnings.warn(f"{' '.join(kept)} The run's labels are in {path}. {advice}", stacklevel=3)
        return path

    rows, lines, table = list(rows_of(store)), place(out / JSONL), place(out / CSV)
    with replacing(lines) as file:
        jsonl.write(file, rows, spell_out)
    write_bytes(table, spreadsheet.to_bytes(rows))
    return [lines, table]


def read_labels(source: Path, spaces: Spaces) -> tuple[list[Row], dict[str, Item]]:
    """From a run folder, an export's folder, or either of an export's files."""

    def to_item(fields: dict[str, Any]) -> Item:
        if not 0 < (speed := float(fields["steps_per_second"])) < math.inf:
            raise ValueError("steps_per_second must be above 0")
        return replace(Segment.from_arrays(fields, spaces).to_item(spaces, speed), id=fields["id"])

    if RunFolder(source).store.exists():
        rows, items = _from_run(RunFolder(source), spaces)
    elif source.suffix.lower() in TABLES:
        rows = spreadsheet.read(source)
        items = _clips_beside(source, {id for row in rows for id in row.items}, to_item)
    else:
        rows, items = jsonl.read(source / JSONL if source.is_dir() else source, to_item)
    if not rows:
        raise RatherError(f"{source} holds no labels. Name a run or an export that has some.")
    return rows, items


def budget_with(labels: int | None, rows: list[Row], items: dict[str, Item]) -> int:
    """Tries the import on a scratch store, so that a bad file leaves no half-made run."""
    with tempfile.TemporaryDirectory() as scratch, Store(Path(scratch, "labels.db"), create=True) as store:
        add_rows(store, rows, items)
        imported = store.label_count()
    if not imported and labels is None:
        raise RatherError("Every one of those labels is from an excluded rater. Include one, or give --labels.")
    if labels is not None and labels < imported:
        raise RatherError(
            f"--labels counts the {imported} imported labels too. For {labels} more, use --labels {imported + labels}."
        )
    return imported if labels is None else labels


def copy_films(source: Path, target: RunFolder, rows: Iterable[Row]) -> None:
    """From a run, an export or beside its file, so that the answers can be reviewed."""
    folder = RunFolder(source.parent if source.is_file() else source)
    for id in {id for row in rows for id in row.items}:
        if folder.film(id).is_file() and not target.film(id).exists():
            write_bytes(target.film(id), folder.film(id).read_bytes())


def companions(source: Path) -> list[Path]:
    """What is read along with a file of labels, and so must travel with it."""
    if not source.is_file():
        return []
    return [*(_clip_files(source) if source.suffix.lower() in TABLES else []), RunFolder(source.parent).films]


def _clip_files(table: Path) -> list[Path]:
    return sorted(table.parent.glob(JSONL)) + sorted(table.parent.glob("labels-[0-9]*.jsonl"))


def _clips_beside(table: Path, wanted: set[str], to_item: Callable[[dict[str, Any]], Item]) -> dict[str, Item]:
    """An export that kept an older file has left several, and it does not matter if that one is unreadable."""
    items: dict[str, Item] = {}
    errors = []
    for path in _clip_files(table):
        try:
            items |= jsonl.read(path, to_item)[1]
        except RatherError as error:
            errors.append(error)
        if wanted <= items.keys():
            return items
    if errors:
        raise errors[0]
    return items


def _from_run(folder: RunFolder, spaces: Spaces) -> tuple[list[Row], dict[str, Item]]:
    spaces.matching(read_plan(folder).spaces, folder.path)
    with Store(folder.store) as store:
        rows = list(rows_of(store))
        return rows, {id: store.item(id) for row in rows for id in row.items}
