"""Next steps, as text that works when it is pasted."""

import shlex
import shutil
import sys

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
    program = ["rather"] if shutil.which("rather") else [sys.executable, "-m", "rather"]
    flags = [word for key, value in given.items() for word in (f"--{key}", value)]
    return shlex.join([*program, name, str(folder.path), *flags])
