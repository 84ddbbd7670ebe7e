"""What the teacher's own answers say of the agent: whether it is better than it was, and whether more would help."""

from collections.abc import Collection, Sequence
from math import comb
from typing import Literal, NamedTuple, TypeAlias

from rather.feedback.records import Label
from rather.runs.folder import Account

Verdict: TypeAlias = Literal["yes", "no", "unclear"]

START = "start@"  # begins the origin of an item from before any teaching
SNAPSHOT = "snapshot@"  # and of one from a finalist
LATEST = 12  # checks that count, since the agent changes
SURE, DOUBTFUL = 0.9, 0.65  # chances that the agent wins most checks
LEAST_CHECKS = 3  # before it is called no better

UNCHECKED = "No answer has yet compared the agent with its starting self."
BETTER = {
    "yes": "The agent is better than it was.",
    "no": "The agent has learned nothing that the answers favour.",
    "unclear": "The answers do not yet show that the agent is better than it was.",
}
MORE = {
    "yes": "More answers are likely to help: it is still gaining, by the reward that they taught.",
    "no": "More answers have stopped helping: the last third left it no better, by the reward that they taught.",
    "unclear": "It is too early to say whether more answers will help.",
}


class Tally(NamedTuple):
    """Of checks: queries that set the agent, blind, beside the agent that it began as."""

    wins: int = 0
    losses: int = 0
    ties: int = 0

    @property
    def chance(self) -> float:
        """That it wins more often than it loses, from a uniform prior on its win rate."""
        draws = self.wins + self.losses + 1
        return float(sum(comb(draws, n) for n in range(self.wins + 1)) / 2**draws)

    @property
    def verdict(self) -> Verdict:
        if self.chance >= SURE:
            return "yes"
        return "no" if self.chance < DOUBTFUL and sum(self) >= LEAST_CHECKS else "unclear"


def tally(labels: Sequence[Label], start: str, without: Collection[str] = ()) -> Tally:
    """Of the latest checks against the origin `start`, less those of the origins `without` and other runs' checks."""
    margins: dict[int, float] = {}
    for label in labels:
        origins = label.query.origins
        if start in origins and not label.imported and not any(origin in without for origin in origins):
            pairs = label.verdicts().items()
            margin = sum(verdict * ((origins[j] == start) - (origins[i] == start)) for (i, j), verdict in pairs)
            margins |= {label.query.id: margins.get(label.query.id, 0) + margin} if pairs else {}
    latest = [margins[query] for query in sorted(margins)[-LATEST:]]
    return Tally(sum(each > 0 for each in latest), sum(each < 0 for each in latest), latest.count(0))


def account(checks: Tally, levelled_off: bool | None) -> Account:
    """`levelled_off` is None where it is too early to say."""
    better, count = checks.verdict, sum(checks)
    more: Verdict = "unclear" if levelled_off is None else "no" if levelled_off else "yes"
    record = f"Shown blind beside its starting self, it won {checks.wins} of {count} checks"
    record += f", with {checks.ties} equal." if checks.ties else "."
    sentences = [f"{BETTER[better]} {record}" if count else UNCHECKED, MORE[more]]
    return Account(better=better, more_helps=more, wins=checks.wins, losses=checks.losses, sentences=sentences)
