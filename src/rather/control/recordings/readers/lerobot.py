"""A LeRobot data set. In version 2 each episode has files of its own, and in version 3 many share them."""

import io
import json
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rather.control.recordings.footage import ArrayFootage, Footage, VideoSpan
from rather.control.recordings.readers.base import Loader, Reader
from rather.control.recordings.recorded import Recorded
from rather.errors import RatherError, import_extra

INFO = "meta/info.json"
BOOKKEEPING = "frame_index", "episode_index", "index", "task_index"
FIELD = re.compile(r"\{(\w+)(?::0(\d)d)?\}")  # all of `str.format` that its paths need


class LeRobotReader(Reader):
    """A step is a frame. The last has no observation after it, so its own is repeated."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._parquet = import_extra("pyarrow.parquet", "recordings")
        self._info = info = json.loads((path / INFO).read_text("utf-8-sig"))
        if (version := info["codebase_version"])[:2] not in ("v2", "v3"):
            raise ValueError(f"it is of LeRobot {version}, and Rather reads v2 and v3")
        self._shared, self.steps_per_second = version.startswith("v3"), float(info["fps"])
        kinds = {name: feature["dtype"] for name, feature in info["features"].items()}
        self._images = [name for name, kind in kinds.items() if kind == "image"]
        self._numbers = [name for name, kind in kinds.items() if kind.startswith(("float", "int", "uint", "bool"))]
        self._seen, self._done = (
            [each for each in self._numbers if each.startswith(start)] for start in (("obs", "state"), "action")
        )
        self._videos = [name for name, kind in kinds.items() if kind == "video"]
        self.names = self._column_names(self._seen), self._column_names(self._done)
        self._table = lru_cache(1)(self._row_groups)

    def loaders(self) -> Iterator[Loader]:
        filmed = [name for name in self._videos if any(self.path.glob(self._pattern(name)))]
        for name in self._videos:
            if name not in filmed:
                self.note(f"{self.path / INFO}: the camera {name} has no video files")
        count = 0
        for count, entry in enumerate(self._entries(), 1):  # noqa: B007
            yield f"episode {entry['episode_index']}", partial(self._read, entry, filmed)
        if count < (declared := self._info.get("total_episodes", 0)):
            self.note(f"{self.path / INFO}: it declares {declared:,} episodes, and only {count:,} are listed")

    def _entries(self) -> Iterator[dict[str, Any]]:
        if self._shared:
            for file in sorted(self.path.glob("meta/episodes/*/file-*.parquet")):
                with self.noting(str(file)), self._parquet.ParquetFile(file) as table:
                    columns = [name for name in table.schema_arrow.names if not name.startswith("stats/")]
                    yield from (row for batch in table.iter_batches(1024, columns=columns) for row in batch.to_pylist())
            return
        with (listing := self.path / "meta/episodes.jsonl").open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                with self.noting(f"{listing}, line {number}"):
                    if line.strip() and (entry := json.loads(line))["episode_index"] >= 0:
                        yield entry

    def _read(self, entry: dict[str, Any], filmed: list[str]) -> Recorded:
        number, steps, file = entry["episode_index"], entry["length"], self._file("data_path", entry, "data")
        try:
            rows = self._rows(file, number)
        except (OSError, ValueError) as error:
            cause = "it is missing" if isinstance(error, FileNotFoundError) else error
            raise RatherError(f"{file} cannot be read: {cause}") from error
        if len(rows) != steps:
            raise RatherError(f"{file} has {len(rows):,} of its {steps:,} frames")
        columns = {name: _array(rows[name]) for name in self._numbers if name in rows.column_names}
        cameras: dict[str, Footage] = {name: ArrayFootage(_Pictures(rows[name])) for name in self._images}
        for name in filmed:
            video, start = self._file("video_path", entry, f"videos/{name}"), f"videos/{name}/from_timestamp"
            cameras[name] = VideoSpan.checked(video, entry.get(start, 0), steps, self._info["fps"])
        seen = {name: np.concatenate([columns[name], columns[name][-1:]]) for name in self._seen}
        done = {name: columns[name] for name in self._done}
        others = {name: part for name, part in columns.items() if name not in (*seen, *done, *BOOKKEEPING)}
        return Recorded(
            str(number),
            steps,
            seen or None,
            next(iter(done.values())) if len(done) == 1 else done or None,
            others["next.reward"].ravel() if "next.reward" in others else None,
            cameras=cameras,
            infos={name: part.ravel() for name, part in others.items()},
            task=next(iter(entry.get("tasks") or []), ""),
        )

    def _rows(self, file: Path, episode: int) -> Any:
        """From just the row groups that may hold it. Neighbours share those, so the last that were read are kept."""
        with self._parquet.ParquetFile(file) as table:
            column = [each.path for each in table.schema].index("episode_index")
            ranges = (table.metadata.row_group(n).column(column).statistics for n in range(table.num_row_groups))
            groups = tuple(n for n, each in enumerate(ranges) if each is None or each.min <= episode <= each.max)
        rows, episodes = self._table(file, groups)
        return rows.take(np.flatnonzero(episodes == episode))

    def _row_groups(self, file: Path, groups: tuple[int, ...]) -> tuple[Any, np.ndarray]:
        with self._parquet.ParquetFile(file) as table:
            rows = table.read_row_groups(groups, use_threads=False)
        return rows, _array(rows["episode_index"]).ravel()

    def _file(self, template: str, entry: dict[str, Any], prefix: str) -> Path:
        number = entry["episode_index"]
        fields = {"episode_index": number, "episode_chunk": number // self._info.get("chunks_size", 1000)}
        fields |= {name: entry.get(f"{prefix}/{name}") for name in ("chunk_index", "file_index")}
        fields["video_key"] = prefix.removeprefix("videos/")
        return self.path / _inside(FIELD.sub(lambda m: str(fields[m[1]]).zfill(int(m[2] or 0)), self._info[template]))

    def _pattern(self, camera: str) -> str:
        return _inside(FIELD.sub(lambda field: camera if field[1] == "video_key" else "*", self._info["video_path"]))

    def _column_names(self, features: list[str]) -> list[str]:
        """None unless every one has its own."""
        names: list[str] = []
        for feature in map(self._info["features"].get, features):
            own = feature.get("names") or []
            own = [name for group in own.values() for name in group] if isinstance(own, dict) else own
            if len(own) != np.prod(feature["shape"]):
                return []
            names += map(str, own)
        return names


class _Pictures:
    """A column of PNG files, which are decoded as they are asked for."""

    def __init__(self, column: Any) -> None:
        self._column = column

    def __len__(self) -> int:
        return len(self._column)

    def __getitem__(self, step: int) -> np.ndarray:
        if not (data := self._column[step]["bytes"].as_py()):
            raise ValueError("its images are not embedded in the Parquet file")
        return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def _array(column: Any) -> np.ndarray:
    """A gap becomes NaN."""
    values, shape = column.combine_chunks(), [len(column)]
    values = getattr(values, "storage", values)
    while hasattr(values, "value_lengths"):
        lengths = set(values.value_lengths().to_pylist())
        if len(lengths) > 1 or None in lengths:
            raise ValueError("the rows of a column differ in length")
        values, shape = values.flatten(), [*shape, max(lengths, default=0)]
    return np.asarray(values.to_numpy(zero_copy_only=False)).reshape(shape)


def _inside(name: str) -> str:
    """A data set may not have its raters shown a file from elsewhere."""
    if Path(name).anchor or ".." in Path(name).parts:
        raise ValueError(f"its path {name} leads outside the data set")
    return name
