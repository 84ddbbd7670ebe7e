"""From a call's keywords and its TOML file to settings."""

import os
from pathlib import Path
from typing import Any

from rather.control.envs.environments import name_of
from rather.runs.folder import PathLike
from rather.settings import merged, read_toml, stated


def gather_settings(config: PathLike | None, **keywords: Any) -> dict[str, Any]:
    """The settings in a TOML file, under the keywords that are not None."""
    given = {name: _as_setting(value) for name, value in stated(keywords).items()}
    return merged(read_toml(Path(config)) if config else {}, given)


def _as_setting(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return name_of(value) if callable(value) else value
