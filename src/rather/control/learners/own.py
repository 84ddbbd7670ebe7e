"""Makes a user's own learner, and holds it to the protocol."""

import inspect
from collections.abc import Callable, Sequence

from rather.control.learners.base import Learner, Task
from rather.control.policies.policy import Policy
from rather.errors import RatherError, check_call

METHODS = [name for name, part in vars(Learner).items() if inspect.isfunction(part) and not name.startswith("_")]


def make_own(make: Callable[[Task], Learner], task: Task) -> Learner:
    name = getattr(make, "__name__", type(make).__name__)
    _require(name, sorted(getattr(make, "__abstractmethods__", ())))
    check_call("The learner", make, "task")
    learner = make(task)
    missing = [method for method in METHODS if not callable(getattr(learner, method, None))]
    if not isinstance(getattr(learner, "policy", None), Policy):
        missing.append("policy (a rather.Policy)")
    if not (isinstance(horizon := getattr(learner, "horizon", None), int) and horizon > 0):
        missing.append("horizon (a positive int)")
    _require(name, missing)
    return learner


def _require(name: str, missing: Sequence[str]) -> None:
    if missing:
        raise RatherError(
            f"The learner {name} lacks {', '.join(missing)}. "
            "Add what is missing: a subclass of rather.Learner inherits relabel, metrics and adopt."
        )
