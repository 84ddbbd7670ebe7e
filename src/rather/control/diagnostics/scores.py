"""The learned reward of recorded episodes and of their steps, as tables."""

import csv
import io
from contextlib import ExitStack
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from rather.control.data.segments import Segment
from rather.control.recordings.features import FeatureCache
from rather.control.recordings.recorded import Recorded
from rather.control.rewards.base import StepReward, steps_of
from rather.feedback.exchange.spreadsheet import as_text
from rather.runs.files import replacing

STEP_COLUMNS = "episode", "step", "seconds", "reward", "doubt"


@dataclass(frozen=True, slots=True)
class EpisodeScore:
    """A row of episodes.csv."""

    episode: str  # as its data set names it
    rank: int  # from 1, by score
    score: float  # its mean reward. After a termination it earns 0, for as long as the longest episode lasts
    doubt: float  # the standard deviation of that, among the reward's members
    total_reward: float
    steps: int
    terminated: bool
    task: str


@dataclass(frozen=True)
class Scorer:
    """Gives each member's reward for each step of an episode: [members, steps]."""

    reward: StepReward
    cache: FeatureCache | None

    def __call__(self, recorded: Recorded) -> np.ndarray:
        reward = self.reward
        outputs = reward.outputs(*steps_of([self.segment(recorded)]))
        return np.asarray(reward.normalised(outputs) - reward.ending)

    def segment(self, recorded: Recorded) -> Segment:
        if self.cache is None:
            return recorded.segment(self.reward.spaces)
        wanted, cameras = list(self.cache.sight.projections), dict(recorded.cameras)
        if len(wanted) == len(cameras) == 1:  # whatever it is called
            cameras = dict(zip(wanted, cameras.values(), strict=True))
        if lacking := [name or "lone camera" for name in wanted if name not in cameras]:
            raise ValueError(f"it has no {lacking[0]}, by which the reward sees")
        seen = {name: self.cache.features(name, cameras[name], 0, recorded.steps) for name in wanted}
        return recorded.segment(self.reward.spaces, seen)


class ScoreTables(ExitStack):
    """Steps are written as they come, and episodes once all can be ranked. Neither file is left half written."""

    def __init__(self, folder: Path, steps_per_second: float) -> None:
        super().__init__()
        self._folder, self._rate = folder, steps_per_second
        self.episodes: list[EpisodeScore] = []

    def __enter__(self) -> Self:
        self._steps = self._table("steps.csv", STEP_COLUMNS)
        self.push(lambda error, *_: None if error else self._rank())
        return self

    def add(self, recorded: Recorded, rewards: np.ndarray) -> int:
        """Gives the count so far."""
        name, steps, totals = as_text(recorded.name), np.arange(recorded.steps), rewards.sum(1, dtype=float)
        columns = steps / self._rate, rewards.mean(0, dtype=float), rewards.std(0, dtype=float)
        rows = zip(steps.tolist(), *(each.round(5).tolist() for each in columns), strict=True)
        self._steps.writerows((name, *row) for row in rows)
        facts = float(totals.mean()), recorded.steps, recorded.terminated, recorded.task
        self.episodes.append(EpisodeScore(recorded.name, 0, 0, float(totals.std()), *facts))
        return len(self.episodes)

    def _rank(self) -> None:
        longest = max(each.steps for each in self.episodes)
        lengths = [longest if each.terminated else each.steps for each in self.episodes]
        scores = np.array([each.total_reward for each in self.episodes]) / lengths
        ranks = (np.argsort(np.argsort(-scores, kind="stable")) + 1).tolist()
        self.episodes = [
            replace(each, rank=rank, score=score, doubt=each.doubt / length)
            for each, rank, score, length in zip(self.episodes, ranks, scores.tolist(), lengths, strict=True)
        ]
        table = self._table("episodes.csv", tuple(each.name for each in fields(EpisodeScore)))
        table.writerows(map(_cell, astuple(each)) for each in self.episodes)

    def _table(self, name: str, columns: tuple[str, ...]) -> Any:
        file = self.enter_context(replacing(self._folder / name))
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        self.callback(text.detach)
        writer = csv.writer(text)
        writer.writerow(columns)
        return writer


def _cell(value: Any) -> Any:
    return as_text(value) if isinstance(value, str) else round(value, 5) if isinstance(value, float) else value
