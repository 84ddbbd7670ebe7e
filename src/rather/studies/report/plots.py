"""The report's plots, as SVG. Every seed is drawn."""

import io
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rather.studies.report.findings import Entry, Findings, by_task, by_variant, grouped
from rather.studies.report.wording import JUDGED, Wording
from rather.studies.statistics import aggregate, interquartile_mean

STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "lines.solid_capstyle": "butt",  # or a thick bar overstates its interval
}
LINES = 8  # variants in one plot of curves


def plots(findings: Findings) -> list[tuple[str, bytes]]:
    """Captions and pictures."""
    with matplotlib.rc_context(STYLE):
        return [
            (f"{task}: {words}", svg(figure))
            for task, entries in by_task(findings.entries).items()
            for words, figure in _figures(entries, JUDGED if entries[0].result.scoring else findings.wording)
        ]


def _figures(entries: list[Entry], wording: Wording) -> Iterator[tuple[str, Figure]]:
    if len(entries) > 1:
        yield "final scores. A dot is a seed, and the bar is the IQM's 95% interval.", _scores(entries, wording.score)
    families = grouped(entries, lambda entry: entry.cell.family)
    for family, group in families.items():
        for axis in group[0].cell.axes:
            values = [entry.cell.axes[axis] for entry in group]
            if all(type(value) in (int, float) for value in values) and len(set(values)) > 1:
                yield f"final score against {axis}. {family}", _against(group, axis, wording.score)

    # A variant with a grid has its curves to itself, and those without share a plot.
    for group in grouped(entries, lambda entry: entry.cell.family if entry.cell.axes else "").values():
        variants = list(by_variant(entry for entry in group if entry.result.curve).items())
        for start in range(0, len(variants), LINES):
            figure = _curves(variants[start : start + LINES], wording)
            yield f"{wording.curves}. A thin line is a seed, and a thick one the IQM.", figure


def _scores(entries: list[Entry], score: str) -> Figure:
    variants = by_variant(entries)
    figure = Figure((9, 0.8 + 0.3 * len(variants)))
    axes = figure.subplots()
    for row, group in enumerate(variants.values()):
        scores = np.array([entry.result.score for entry in group])
        estimate = aggregate([scores])
        axes.plot([estimate.low or estimate.value, estimate.high or estimate.value], [row] * 2, "C0", lw=9, alpha=0.3)
        axes.plot(estimate.value, row, "C0|", markersize=14)
        axes.plot(scores, row + np.linspace(-0.15, 0.15, len(scores)), "k.", markersize=4)
    axes.set_yticks(range(len(variants)), list(variants))
    axes.set(xlabel=score, ylim=(len(variants) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    return figure


def _against(entries: list[Entry], axis: str, score: str) -> Figure:
    figure = Figure((9, 3))
    axes = figure.subplots()
    others = grouped(entries, lambda e: " ".join(f"{k}={v}" for k, v in e.cell.axes.items() if k != axis))
    for colour, (name, group) in enumerate(others.items()):
        x, y = np.array([(entry.cell.axes[axis], entry.result.score) for entry in group], float).T
        axes.plot(x, y, f"C{colour}.", alpha=0.4)
        values = np.unique(x)
        axes.plot(values, [interquartile_mean(y[x == at]) for at in values], f"C{colour}", label=name or "IQM")
    if x.min() > 0 and x.max() > 10 * x.min():
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(values, [f"{at:g}" for at in values])
    axes.set(xlabel=axis, ylabel=score)
    axes.legend(frameon=False)
    return figure


def _curves(variants: list[tuple[str, list[Entry]]], wording: Wording) -> Figure:
    panels = [("steps", "return"), ("labels", "return"), ("seconds", "return"), ("steps", "predicted")]
    points = [point for _, entries in variants for entry in entries for point in entry.result.curve]
    panels = [(x, y) for x, y in panels if any(point.get(x) and y in point for point in points)] or panels[:1]
    rows = -(-len(panels) // 2)
    figure = Figure((9, 3 * rows))
    for place, (x, y) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, min(2, len(panels)), place)
        for colour, (name, entries) in enumerate(variants):
            _draw(axes, entries, x, y, f"C{colour}", name)
        axes.set(xlabel=x, ylabel=wording.measured if y == "return" else wording.predicted)
        axes.locator_params(axis="x", nbins=5)
    lines = {name: line for axes in figure.axes for line, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=3, frameon=False)
    return figure


def _draw(axes: Axes, entries: list[Entry], x: str, y: str, colour: str, name: str) -> None:
    # For each x the last point, since many can share one count of labels.
    curves = [{point[x]: point[y] for point in entry.result.curve if {x, y} <= point.keys()} for entry in entries]
    curves = [curve for curve in curves if any(curve)]  # a run on the true reward stays at 0 labels
    for curve in curves:
        axes.plot(list(curve), list(curve.values()), colour, lw=0.5, alpha=0.35, marker="." * (len(curve) == 1))
    if curves:
        start, end = max(map(min, curves)), min(map(max, curves))
        shared = np.linspace(start, end, 60 if start < end else 0)  # only where every seed has data
        values = np.array([np.interp(shared, list(curve), list(curve.values())) for curve in curves])
        axes.plot(shared, interquartile_mean(values, axis=0), colour, lw=2, label=name)


def svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()
