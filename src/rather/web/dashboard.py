"""What the dashboard shows: the run's curves and snapshots, the reward's last fit, the raters and open queries."""

from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np

from rather.feedback.agreement import overall_alpha, rater_statistics
from rather.feedback.store import Store
from rather.runs.metrics import read_metrics
from rather.web.rating import film_url
from rather.web.site import Site

POINTS = 200  # in the curve of labels over time
LISTED = 20  # open queries
ACCURACY = "reward/accuracy"


def dashboard_data(site: Site) -> dict[str, Any]:
    folder, store, compare = site.folder, site.store, site.compare_command
    raters, model, metrics = store.roster.all(), folder.read_insights(), read_metrics(folder.path)
    for clip in (clip for clips in model.get("clips", {}).values() for clip in clips):
        filmed = folder.film(clip["item"]).is_file()
        clip |= store.view(clip["item"]) | {"film": film_url(clip["item"]) if filmed else None}

    reliability = model.pop("raters", {})
    excluded = {rater.name for rater in raters if rater.excluded and rater.answered}
    stale = any(rater.excluded and rater.name in reliability for rater in raters)
    if stale:
        model, reliability = model | {"accuracy": None, "calibration": []}, {}
    if excluded:  # a row does not say whom its fit counted, so only the last fit can be vouched for
        scored = [row for row in metrics if ACCURACY in row]
        for row in scored[:-1] if model.get("accuracy") is not None else scored:
            del row[ACCURACY]

    answers = _about_answers(store, store.revision)
    return {
        "metrics": metrics,
        "model": model or None,
        "awaits_refit": stale,
        "films": [{"step": step, "film": film_url(name)} for step, name in folder.agent_films().items()],
        "snapshots": [{"step": step, "compare": compare and compare(step)} for step in folder.snapshots.steps()],
        "kept": folder.read_progress().kept,
        "requested": folder.snapshots.requested,
        "labels_over_time": answers["over_time"],
        "alpha": answers["alpha"],
        "raters": [
            asdict(rater) | answers["raters"].get(rater.name, {}) | reliability.get(rater.name, {}) for rater in raters
        ],
        "open_queries": store.open_count(),
        "outstanding": [
            {"query": query, "answered_by": answered, "held_by": held}
            for query, answered, held in store.leases.outstanding(LISTED)
        ],
    }


@lru_cache(maxsize=1)
def _about_answers(store: Store, revision: int) -> dict[str, Any]:
    labels, excluded = store.labels(), {rater.name for rater in store.roster.all() if rater.excluded}
    counted = [label for label in labels if label.rater not in excluded]
    sampled = np.linspace(0, len(counted) - 1, min(len(counted), POINTS), dtype=int).tolist()
    return {
        "over_time": [{"seconds": counted[n].time - counted[0].time, "labels": n + 1} for n in sampled],
        "alpha": overall_alpha(counted),
        "raters": {name: asdict(each) for name, each in rater_statistics(labels, excluded).items()},
    }
