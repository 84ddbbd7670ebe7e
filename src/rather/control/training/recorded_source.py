"""Offers clips of recordings."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from rather.control.envs.spaces import Spaces
from rather.control.recordings.excerpts import Excerpt, starts
from rather.control.recordings.features import FeatureCache
from rather.control.recordings.library import Library
from rather.control.recordings.playback import Playback
from rather.feedback.records import Item
from rather.loop.protocols import Offer
from rather.runs.checkpoints import State
from rather.runs.files import write_bytes
from rather.runs.folder import RunFolder

POOL = 96  # clips
FRESH, FRESH_SEEN = 24, 2  # that join it for each one that is asked about. Few, if an encoder must look at each


@dataclass
class RecordedSource:
    """From a pool of clips that are drawn at random, in which new ones keep replacing the oldest."""

    library: Library
    spaces: Spaces  # the reward's
    clip_steps: int
    cache: FeatureCache | None
    playback: Playback
    folder: RunFolder
    rng: np.random.Generator
    filming: ThreadPoolExecutor
    _pool: dict[int, Excerpt] = field(default_factory=dict)  # by their number among all the clips that there are

    def __post_init__(self) -> None:
        self._stops = np.cumsum([starts(entry, self.clip_steps) for entry in self.library.entries])

    def offers(self, first: int, sizes: Sequence[int]) -> Iterator[Offer[Excerpt]]:
        for k in sizes:
            count = min(k * (FRESH_SEEN if self.cache else FRESH), self._stops[-1])
            self._take(self.rng.choice(self._stops[-1], count, replace=False).tolist())
            yield Offer(list(self._pool.values()))

    def origin(self, candidate: Excerpt) -> str:
        return f"episode {candidate.entry.about.name}@{candidate.first}"

    def item(self, candidate: Excerpt) -> Item:
        return candidate.segment.to_item(self.spaces, self.library.steps_per_second)

    def show(self, candidates: Sequence[Excerpt], then: Callable[[list[Item]], None]) -> Future[None]:
        def job() -> None:
            items = list(map(self.item, candidates))
            for item, excerpt in zip(items, candidates, strict=True):
                if not self.folder.film(item.id).is_file():
                    write_bytes(self.folder.film(item.id), excerpt.film(self.playback))
            then(items)

        return self.filming.submit(job)

    def state_dict(self) -> State:
        return {"pool": list(self._pool), "clips": self._stops[-1]}

    def load_state_dict(self, state: State) -> None:
        self._take(state["pool"] if state["clips"] == self._stops[-1] else [])  # more may have been recorded since

    def _take(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            place = int(self._stops.searchsorted(number, "right"))
            entry, first = self.library.entries[place], number - (int(self._stops[place - 1]) if place else 0)
            self._pool[number] = Excerpt.of(self.library, entry, first, self.clip_steps, self.cache)
        self._pool = dict(list(self._pool.items())[-POOL:])
