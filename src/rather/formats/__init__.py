"""The one place that knows how earlier releases stored things. Every reader gets today's shape from here.

To change what is stored: raise FORMAT, add the step to the module for that kind of file, and freeze a folder in
tests/promises. Format 1 is that of commit 2bf1afb.
"""

from pathlib import Path

from rather.errors import RatherError

FORMAT = 2


def check_known(version: int, path: Path) -> None:
    if version > FORMAT:
        raise RatherError(f"{path} was made by a newer Rather. Upgrade Rather to open it.")
