"""Puts the report together."""

import tempfile
from base64 import b64encode
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment

from rather.api.run import Run
from rather.control.diagnostics.judging import Judge
from rather.control.envs.environments import EnvLike
from rather.errors import RatherError
from rather.runs.files import write_bytes
from rather.runs.folder import PathLike
from rather.studies.folder import StudyFolder
from rather.studies.report.findings import Entry, Findings, by_task, by_variant
from rather.studies.report.plots import plots
from rather.studies.report.tables import Table, markdown_text, tables
from rather.studies.report.wording import CONTROL

UNREWARDED = (
    "The return in {task} was always 0, for random actions too. If it has no reward, these scores say nothing. "
    "Name a judge function with {judge}, or set a snapshot against the run with `rather compare RUN@STEP RUN`."
)


def report(
    path: PathLike,
    *,
    out: PathLike | None = None,
    episodes: int = 50,
    env: EnvLike | None = None,
    teacher: str | Judge | None = None,
    reward_net: Any = None,
) -> Path:
    """Writes report.html, report.md and CSV tables into `out`, and returns the path of the first.

    `episodes`, `env`, `teacher` and `reward_net` are for a single run, which is scored now, by the judge `teacher` if
    there is one. A study's runs have their scores.
    """
    if episodes < 1:
        raise RatherError("--episodes must be at least 1.")
    if isinstance(path, Run):
        env, teacher = env or path.env, path.teacher if teacher is None else teacher
    path = Path(path)
    target = Path(out) if out else path / "report"
    with tempfile.TemporaryDirectory() as scratch:
        if is_study := (study := StudyFolder(path)).holds_study:
            if teacher is not None:
                raise RatherError("A study's runs have their scores. For a judge's, set `score_by` and run it again.")
            findings = Findings.of_study(study)
        else:
            findings = Findings.of_run(Run(path, env, teacher), episodes, reward_net, Path(scratch))
        notes, films = (
            [*findings.notes, *_caveats(findings, is_study)],
            [e for e in findings.entries if e.film.is_file()],
        )
        return write_pages(target, findings.title, notes, tables(findings), plots(findings), films)


def _caveats(findings: Findings, is_study: bool) -> Iterator[str]:
    results = [entry.result for entry in findings.entries]
    for task, entries in by_task(findings.entries).items():
        if all(entry.result.score == 0 == entry.result.random_score and not entry.result.scoring for entry in entries):
            yield UNREWARDED.format(task=task, judge="`score_by`" if is_study else "--teacher")
    if any(len({entry.cell.seed for entry in group}) == 1 for group in by_variant(findings.entries).values()):
        yield "One seed cannot show how much runs differ, nor tell two variants apart. Run several."
    if is_study and findings.wording is CONTROL and not findings.scales():
        yield "Scores are not normalised. That needs a `true_reward` variant which beats a random policy."
    if any(each.curve and not (each.baseline or each.diagnostics) for each in results):
        yield "Where the true reward or the judge's score never varies, it cannot be compared with the learned reward."
    judged = by_variant(entry for entry in findings.entries if entry.result.scoring and entry.result.curve)
    if bare := [
        name for name, group in judged.items() if not any("return" in p for e in group for p in e.result.curve)
    ]:
        yield f"There is no curve of the judge's score for {', '.join(bare)}, whose training it did not score."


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
