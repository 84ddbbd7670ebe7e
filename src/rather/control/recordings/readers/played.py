"""The demonstrations in one of Rather's own folders."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rather.control.data.demonstrations import from_bytes
from rather.control.envs.spaces import Spaces
from rather.control.recordings.readers.base import Loader, Reader
from rather.control.recordings.recorded import Recorded
from rather.feedback.store import Store
from rather.runs.folder import RunFolder


class PlayedReader(Reader):
    """Of `rather demonstrate`, or of a run that was given some."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._folder = RunFolder(path)
        manifest = self._folder.read_manifest()
        self._spaces, config = Spaces.from_description(manifest["spaces"]), manifest["config"]
        self.env, self.steps_per_second = (config["env"], config["env_kwargs"]), config["steps_per_second"]

    def loaders(self) -> Iterator[Loader]:
        with Store(self._folder.store) as store:
            for number in store.demonstrations.ids():
                yield f"{self.path}, episode {number}", partial(self._read, store, number)

    def _read(self, store: Store, number: int) -> Recorded:
        segment, seed = from_bytes(store.demonstrations.data(number), self._spaces)
        seen, done = self._spaces.observation.decode(segment.observations), self._spaces.action.decode(segment.actions)
        return Recorded(str(number), segment.steps, seen, done, terminated=segment.terminated, seed=seed)
