"""What a comparison comes to, as numbers and in words."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from rather.comparison.scoreboard import Scoreboard
from rather.comparison.standings import Match, Pair, Rating, ratings_of


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns. `win_rate` and `interval` are those of the first contestant over the second."""

    path: Path
    contestants: list[str]
    labels: int
    pairs: list[Pair]
    ratings: list[Rating]
    notes: list[str]

    @classmethod
    def of(cls, path: Path, board: Scoreboard, labels: int) -> Self:
        ratings = ratings_of(board.names, board.matches)
        return cls(path, list(board.names), labels, board.pairs, ratings, _notes(board.matches))

    @property
    def win_rate(self) -> float | None:
        return self.pairs[0].win_rate

    @property
    def interval(self) -> tuple[float, float]:
        return self.pairs[0].interval

    @property
    def winner(self) -> str | None:
        """The one that is clearly better than every other, if there is one."""
        winners = [pair.winner for pair in self.pairs]
        return next((name for name in self.contestants if winners.count(name) == len(self.contestants) - 1), None)

    @property
    def clear(self) -> bool:
        return all(pair.clear for pair in self.pairs)

    @property
    def verdict(self) -> str:
        if len(self.pairs) == 1:
            return self.pairs[0].verdict
        return f"{self.winner} is the best." if self.winner else "None is clearly better than all the others."

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it."""
        summary = {name: getattr(self, name) for name in ("win_rate", "interval", "winner", "clear", "verdict")}
        pairs = [asdict(pair) | {"winner": pair.winner, "clear": pair.clear} for pair in self.pairs]
        return summary | asdict(self) | {"pairs": pairs, "path": str(self.path), "report": str(self.report)}

    def __str__(self) -> str:
        lines = [self.verdict, *map(_line, self.pairs)]
        if len(self.pairs) > 1:
            lines += ["Bradley-Terry ratings, in Elo points:"]
            lines += [f"  {each.rating:+5.0f} ({span(each.interval, '+.0f')})  {each.name}" for each in self.ratings]
        return "\n".join(lines + self.notes)


def span(interval: tuple[float, float], form: str) -> str:
    return f"{interval[0]:{form}} to {interval[1]:{form}}"


def _line(pair: Pair) -> str:
    if pair.win_rate is None:
        return f"{pair.first} and {pair.second}: no answer counts yet."
    rate = f"{pair.win_rate:.0%} (95% interval {span(pair.interval, '.0%')})"
    return f"{pair.first} against {pair.second}: won {pair.wins}, tied {pair.ties}, lost {pair.losses}: {rate}."


def _notes(matches: Sequence[Match]) -> list[str]:
    """Where the figures say less than they seem to."""
    distinct = len({frozenset(zip(query.origins, query.items, strict=True)) for query, _ in matches})
    notes = []
    if 2 * distinct <= len(matches) > 0:
        notes.append(
            f"The {len(matches)} matches showed only {distinct} different pair(s), as the starts and the contestants "
            "hardly vary. The intervals say nothing of other starts, and assume that each answer was given afresh."
        )
    if matches and all(outcome == 0.5 for _, outcome in matches):
        notes.append("Every match was a tie. If the contestants do differ, this teacher does not see how.")
    return notes
