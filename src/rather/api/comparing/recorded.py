"""Contestants that are sets of recorded episodes, such as two policies' runs on a real robot."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from rather.api.comparing.lineup import Contestant, check_teacher, code_digest, digest
from rather.api.naming import find_function
from rather.comparison.report import Side, sides_of
from rather.comparison.settings import ComparisonSettings
from rather.comparison.standings import Match
from rather.control.diagnostics.judging import Judge
from rather.control.diagnostics.recorded_arena import RecordedArena, RecordedSet
from rather.control.envs.environments import EnvLike
from rather.control.recordings.library import Library
from rather.control.recordings.playback import Playback, environment_for, rate_of
from rather.control.recordings.readers import holds_recordings, open_recordings
from rather.errors import RatherError
from rather.feedback.simulated import HUMAN, TEACHERS
from rather.feedback.store import Store
from rather.runs.folder import RunFolder


def are_recordings(contestants: Mapping[str, Contestant]) -> bool:
    recorded = [name for name, each in contestants.items() if not callable(each) and holds_recordings(each)]
    if recorded and (others := [name for name in contestants if name not in recorded]):
        raise RatherError(
            f"{recorded[0]} holds recordings, and {others[0]} does not. Compare recordings with recordings: "
            "`rather export RUN --episodes N` records an agent."
        )
    return bool(recorded)


class RecordedSets:
    """Each episode is in one match at most, since a second would say less than it seemed to."""

    kind = "comparison"

    def __init__(
        self, contestants: Mapping[str, Contestant], env: EnvLike | None, teacher: str | Judge, stack: ExitStack
    ) -> None:
        check_teacher(teacher)
        self._judge = teacher if callable(teacher) else find_function(teacher) if ":" in teacher else None
        self._sets: dict[str, RecordedSet] = {}
        for name, path in contestants.items():
            assert not callable(path)
            reader = open_recordings(os.fspath(path))
            environment = environment_for(reader, env, {})
            rate = rate_of(reader, environment)
            library = stack.enter_context(Library(reader, rate, environment.spaces if environment and env else None))
            if teacher in TEACHERS and not all(entry.rewarded for entry in library.entries):
                raise RatherError(f"{name} has episodes with no rewards, which the {teacher} teacher goes by.")
            self._sets[name] = RecordedSet(library, stack.enter_context(Playback(reader, environment, rate)))
        listings = ([(each.about.name, each.about.steps) for each in s.library.entries] for s in self._sets.values())
        digests = [*(digest(repr(each).encode()) for each in listings), code_digest(self._judge)]
        self.facts, self._filmed = {"setting": "recordings", "digests": digests}, teacher == HUMAN

    @contextmanager
    def arena(self, settings: ComparisonSettings) -> Iterator[RecordedArena]:
        self._arena = RecordedArena(self._sets, settings.seed, settings.seconds, self._judge, self._filmed)
        if self._filmed:  # before a folder is made
            for name in self._sets:
                self._arena.film(name, 0, seconds=0.1)
        yield self._arena

    def exhibits(
        self, matches: Sequence[Match], settings: ComparisonSettings, folder: RunFolder, store: Store
    ) -> list[list[Side]]:
        def film(name: str, item: str) -> bytes:
            seen = folder.film(item)
            return seen.read_bytes() if seen.is_file() else self._arena.film(name, int(store.item(item).data))

        shown = matches[: settings.films]
        return [sides_of(each, settings, store, [*map(film, each.query.origins, each.query.items)]) for each in shown]
