"""A reader for each format. To add one, write its `Reader`, and have `_found` recognise it."""

from pathlib import Path

from rather.control.recordings.readers import lerobot, minari, npz, videos
from rather.control.recordings.readers.base import MALFORMED, Reader, cause_of, files_in, is_visible
from rather.control.recordings.readers.played import PlayedReader
from rather.errors import RatherError
from rather.runs.folder import DEMONSTRATIONS, PathLike, RunFolder

__all__ = ["Reader", "holds_recordings", "open_recordings"]

FORMATS = "a Minari or LeRobot data set, .npz rollouts, videos, or a folder that `rather demonstrate` made"


def open_recordings(given: PathLike) -> Reader:
    path = Path(given).expanduser()
    if not path.exists():
        raise RatherError(f"There is no {path}. Name {FORMATS}.")
    if not (found := _found(path)):
        raise RatherError(f"{path} holds no recordings that Rather can read. Name {FORMATS}.")
    if len(found) > 1:
        raise RatherError(f"{path} holds {len(found)} data sets, such as {found[0][1]} and {found[1][1]}. Name one.")
    ((reader, root, description),) = found
    try:
        return reader(root)
    except RatherError:
        raise
    except (*MALFORMED, AttributeError) as error:
        raise RatherError(f"{root / description} cannot be used: {cause_of(error)}.") from error


def holds_recordings(given: PathLike) -> bool:
    """And no policy, whose folder may hold films."""
    folder = RunFolder(given)
    if folder.holds_run and folder.store.exists():
        return folder.kind == DEMONSTRATIONS
    return folder.path.exists() and not folder.policy.exists() and bool(_found(folder.path))


def _found(path: Path) -> list[tuple[type[Reader], Path, str]]:
    """For each data set there: its reader, its root, and the file that describes it."""
    if path.is_dir() and RunFolder(path).store.exists():
        return [(PlayedReader, path, "config.json")]
    within = path.parent if path.suffix in (".hdf5", ".json") else path
    within = within.parent if within.name == "meta" else within
    described: list[tuple[type[Reader], Path, str]] = [
        *((lerobot.LeRobotReader, each.parents[1], lerobot.INFO) for each in sorted(within.rglob(lerobot.INFO))),
        *(
            (minari.MinariReader, each.parent.resolve().parent, f"data/{minari.METADATA}")
            for each in sorted(within.rglob(minari.METADATA))
            if each.parent.resolve().name == "data" and is_visible(each, within)
        ),
    ]
    if described:
        return described
    if (path / "meta").is_dir() and (path / "data").is_dir():  # or its videos would pass for episodes
        return [(lerobot.LeRobotReader, path, lerobot.INFO)]
    arrays, films = ({each.with_suffix("") for each in files_in(path, kind.SUFFIXES)} for kind in (npz, videos))
    if arrays & films or len(arrays) > len(films):
        return [(npz.NpzReader, path, "")]
    return [(videos.VideoReader, path, "")] if films else []
