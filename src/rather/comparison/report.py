"""Writes a comparison's results.json, and its report as one HTML file."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from jinja2 import Environment

from rather.comparison.result import Comparison, span
from rather.comparison.settings import ComparisonSettings
from rather.comparison.standings import Match
from rather.feedback.store import Store
from rather.runs.files import write_bytes, write_json


@dataclass(frozen=True)
class Side:
    """One contestant's part in a match that the report shows."""

    name: str
    outcome: float
    view: dict[str, Any]
    film: bytes | None


def sides_of(
    match: Match, settings: ComparisonSettings, store: Store, films: Sequence[bytes | None] = (None, None)
) -> list[Side]:
    """From the query's order of items, which `films` are in too, to that of the contestants."""
    parts = zip(match.query.origins, match.query.items, films, strict=True)
    sides = [Side(name, match.outcome_of(name), store.view(item), film) for name, item, film in parts]
    return sorted(sides, key=lambda side: settings.contestants.index(side.name))


def write_report(
    result: Comparison, settings: ComparisonSettings, shown: Sequence[Sequence[Side]] = (), notes: Sequence[str] = ()
) -> None:
    write_json(result.path / "results.json", result.to_dict())
    templates = Environment(autoescape=True)
    templates.filters.update(base64=lambda data: b64encode(data).decode(), span=span, show=format)
    page = templates.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    html = page.render(result=result, settings=settings, shown=shown, notes=[*result.notes, *notes])
    write_bytes(result.report, html.encode(errors="replace"))
