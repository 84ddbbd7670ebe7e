"""What every format's reader does."""

import warnings
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias, TypeVar
from zipfile import BadZipFile

from gymnasium import Space

from rather.control.envs.spaces import ColumnNames
from rather.control.recordings.recorded import Recorded
from rather.errors import RatherError, StorageError

T = TypeVar("T")
Loader: TypeAlias = tuple[str, Callable[[], Recorded]]  # where an episode lies, and what reads it
# What the formats' libraries raise for a file that is not as it should be.
MALFORMED = ValueError, LookupError, TypeError, OSError, EOFError, AssertionError, RuntimeError, BadZipFile, zlib.error
LISTED = 5  # problems


class Reader(ABC):
    """Reads one episode at a time, and passes over those that are unusable."""

    steps_per_second: float | None = None
    env: tuple[str, dict[str, Any]] | None = None  # the id and the arguments of the one that it was recorded in
    spaces: tuple[Space[Any], Space[Any]] | None = None  # if it declares them
    names: ColumnNames | None = None

    def __init__(self, path: Path) -> None:
        self.path = path
        self._problems: list[str] = []
        self._unlisted = 0

    @abstractmethod
    def loaders(self) -> Iterator[Loader]: ...

    def each(self, use: Callable[[Recorded], T]) -> Iterator[T]:
        """What `use` makes of each episode, which it may refuse with a ValueError. Problems become a warning."""
        usable = 0
        with self.noting(str(self.path)):
            for where, load in self.loaders():
                made: list[T] = []
                with self.noting(where):
                    made.append(use(load().checked()))
                usable += len(made)
                yield from made
        lines = "".join(f"\n  {each}" for each in self._problems)
        lines += f"\n  and {self._unlisted:,} more" if self._unlisted else ""
        self._problems, self._unlisted = [], 0
        if not usable:
            raise RatherError(f"{self.path} has no usable episode.{lines}")
        if lines:
            warnings.warn(
                f"{self.path} has {usable:,} usable episodes. These parts were left out:{lines}", stacklevel=2
            )

    def note(self, problem: str) -> None:
        if len(self._problems) < LISTED:
            self._problems.append(problem)
        else:
            self._unlisted += 1

    @contextmanager
    def noting(self, where: str) -> Iterator[None]:
        try:
            yield
        except StorageError:
            raise
        except (*MALFORMED, RatherError) as error:
            self.note(str(error) if where in str(error) else f"{where}: {cause_of(error)}")


def cause_of(error: Exception) -> str:
    return f"it lacks {error}" if type(error) is KeyError else str(getattr(error, "strerror", None) or error)[:300]


def files_in(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """In any folder below."""
    found = [path] if path.is_file() else sorted(path.rglob("*"))
    return [each for each in found if each.suffix.lower() in suffixes and is_visible(each, path) and each.is_file()]


def is_visible(file: Path, root: Path) -> bool:
    """Unlike what macOS leaves about, or an export that was cut short."""
    return not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(root).parts)


def name_within(path: Path, file: Path) -> str:
    return file.name if file == path else file.relative_to(path).as_posix()
