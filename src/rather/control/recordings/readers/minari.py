"""A Minari data set, through Minari's own storage."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rather.control.recordings.readers.base import Loader, Reader
from rather.control.recordings.recorded import Recorded
from rather.control.video.pictures import caption_of
from rather.errors import import_extra

METADATA = "metadata.json"


class MinariReader(Reader):
    """`path` is the folder that holds `data`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        storage = import_extra("minari.dataset.minari_storage", "recordings").MinariStorage
        metadata = storage.read_raw_metadata(path / "data")
        if not {"observation_space", "action_space"} <= metadata.keys():  # Minari would run the code that it names
            raise ValueError("it declares no spaces. Save it again with today's Minari")
        try:
            self._storage = storage.read(path / "data")
        except ImportError as error:
            raise ValueError(error) from error
        self._count = int(metadata["total_episodes"])
        self.spaces = self._storage.observation_space, self._storage.action_space
        if (spec := json.loads(metadata.get("env_spec") or "{}")) and not spec.get("additional_wrappers"):
            self.env = spec["id"], {name: value for name, value in spec["kwargs"].items() if name != "render_mode"}

    def loaders(self) -> Iterator[Loader]:
        return ((f"{self.path}, episode {number}", partial(self._read, number)) for number in range(self._count))

    def _read(self, number: int) -> Recorded:
        (episode,), (about,) = self._storage.get_episodes([number]), self._storage.get_episode_metadata([number])
        seen = episode["observations"]
        texts = {name: part[0] for name, part in seen.items() if isinstance(part, list)} if type(seen) is dict else {}
        return Recorded(
            str(number),
            len(episode["rewards"]),
            seen,
            episode["actions"],
            episode["rewards"],
            bool(episode["terminations"][-1]),
            infos={name: part for name, part in (episode.get("infos") or {}).items() if not isinstance(part, dict)},
            task=caption_of(texts) or "",
            seed=about.get("seed"),
            options=about.get("options"),
        )
