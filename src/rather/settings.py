"""Validated, frozen settings whose errors read as sentences."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from rather.errors import RatherError, unknown

MAX_BYTES = 2**20  # of a TOML file
MAX_DEPTH = 50  # of tables and lists within each other
# tomllib takes time and memory by the square of a dotted key's length, so a long one must not reach it.
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH + 1}}}""")


class Settings(BaseModel):
    """A table of settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        for key, field in cls.model_fields.items():
            if not hasattr(field.annotation, "model_fields"):  # a table's own settings are measured from there
                check_depth(values.get(key), f"The setting {key!r}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            if homes := [key for key in cls.model_fields if name in cls._keys_under((key,))]:
                raise RatherError(f"The setting {name!r} belongs in a table: {' or '.join(map('[{}]'.format, homes))}.")
            table = name.rpartition(".")[0]
            siblings = [f"{table}.{key}".lstrip(".") for key in cls._keys_under(problem["loc"][:-1])]
            raise RatherError(unknown("setting", name, siblings))
        if problem["type"] == "value_error":
            raise RatherError(str(problem["ctx"]["error"]))
        raise RatherError(f"Setting {name!r} cannot be {problem['input']!r:.80}. {problem['msg']}.")

    @classmethod
    def _keys_under(cls, path: tuple[int | str, ...]) -> list[str]:
        table: Any = cls
        for part in path:
            table = get_args(table)[0] if isinstance(part, int) else table.model_fields[part].annotation
        return list(getattr(table, "model_fields", ()))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)  # a pipe has no size to ask for
        if len(data) > MAX_BYTES:
            raise RatherError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for settings. Is it the right file?")
        if _LONG_KEY.search(text := data.decode("utf-8-sig")):
            raise too_deep(path)
        values = tomllib.loads(text)
    except OSError as error:
        raise RatherError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except RecursionError:
        raise too_deep(path) from None
    except ValueError as error:
        raise RatherError(f"{path} is not valid TOML saved as UTF-8: {error}") from error
    check_depth(values, path)
    return values


def check_depth(value: Any, name: object) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = [each for each in level if isinstance(each, dict | list | tuple)]
        if not nested:
            return
        level = [inner for each in nested for inner in (each.values() if isinstance(each, dict) else each)]
    raise too_deep(name)


def too_deep(name: object) -> RatherError:
    return RatherError(f"{name} has tables or lists within each other past the limit of {MAX_DEPTH} deep. Flatten it.")


def stated(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that are None, as an option that was left out is."""
    return {name: value for name, value in keywords.items() if value is not None}


def merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `overrides` laid over it, table by table."""
    result = dict(base)
    for key, value in overrides.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if nested else value
    return result
