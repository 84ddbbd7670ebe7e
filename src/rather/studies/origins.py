"""Provenance: the settings and the code that a result came from, and how they differ from today's."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

RATHER = "Rather"
NO_BEARING = ("cli", "web")  # on a run that asks no person
NAMED = 3  # of the settings that differ


class Origin(BaseModel):
    """What a run began with."""

    settings: dict[str, Any]  # by dotted key, with every default filled in
    code: dict[str, str]  # digests: of Rather, and of each module that the study names

    @classmethod
    def today(cls, settings: dict[str, Any], names: Iterable[str] = ()) -> Self:
        """Of `names`, those such as module:function stand for code."""
        code = {RATHER: _own_digest()}
        for module in (name.partition(":")[0] for name in names if ":" in name):
            with suppress(ImportError, ValueError, OSError):  # it was a path, or has no source
                if (spec := find_spec(module)) and spec.origin:
                    code[module] = _digest([Path(spec.origin)])
        return cls(settings=settings, code=code)


def difference(then: Origin | None, now: Origin) -> str:
    """Words to follow "results", or none if nothing that both know of has changed."""
    if then is None:
        return "from an earlier Rather, which did not record their settings or code"
    settings = [
        f"{key} was {then.settings[key]!r:.40} and is now {value!r:.40}"
        for key, value in now.settings.items()
        if key in then.settings and then.settings[key] != value
    ]
    settings[NAMED:] = [f"{len(settings) - NAMED} more"] if len(settings) > NAMED else []
    code = [f"{name} has changed" for name, digest in now.code.items() if then.code.get(name, digest) != digest]
    kinds = {"settings": settings, "code": code}
    return " and ".join(f"from other {kind} ({', '.join(changes)})" for kind, changes in kinds.items() if changes)


@cache
def _own_digest() -> str:
    root = Path(__file__).parents[1]
    files = (file for file in root.rglob("*") if file.suffix in (".py", ".toml", ".sql") and file.is_file())
    return _digest(sorted((f for f in files if f.relative_to(root).parts[0] not in NO_BEARING), key=Path.as_posix))


def _digest(files: Iterable[Path]) -> str:
    """The same for a checkout on any system."""
    return hashlib.sha256(b"\0".join(file.read_bytes().replace(b"\r\n", b"\n") for file in files)).hexdigest()[:16]
