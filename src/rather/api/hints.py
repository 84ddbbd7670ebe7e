"""Next steps, as text that works when it is pasted."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence

from rather.control.config import Config
from rather.runs.folder import RunFolder

FROM_PYTHON = "python:"


def command(name: str, folder: RunFolder, config: Config, **options: int) -> str:
    """It names again whatever came from code, and is a line of Python if only Python can do that."""
    named = {"env": config.env} | ({"teacher": config.teacher} if name == "resume" else {})
    given = {key: value for key, value in named.items() if ":" in value} | {k: str(v) for k, v in options.items()}
    if any(value.startswith(FROM_PYTHON) for value in given.values()):
        keywords = [f"{key}={options.get(key, '...')}" for key in given]
        if name == "resume":
            return f"rather.resume({str(folder.path)!r}, {', '.join(keywords)})"
        return f"rather.Run({str(folder.path)!r}, env=...).{'film(path)' if name == 'watch' else 'evaluate()'}"
    flags = [word for key, value in given.items() for word in (f"--{key}", value)]
    return shell(["rather", name, str(folder.path), *flags])


def shell(words: Sequence[str]) -> str:
    """A command line for this platform's shell. A first word of "rather" becomes whatever starts it here."""
    if words[0] == "rather" and not shutil.which("rather"):
        words = [sys.executable, "-m", *words]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
