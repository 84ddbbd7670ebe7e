"""The errors that a user can put right."""

import errno
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any


class RatherError(Exception):
    """Bad input or a bad set-up. The message names the cause and the remedy."""


class StorageError(RatherError):
    """A write failed, and what was stored before it is intact."""


class UnusedSetting(UserWarning):
    """A setting was given that cannot take effect."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """A message for a name that is not among the known ones."""
    known = sorted(known)
    close = get_close_matches(name, known, n=1)
    remedy = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
    return f"Unknown {what} {name!r}. {remedy}"


def check_call(what: str, function: Callable[..., Any], *arguments: str) -> None:
    """Refuses a user's function or class that cannot be called with these arguments."""
    try:
        with suppress(ValueError):  # some built-in functions have no signature
            inspect.signature(function).bind(*arguments)
    except TypeError as error:
        name = getattr(function, "__name__", type(function).__name__)
        raise RatherError(f"{what} must be callable as {name}({', '.join(arguments)}): {error}.") from error


def missing_extra(what: str, extra: str) -> RatherError:
    return RatherError(f'{what} needs the {extra} extra. In a clone of Rather, run: pip install -e ".[{extra}]"')


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise missing_extra("This", extra) from error


def disk_full(path: Path) -> StorageError:
    return StorageError(
        f"The disk is full, so {path} could not be written. "
        "No stored answer is lost. Free some space, then resume or repeat the command."
    )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Reports a failure to write `path` as a StorageError."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full(path) from error
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. Check the path, its permissions and the free space."
        ) from error
