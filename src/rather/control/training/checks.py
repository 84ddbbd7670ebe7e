"""Queries that check the agent: beside the agent that it began as, and at the end among its best snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from rather.control.data.episodes import Episode, Window
from rather.control.diagnostics.history import PlaySample
from rather.control.rewards.base import SegmentTrainer
from rather.feedback.records import Label
from rather.loop.account import LEAST_CHECKS, SNAPSHOT, START, Tally, tally
from rather.loop.protocols import Offer
from rather.runs.checkpoints import State

CLIPS = 24  # of each agent
MARGIN = 0.05  # of the finalists' range: the last has settled, in ways that the reward may be too coarse to see
OFTEN, SELDOM = 5, 20  # one query in this many is a check, before and after the agent has been found better


@dataclass
class Showing:
    """Clips of one agent, and a sample of the play that they were cut from."""

    step: int
    origin: str
    windows: list[Window]
    sample: PlaySample
    checked: list[int] = field(default_factory=list)  # the places of those that have been in a check

    def state_dict(self) -> State:
        windows = [{"episode": each.episode.state_dict(), "length": each.length} for each in self.windows]
        return vars(self) | {"windows": windows, "sample": vars(self.sample)}

    @classmethod
    def from_state_dict(cls, state: State) -> Self:
        episodes = [(Episode.from_state_dict(each["episode"]), each["length"]) for each in state["windows"]]
        windows = [Window.cut(episode, episode.first, length) for episode, length in episodes]
        return cls(state["step"], state["origin"], windows, PlaySample(**state["sample"]), state["checked"])


class Checks:
    """Holds the clips of the starting agent and of the finalists, and what the answers have made of them."""

    def __init__(self, model: SegmentTrainer, rng: np.random.Generator) -> None:
        self._model, self._rng = model, rng
        self.start: Showing | None = None
        self.finalists: list[Showing] = []  # the favourite first
        self.final = False  # whether a finalist has been checked
        self.distrusted: list[str] = []  # raters whose checks are left out
        self.tally, self._own = Tally(), Tally()  # of the agent of late, and of the favourite alone

    def begin(self, step: int, windows: Sequence[Window], sample: PlaySample) -> Showing:
        self.start = Showing(step, f"{START}{step}", [each.alone() for each in windows], sample)
        return self.start

    def enter(self, step: int, windows: Sequence[Window], sample: PlaySample) -> Showing:
        self.finalists.append(Showing(step, f"{SNAPSHOT}{step}", [each.alone() for each in windows], sample))
        return self.finalists[-1]

    def review(self, labels: Sequence[Label]) -> None:
        """The favourite has the surest predicted gain on the last, of those that have not lost to the start."""
        if self.start is None:
            return
        start, labels = self.start.origin, [label for label in labels if label.rater not in self.distrusted]

        def own(origin: str) -> Tally:
            return tally([label for label in labels if origin in label.query.origins], start)

        gains = self._gains()
        losses = {each.step: max(0, own(each.origin).losses - own(each.origin).wins - 1) for each in self.finalists}
        self.finalists.sort(key=lambda each: (losses[each.step], -gains[each.step]))
        self._own = own(self.finalists[0].origin) if self.finalists else Tally()
        pooled = tally(labels, start)  # neighbours speak for a favourite with few checks, but cannot condemn a winner
        acquitted = pooled.verdict() == "no" and self._own.wins > self._own.losses
        self.tally = self._own if self._own.settled or acquitted else pooled
        self.final = any(sum(own(each.origin)) for each in self.finalists)

    def offer(self, turn: int, k: int, recent: Sequence[Window]) -> Offer[Window] | None:
        """If this turn is for one. `recent` are clips from since the start."""
        if self.start is None or not self._model.informed:
            return None
        if self.finalists:
            favourite = self.finalists[0]
            fresh = [each for n, each in enumerate(favourite.windows) if n not in favourite.checked]
            if k < 2 or len(fresh) < k or (self.tally.settled and self._own.wins >= LEAST_CHECKS):
                return Offer([window for finalist in self.finalists[:2] for window in finalist.windows])
            chosen = self._check(fresh, k)
            favourite.checked += [n for n, each in enumerate(favourite.windows) if any(each is c for c in chosen)]
            return Offer(chosen)
        every = SELDOM if self.tally.verdict() == "yes" else OFTEN
        return Offer(self._check(recent[:CLIPS], k)) if 1 < k <= len(recent) and turn % every == 0 else None

    @property
    def lengthened(self) -> float:
        """The length of the favourite's episodes, over that of the starting agent's."""
        if not (self.start and self.finalists):
            return 1
        return self.finalists[0].sample.length / self.start.sample.length

    def showing_of(self, window: Window) -> Showing | None:
        showings = filter(None, [self.start, *self.finalists])
        return next((each for each in showings if any(window.episode is w.episode for w in each.windows)), None)

    def _gains(self) -> dict[int, float]:
        """Each finalist's on the last, less the members' spread, as a share of the range among them.

        It is the smaller of the gains for an episode and for a clip. Raters see only clips, and a slight error in the
        worth of an ending grows with the length of an episode.
        """
        if not self.finalists:
            return {}
        steps, clip = [each.step for each in self.finalists], max(each.length for each in self.finalists[0].windows)
        returns = np.array([each.sample.returns(self._model.model) for each in self.finalists])
        lengths = np.array([[each.sample.length + clip] for each in self.finalists])
        values, last = np.stack([returns, returns / lengths]), int(np.argmax(steps))  # [2, finalists, members]
        gains = values - values[:, last, None]
        shares = (gains.mean(2) - gains.std(2)) / (np.ptp(values.mean(2), axis=1, keepdims=True) + 1e-9)
        return dict(zip(steps, shares.min(0) - MARGIN, strict=True)) | {steps[last]: 0}

    def _check(self, now: Sequence[Window], k: int) -> list[Window]:
        """Clips from each side in turn, in pairs that are drawn by how far the reward model says that they differ.

        So a gain that lies in a few moments, such as reaching a goal, is not lost among ties.
        """
        assert self.start
        then, chosen = self.start.windows, list[Window]()
        ours, theirs = (self._model.scores(side).mean(axis=0, dtype=float) for side in (now, then))
        gaps = np.abs(ours[:, None] - theirs) + 1e-6
        while len(chosen) < k:
            i, j = divmod(int(self._rng.choice(gaps.size, p=gaps.ravel() / gaps.sum())), len(then))
            gaps[i], gaps[:, j] = 0, 0
            chosen += [now[i], then[j]][:: self._rng.choice([1, -1])]  # so that an odd k favours neither
        return chosen[:k]

    def state_dict(self) -> State:
        showings: State = {"start": self.start and self.start.state_dict()}
        showings["finalists"] = [each.state_dict() for each in self.finalists]
        return showings | {"distrusted": self.distrusted, "final": self.final, "tallies": [self.tally, self._own]}

    def load_state_dict(self, state: State) -> None:
        self.start = state["start"] and Showing.from_state_dict(state["start"])
        self.finalists = list(map(Showing.from_state_dict, state["finalists"]))
        self.distrusted, self.final = state["distrusted"], state["final"]
        self.tally, self._own = (Tally(*each) for each in state["tallies"])
