"""Rebuilds the manual's tables and plots from the scores in NAME.csv, beside each NAME.toml.

Each folder, such as runs/robots, is that of a study of the same name. Its finished runs are first taken into the CSV.
"""

import argparse
import csv
import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from rather.settings import read_toml
from rather.studies.design import Design
from rather.studies.folder import StudyFolder
from rather.studies.report.plots import STYLE
from rather.studies.statistics import aggregate

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
COLUMNS = "task", "variant", "seed", "score", "random", "scale", "minutes"
# A table is written between <!-- STUDY: VARIANT, VARIANT --> and <!-- end -->. "; TASK, TASK" limits it to those.
TABLE = re.compile(r"(<!-- ([\w-]+): ([^;>]+)(?:; ([^>]+))? -->\n).*?(<!-- end -->)", re.DOTALL)


def read(study):
    with (HERE / f"{study}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def collect(folder):
    """Rows of runs that the folder lacks are kept, so long as the study still has them."""
    file, rows = HERE / f"{folder.name}.csv", []
    earlier = {tuple(row.values())[:3]: row for row in read(folder.name)} if file.exists() else {}
    for cell, _ in Design.parse(read_toml(file.with_suffix(".toml"))).cells():
        key = cell.task, cell.variant, str(cell.seed)
        if result := StudyFolder(folder).result(cell.run):
            scale = "judge" if result.scoring else "baseline" if result.baseline else ""
            numbers = (
                f"{result.score:.5g}",
                f"{result.random_score:.5g}",
                scale,
                f"{result.curve[-1]['seconds'] / 60:.1f}",
            )
            rows.append([*key, *numbers])
        elif key in earlier:
            rows.append(earlier[key].values())
    with file.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out, lineterminator="\n").writerows([COLUMNS, *rows])


class Scores:
    """A study's. Normalised, random actions get 0, and 1 is the best mean on the true reward, or a judge's best run."""

    def __init__(self, study):
        self.runs = defaultdict(list)
        for row in read(study):
            self.runs[row["task"]].append(row)

    def of(self, task, variant, column="score"):
        return np.array([float(row[column]) for row in self.runs[task] if row["variant"] == variant])

    def floor(self, task):
        return fmean(float(row["random"]) for row in self.runs[task])

    def top(self, task):
        rows = [row for row in self.runs[task] if row["scale"]]
        best = max if rows and rows[0]["scale"] == "judge" else fmean
        return max((best(self.of(task, row["variant"])) for row in rows), default=None)

    def normalised(self, task, variant):
        top, floor = self.top(task), self.floor(task)
        return np.zeros(0) if top is None else (self.of(task, variant) - floor) / (top - floor)

    def tasks(self, variants):
        """Those that the last variant was run on."""
        return [task for task in self.runs if self.of(task, variants[-1]).size]


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}"


def short(task):
    return re.split("[:/]", task)[-1]


def table(scores, variants, only):
    """A row for each task, or for each variant if those are more."""
    tasks = [task for task in scores.tasks(variants) if not only or short(task) in only]
    rows = [["Task", "Random", *(f"`{each}`" for each in variants), "Minutes"]]
    for task in tasks:
        cells = [
            ", ".join(map(number, scores.of(task, each)))
            + (f" (**{shares.mean():.2f}**)" if (shares := scores.normalised(task, each)).size else "")
            for each in variants
        ]
        minutes = median(scores.of(task, variants[-1], "minutes"))
        rows.append([short(task), number(scores.floor(task)), *cells, f"{minutes:.1f}"])
    if all(scores.top(task) is not None for task in tasks):
        samples = [[shares for task in tasks if (shares := scores.normalised(task, each)).size] for each in variants]
        if len(tasks) > 1:
            rows.append(["Normalised mean", "", *(f"**{fmean(map(np.mean, each)):.2f}**" for each in samples), ""])
        rows.append(["Normalised IQM", "", *(interval(aggregate(each)) for each in samples), ""])
    if len(variants) > len(tasks):
        *rows, _ = zip(["", *rows[0][1:]], *rows[1:], strict=True)  # the minutes are of one variant only
    head, *rows = rows
    return "".join("| " + " | ".join(row) + " |\n" for row in (head, ["---"] * len(head), *rows))


def interval(estimate):
    return f"**{estimate.value:.2f}**" + (
        "" if estimate.low is None else f" ({estimate.low:.2f} to {estimate.high:.2f})"
    )


def plot(scores, variants):
    """A dot for each seed."""
    tasks = scores.tasks(variants)
    scaled = all(scores.top(task) is not None for task in tasks)
    values = scores.normalised if scaled else scores.of
    names, series, seeds = list(map(short, tasks)), variants, [[values(x, each) for x in tasks] for each in variants]
    if len(variants) > len(tasks):
        names, series, seeds = series, names, list(zip(*seeds, strict=True))
    figure = Figure((7, 1 + 0.3 * len(names)))
    axes = figure.subplots()
    for place, (label, each) in enumerate(zip(series, seeds, strict=True)):
        rows = np.repeat(np.arange(len(names)), list(map(len, each))) + 0.25 * (place - (len(series) - 1) / 2)
        axes.plot(np.concatenate(each), rows, "os^"[place % 3], markersize=4.5, alpha=0.7, label=label)
    axes.set_yticks(range(len(names)), names)
    axes.set_yticks(np.arange(len(names) - 1) + 0.5, minor=True)
    axes.set(xlabel="normalised score" if scaled else "score", ylim=(len(names) - 0.5, -0.5))
    axes.set_xlim(left=min(0, axes.get_xlim()[0]))
    axes.tick_params(axis="y", which="both", length=0)
    axes.grid(axis="x", alpha=0.3)
    axes.grid(axis="y", which="minor", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(series), frameon=False)
    return figure


def rebuilt(text):
    def filled(found):
        opening, study, variants, only, closing = found.groups("")
        return opening + table(Scores(study), variants.split(", "), only and only.split(", ")) + closing

    return TABLE.sub(filled, text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    for folder in parser.parse_args().folders:
        if not StudyFolder(folder).holds_study:
            parser.error(f"{folder} holds no study.")
        collect(folder)
    for page in DOCS.glob("*.md"):
        page.write_text(text := rebuilt(page.read_text(encoding="utf-8")), encoding="utf-8")
        for _, study, variants, *_ in reversed(TABLE.findall(text)):  # a study's plot is of its first table
            if (image := f"images/{study}.png") in text:
                with matplotlib.rc_context(STYLE):
                    figure = plot(Scores(study), variants.split(", "))
                    figure.savefig(DOCS / image, dpi=130, metadata={"Software": None})
