"""Five simulated raters on Pendulum, one random and one inverted, with and without reliability weighting."""

import json
from statistics import median

from harness import mean_return, over_seeds

PANEL = [
    {"name": "careful-1", "flip": 0.05},
    {"name": "careful-2", "flip": 0.1},
    {"name": "careful-3", "flip": 0.1},
    {"name": "random", "guess": 1},
    {"name": "inverted", "flip": 1},
]


def measure(run):
    raters = json.loads((run.path / "insights.json").read_text())["raters"]
    return mean_return(run), {name for name, rater in raters.items() if rater["flag"]}


if __name__ == "__main__":
    for weigh in (True, False):
        settings = {
            "teacher": "oracle",
            "raters": PANEL,
            "labels": 150,
            "steps": 60_000,
            "reward": {"weigh_raters": weigh},
        }
        returns, flagged = zip(*over_seeds(measure, range(10), "Pendulum-v1", **settings), strict=True)
        counts = {rater["name"]: sum(rater["name"] in names for names in flagged) for rater in PANEL}
        print(f"weighting {weigh}: median {median(returns)} of {list(returns)}; runs flagged in: {counts}", flush=True)
