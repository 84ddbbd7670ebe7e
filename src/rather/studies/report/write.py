"""Puts the report together."""

import tempfile
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment

from rather.control.envs.environments import EnvLike
from rather.errors import RatherError
from rather.runs.files import write_bytes
from rather.runs.folder import PathLike
from rather.studies.folder import StudyFolder
from rather.studies.report.findings import Entry, Findings, by_variant
from rather.studies.report.plots import plots
from rather.studies.report.tables import Table, markdown_text, tables
from rather.studies.report.wording import CONTROL


def report(
    path: PathLike,
    *,
    out: PathLike | None = None,
    episodes: int = 50,
    env: EnvLike | None = None,
    reward_net: Any = None,
) -> Path:
    """Writes report.html, report.md and CSV tables into `out`, and returns the path of the first.

    `episodes`, `env` and `reward_net` are for a single run, which is scored now. A study's runs have their scores.
    """
    if episodes < 1:
        raise RatherError("--episodes must be at least 1.")
    path = Path(path)
    target = Path(out) if out else path / "report"
    with tempfile.TemporaryDirectory() as scratch:
        if is_study := (study := StudyFolder(path)).holds_study:
            findings = Findings.of_study(study)
        else:
            findings = Findings.of_run(path, episodes, env, reward_net, Path(scratch))
        notes, all_tables = list(findings.notes), tables(findings)
        if any(len({entry.cell.seed for entry in group}) == 1 for group in by_variant(findings.entries).values()):
            notes.append("One seed cannot show how much runs differ, nor tell two variants apart. Run several.")
        if is_study and findings.wording is CONTROL and not findings.scales():
            notes.append("Scores are not normalised. That needs a `true_reward` variant which beats a random policy.")
        if any(r.curve and not (r.baseline or r.diagnostics) for r in (entry.result for entry in findings.entries)):
            notes.append("Where the true reward of a step never varies, it cannot be compared with the learned one.")

        films = [entry for entry in findings.entries if entry.film.is_file()]
        return write_pages(target, findings.title, notes, all_tables, plots(findings), films)


def write_pages(
    target: Path,
    title: str,
    notes: Sequence[str],
    tables: Sequence[Table],
    plots: Sequence[tuple[str, bytes]],
    films: Sequence[Entry] = (),
) -> Path:
    templates = Environment(autoescape=True)
    templates.filters["base64"] = lambda data: b64encode(data).decode()
    page = templates.from_string(files(__package__).joinpath("page.html").read_text())
    html = page.render(title=title, notes=notes, tables=tables, plots=plots, films=films)
    write_bytes(target / "report.html", html.encode())
    opening = [f"# {markdown_text(title)}\n", *(f"{markdown_text(note)}\n" for note in notes)]
    write_bytes(target / "report.md", "\n".join(opening + [table.markdown() for table in tables]).encode())
    for table in tables:
        write_bytes(target / f"{table.name}.csv", table.csv())
    return target / "report.html"
