"""Rather: reinforcement learning from human feedback that works on a laptop."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rather.api.label import label
    from rather.api.loading import load_policy, load_reward
    from rather.api.resume import resume
    from rather.api.run import Run
    from rather.api.teach import teach
    from rather.api.wrappers import LearnedRewardWrapper, PreferenceWrapper, VectorPreferenceWrapper
    from rather.control.clips import Clip
    from rather.errors import RatherError
    from rather.studies.classify import classify
    from rather.studies.report.write import report
    from rather.studies.runner import study
    from rather.studies.tuning import tune

__version__ = "0.1.0"
__all__ = [
    "Clip",
    "LearnedRewardWrapper",
    "PreferenceWrapper",
    "RatherError",
    "Run",
    "VectorPreferenceWrapper",
    "classify",
    "label",
    "load_policy",
    "load_reward",
    "report",
    "resume",
    "study",
    "teach",
    "tune",
]

# Loaded on first use, so that `rather --help` answers at once.
_HOMES = {
    "Clip": "control.clips",
    "LearnedRewardWrapper": "api.wrappers",
    "PreferenceWrapper": "api.wrappers",
    "RatherError": "errors",
    "Run": "api.run",
    "VectorPreferenceWrapper": "api.wrappers",
    "classify": "studies.classify",
    "label": "api.label",
    "load_policy": "api.loading",
    "load_reward": "api.loading",
    "report": "studies.report.write",
    "resume": "api.resume",
    "study": "studies.runner",
    "teach": "api.teach",
    "tune": "studies.tuning",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rather' has no attribute {name!r}")
    return getattr(import_module(f"rather.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
