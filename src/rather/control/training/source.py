"""Offers segments of the agent's recent trajectories."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from rather.control.data.buffer import EpisodeBuffer
from rather.control.data.episodes import Window
from rather.control.diagnostics.reward_hacking import RewardHackingDetector
from rather.control.training.filmer import Filmer
from rather.control.training.keeper import Keeper
from rather.feedback.records import Item
from rather.loop.protocols import Offer, RewardModel
from rather.runs.checkpoints import State

POOL = 48  # segments offered, and a few more for each query
ENDINGS = 8  # offered besides, since a rare ending may be what matters most


@dataclass(frozen=True)
class EpisodeSource:
    """After a warning of reward hacking, every other query is about a suspect segment."""

    buffer: EpisodeBuffer
    model: RewardModel[Window]
    detector: RewardHackingDetector
    filmer: Filmer
    keeper: Keeper
    rng: np.random.Generator
    k: int
    kinds: int  # of answer, which are asked in turn

    def offers(self, first: int, sizes: Sequence[int]) -> Iterator[Offer[Window]]:
        pool, checks = self.buffer.recent_windows(POOL + 4 * self.k * len(sizes), self.rng), self.keeper.checks
        taught = [each for each in pool if checks.start and self.buffer.step_of(each) >= checks.start.step]
        pool += self.buffer.recent_endings(ENDINGS, self.rng)
        suspects = iter(np.argsort(-self.model.scores(pool).mean(axis=0)).tolist() if self.detector.warning else [])
        for number, k in enumerate(sizes, first):
            turn = number // self.kinds
            if check := checks.offer(turn, k, taught):
                yield check
            elif self.detector.warning and turn % 2 == 0:
                # Beside earlier behaviour, since two segments of one exploit would look equal.
                yield Offer([pool[next(suspects)], *self.buffer.earlier_windows(k - 1, self.rng)], suspect=True)
            else:
                yield Offer(pool)

    def origin(self, candidate: Window) -> str:
        showing = self.keeper.checks.showing_of(candidate)
        return showing.origin if showing else f"policy@{self.buffer.step_of(candidate)}"

    def item(self, candidate: Window) -> Item:
        return self.filmer.item(candidate.segment)

    def show(self, candidates: Sequence[Window], then: Callable[[list[Item]], None]) -> Future[None]:
        now, showings = deepcopy(self.filmer.policy), map(self.keeper.checks.showing_of, candidates)
        policies = [self.keeper.readable(each.step) if each and now else now for each in showings]
        return self.filmer.film_segments(candidates, policies, then)

    def state_dict(self) -> State:
        return self.buffer.state_dict()

    def load_state_dict(self, state: State) -> None:
        self.buffer.load_state_dict(state)
