"""Rather: reinforcement learning from human feedback that works on a laptop."""

from typing import TYPE_CHECKING

from rather import text
from rather.lazy import exports

if TYPE_CHECKING:
    from rather.api.comparing.compare import compare
    from rather.api.demonstrate import demonstrate
    from rather.api.label import label
    from rather.api.loading import load_policy, load_reward
    from rather.api.recordings.score import score
    from rather.api.resume import resume
    from rather.api.run import Run
    from rather.api.teach import teach
    from rather.api.wrappers import LearnedRewardWrapper, PreferenceWrapper, VectorPreferenceWrapper
    from rather.control.data.rollout import Transitions
    from rather.control.data.segments import Clip
    from rather.control.learners.base import Learner, Task
    from rather.control.policies.policy import Policy
    from rather.errors import RatherError
    from rather.studies.classify import classify
    from rather.studies.report.write import report
    from rather.studies.runner import study
    from rather.studies.tuning import tune

__version__ = "0.2.0.dev0"
__all__ = [
    "Clip",
    "LearnedRewardWrapper",
    "Learner",
    "Policy",
    "PreferenceWrapper",
    "RatherError",
    "Run",
    "Task",
    "Transitions",
    "VectorPreferenceWrapper",
    "classify",
    "compare",
    "demonstrate",
    "label",
    "load_policy",
    "load_reward",
    "report",
    "resume",
    "score",
    "study",
    "teach",
    "text",
    "tune",
]
__getattr__, __dir__ = exports(
    __name__,
    {
        "api.comparing.compare": ["compare"],
        "api.demonstrate": ["demonstrate"],
        "api.label": ["label"],
        "api.loading": ["load_policy", "load_reward"],
        "api.recordings.score": ["score"],
        "api.resume": ["resume"],
        "api.run": ["Run"],
        "api.teach": ["teach"],
        "api.wrappers": ["LearnedRewardWrapper", "PreferenceWrapper", "VectorPreferenceWrapper"],
        "control.data.segments": ["Clip"],
        "control.data.rollout": ["Transitions"],
        "control.learners.base": ["Learner", "Task"],
        "control.policies.policy": ["Policy"],
        "errors": ["RatherError"],
        "studies.classify": ["classify"],
        "studies.report.write": ["report"],
        "studies.runner": ["study"],
        "studies.tuning": ["tune"],
    },
)
