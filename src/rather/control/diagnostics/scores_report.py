"""The best and the worst of some scored recordings, as one HTML file."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Self

import numpy as np
from jinja2 import Environment

from rather.control.diagnostics.scores import EpisodeScore, Scorer
from rather.control.recordings.playback import Playback
from rather.control.recordings.recorded import Recorded
from rather.errors import RatherError
from rather.runs.files import write_bytes

SHOWN = 3  # of the best, and of the worst
SECONDS = 30  # of a film, at most
POINTS = 200  # in a curve
BINS = 24


@dataclass(frozen=True)
class Exhibit:
    """An episode's reward over time, and its film or why it has none."""

    curve: list[float]
    film: bytes | None
    excuse: str = ""

    @classmethod
    def of(cls, recorded: Recorded, scorer: Scorer, playback: Playback) -> Self:
        rewards = scorer(recorded).mean(axis=0)
        curve = [float(part.mean()) for part in np.array_split(rewards, min(POINTS, len(rewards)))]
        segment = scorer.segment(recorded).part(0, min(recorded.steps, round(SECONDS * playback.steps_per_second)))
        try:
            return cls(curve, playback.film(recorded, scorer.reward.spaces, segment.actions[:0], segment))
        except RatherError as error:  # the scores stand without it
            return cls(curve, None, str(error))


def write_report(file: Path, recordings: Path, ranked: Sequence[EpisodeScore], exhibits: Mapping[str, Exhibit]) -> None:
    best = ranked[: min(SHOWN, -(-len(ranked) // 2))]
    groups = {"The best": best, "The worst": ranked[len(best) :][::-1][:SHOWN]}
    values = [value for each in exhibits.values() for value in each.curve]
    counts = np.histogram([each.score for each in ranked], BINS)[0]
    templates = Environment(autoescape=True)
    templates.filters["base64"] = lambda data: b64encode(data).decode()
    html = templates.from_string(files(__package__).joinpath("scores.html").read_text("utf-8")).render(
        name=recordings.resolve().name,
        ranked=ranked,
        groups=groups,
        exhibits=exhibits,
        excuse=next((each.excuse for each in exhibits.values() if each.excuse), ""),
        bars=(counts / counts.max()).tolist(),
        low=min(values),
        span=float(np.ptp(values)) or 1,
        seconds=SECONDS,
    )
    write_bytes(file, html.encode(errors="replace"))
