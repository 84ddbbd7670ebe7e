"""The parts of a run that a user may write."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rather.control.learners.base import Learner, Task
    from rather.control.rewards.members import MakeNet
    from rather.control.training.judges import Judge
    from rather.loop.protocols import Selector


class OwnParts(NamedTuple):
    """Each is named as its setting is, and is None where the run uses one of ours."""

    teacher: "Judge | None" = None
    reward_net: "MakeNet | None" = None
    selector: "Selector | None" = None
    learner: "Callable[[Task], Learner] | None" = None
