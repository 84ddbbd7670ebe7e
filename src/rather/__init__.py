"""Rather: reinforcement learning from human feedback that works on a laptop."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rather.api.label import label
    from rather.api.loading import load_policy, load_reward
    from rather.api.resume import resume
    from rather.api.run import Run
    from rather.api.teach import teach
    from rather.control.clips import Clip
    from rather.errors import RatherError

__version__ = "0.1.0"
__all__ = ["Clip", "RatherError", "Run", "label", "load_policy", "load_reward", "resume", "teach"]

# Loaded on first use, so that `rather --help` answers at once.
_HOMES = {
    "Clip": "control.clips",
    "RatherError": "errors",
    "Run": "api.run",
    "label": "api.label",
    "load_policy": "api.loading",
    "load_reward": "api.loading",
    "resume": "api.resume",
    "teach": "api.teach",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rather' has no attribute {name!r}")
    return getattr(import_module(f"rather.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
