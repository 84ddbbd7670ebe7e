"""The report's tables."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from statistics import median
from typing import TypeAlias

import numpy as np

from rather.feedback.exchange.spreadsheet import as_text
from rather.studies.report.findings import Entry, Findings, by_task, by_variant, random_score
from rather.studies.statistics import Estimate, aggregate, compare

Value: TypeAlias = str | float | Estimate | list[float] | None
ALL_PAIRS = 6  # with more variants than this, each is compared with the reference only
ABOUT_IQM = (
    "IQM is the mean of the middle half of the seeds, with a 95% bootstrap interval, "
    "which is too narrow below about five seeds."
)
ABOUT_SCALES = "Every variant of a task is on the same scale, whatever taught it."
ABOUT_CHANCES = (
    "The chance that a run of the first beats a run of the second. The verdict is a permutation test at 5%, "
    "not corrected for the number of comparisons, and needs at least four seeds a side on one task."
)
ABOUT_EARLY = (
    "The same, for the mean score of training episodes over the first fifth of each run, "
    "or of the task's shortest where some had no budget."
)


@dataclass(frozen=True)
class Table:
    """One table of a report. `name` is that of its CSV file."""

    name: str
    title: str
    note: str
    rows: list[dict[str, Value]]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name, value in row.items() if value is not None))

    def cells(self) -> list[list[str]]:
        return [[_readable(row.get(name)) for name in self.columns] for row in self.rows]

    def markdown(self) -> str:
        rows = [self.columns, ["---"] * len(self.columns), *self.cells()]
        lines = ("| " + " | ".join(map(markdown_text, row)) + " |" for row in rows)
        return "\n".join([f"## {self.title}", "", self.note, "", *lines, ""])

    def csv(self) -> bytes:
        rows = [{key: part for name in self.columns for key, part in _exact(name, row.get(name))} for row in self.rows]
        text = io.StringIO()
        writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue().encode("utf-8-sig")


def tables(findings: Findings) -> list[Table]:
    wording, lengths = findings.wording, findings.common_lengths()
    early = _comparisons(findings, lambda entry: entry.early(lengths.get(entry.cell.task)))
    everything = [
        Table("summary", "Scores", f"{wording.scoring} {ABOUT_IQM}", _summary(findings)),
        Table("scales", "What scored each task", ABOUT_SCALES, _scales(findings)),
        Table("comparisons", "Comparisons", ABOUT_CHANCES, _comparisons(findings, lambda entry: entry.result.score)),
        Table("early", "Comparisons early in training", ABOUT_EARLY, early),
        Table("diagnostics", wording.diagnostics_title, wording.diagnostics, _diagnostics(findings)),
        Table("runs", "Every run", "Each folder is under runs/ in the study.", list(map(_run, findings.entries))),
    ]
    return [table for table in everything if table.rows]


def markdown_text(text: str) -> str:
    return re.sub(r"([\\|<>\[\]*`])", r"\\\1", " ".join(text.split()))


def _summary(findings: Findings) -> list[dict[str, Value]]:
    scales = findings.scales()
    rows: list[dict[str, Value]] = []
    for variant, entries in by_variant(findings.entries).items():
        normalised = []
        for task, group in by_task(entries).items():
            scores = np.array([entry.result.score for entry in group])
            if task in scales:
                normalised.append((scores - scales[task][0]) / (scales[task][1] - scales[task][0]))
            relative = aggregate(normalised[-1:]) if task in scales else None
            answers = [entry.result.labels for entry in group if entry.result.labels is not None]
            numbers: dict[str, Value] = {"IQM": aggregate([scores]), "normalised IQM": relative}
            numbers["median labels"] = median(answers) if answers else None
            rows.append({"variant": variant, "task": task, **numbers, "every seed": scores.tolist()})
        if len(normalised) > 1:
            overall = aggregate(normalised)
            rows.append({"variant": variant, "task": f"all {len(normalised)} tasks", "normalised IQM": overall})
    return rows


def _scales(findings: Findings) -> list[dict[str, Value]]:
    if not any(entry.result.scoring for entry in findings.entries):
        return []
    tops = {task: top for task, (_, top) in findings.scales().items()}
    return [
        {
            "task": task,
            "scored by": str(entries[0].result.scoring or "the environment's reward"),
            "random actions": random_score(entries),
            "1 when normalised": tops.get(task),
        }
        for task, entries in by_task(findings.entries).items()
    ]


def _comparisons(findings: Findings, measure: Callable[[Entry], float | None]) -> list[dict[str, Value]]:
    measured = by_variant(entry for entry in findings.entries if measure(entry) is not None)
    samples = {
        variant: {task: np.array(list(map(measure, group))) for task, group in by_task(entries).items()}
        for variant, entries in measured.items()
    }
    pairs = [(second, first) for first, second in combinations(samples, 2)]
    if findings.reference in samples or len(samples) > ALL_PAIRS:
        reference = findings.reference if findings.reference in samples else next(iter(samples))
        pairs = [(variant, reference) for variant in samples if variant != reference]
    rows: list[dict[str, Value]] = []
    for first, second in pairs:
        if tasks := [task for task in samples[first] if task in samples[second]]:
            result = compare(*([samples[variant][task] for task in tasks] for variant in (first, second)))
            better = first if result.chance.value > 0.5 else second
            verdict = f"{better} is better" if result.decided else "these seeds cannot tell them apart"
            rows.append(
                {"first": first, "second": second, "chance": result.chance, "p": result.p_value, "verdict": verdict}
            )
    return rows


def _diagnostics(findings: Findings) -> list[dict[str, Value]]:
    rows: list[dict[str, Value]] = []
    for variant, entries in by_variant(entry for entry in findings.entries if entry.result.diagnostics).items():
        for task, group in by_task(entries).items():
            found = [entry.result.diagnostics for entry in group]
            medians = {name: median(each[name] for each in found if name in each) for name in found[0]}
            rows.append({"variant": variant, "task": task, **medians})
    return rows


def _run(entry: Entry) -> dict[str, Value]:
    cell, result = entry.cell, entry.result
    last = result.curve[-1] if result.curve else {}
    totals = {name: last.get(name) for name in ("steps", "labels", "seconds")}
    totals["labels"] = totals["labels"] if result.labels is None else result.labels
    place: dict[str, Value] = {"variant": cell.variant, "task": cell.task, "seed": cell.seed}
    origin: dict[str, Value] = {"folder": cell.run, "origin": entry.outdated or None}
    return {**place, "score": result.score, **totals, **result.diagnostics, **origin}


def _readable(value: Value) -> str:
    if isinstance(value, Estimate):
        interval = "" if value.low is None else f" ({_readable(value.low)} to {_readable(value.high)})"
        return _readable(value.value) + interval
    if isinstance(value, list):
        return ", ".join(map(_readable, value))
    if isinstance(value, int | float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return value or ""


def _exact(name: str, value: Value) -> list[tuple[str, object]]:
    if isinstance(value, Estimate):
        return [(name, value.value), (f"{name} low", value.low), (f"{name} high", value.high)]
    if isinstance(value, list):
        return [("seeds", len(value))]  # their scores are in runs.csv
    return [(name, as_text(value) if isinstance(value, str) else value)]
