"""The report on an ensemble of classifiers."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from rather.control.rewards.classifier.ensemble import CLASSES
from rather.control.rewards.classifier.trainer import ClassifierSettings, Losses
from rather.studies.report.plots import STYLE, svg
from rather.studies.report.tables import Table, Value
from rather.studies.report.write import write_pages


def write_report(
    target: Path, env: str, settings: ClassifierSettings, counts: np.ndarray, curves: Sequence[Sequence[Losses]]
) -> Path:
    """`counts` is the confusion matrix of steps that no member was trained or tuned on."""
    balanced = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    mixes = {"as they come": counts, "balanced": balanced}
    accuracies: list[dict[str, Value]] = [
        {"classes": mix, "accuracy %": 100 * float(each.trace() / each.sum())} for mix, each in mixes.items()
    ]
    scores = [{"classes": mix} | row for mix, each in mixes.items() for row in _scores(each)]
    confusion: list[dict[str, Value]] = [
        {"true class": name} | {f"called {called}": int(count) for called, count in zip(CLASSES, row, strict=True)}
        for name, row in zip(CLASSES, counts, strict=True)
    ]
    vote = f"Of the vote, on {counts.sum():,} fresh steps. Balanced, each class weighs the same."
    chosen: dict[str, Value] = {name: f"{value:g}" for name, value in settings}
    tables = [
        Table("accuracy", "Accuracy", vote, accuracies),
        Table("classes", "Precision and recall", "An agent meets the classes as they come.", scores),
        Table("confusion", "Confusion matrix", "Counts of steps.", confusion),
        Table("settings", "Settings", "After tuning, if there was any.", [chosen]),
    ]
    with matplotlib.rc_context(STYLE):
        plot = "Each member's loss on balanced classes. Validation is solid, and training dotted.", svg(_curves(curves))
    return write_pages(target, f"Per-step classifiers for {env}", [], tables, [plot])


def _scores(counts: np.ndarray) -> list[dict[str, Value]]:
    right, true, called = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    return [
        {
            "class": CLASSES[n],
            "precision %": float(100 * right[n] / called[n]) if called[n] else None,
            "recall %": float(100 * right[n] / true[n]),
            "F1 %": float(200 * right[n] / (true[n] + called[n])),
        }
        for n in np.flatnonzero(true)
    ]


def _curves(curves: Sequence[Sequence[Losses]]) -> Figure:
    figure = Figure((9, 3))
    axes = figure.subplots()
    for number, curve in enumerate(curves):
        updates, training, validation = zip(*curve, strict=True)
        axes.plot(updates, validation, f"C{number}", label=f"member {number + 1}")
        axes.plot(updates, training, f"C{number}:")
    axes.set(xlabel="updates", ylabel="cross-entropy", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")  # reports switch off the mathematics that the default is written in
    axes.yaxis.set_minor_formatter("")
    axes.legend(frameon=False)
    return figure
