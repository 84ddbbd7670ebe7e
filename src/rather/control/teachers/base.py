"""What the loop needs from whoever answers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from rather.control.config.plan import Plan
from rather.control.data.episodes import Episode
from rather.control.policies.policy import Policy
from rather.feedback.records import Label
from rather.feedback.store import Store
from rather.runs.checkpoints import State

if TYPE_CHECKING:
    from rather.control.questions import Question

Compose: TypeAlias = "Callable[[int, int], list[Question]]"
ALL_EXCLUDED = (
    "Nothing can be trained, because every rater is excluded. "
    "Run `rather label` on the folder, and include one again on the dashboard."
)


class Teacher:
    """As it stands it asks nothing, and passes on what the store holds."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self.config, self.store = plan.config, store

    def ask(self, compose: Compose, policy: Policy | None, step: int, due: int) -> None:
        """Poses queries, and never waits for a person. Training needs `due` more answers to go on."""

    def show(self, agent: Policy | Episode, step: int, final: bool = False) -> None:
        """Lets the teacher see the agent as it is now: its policy or, for an outside learner, its last episode."""

    def rehearse(self, policy: Policy) -> None:
        """Before a resumed run goes on, while the environment is free."""

    def count(self) -> int:
        return self.store.label_count()

    def revision(self) -> int:
        """Changes when `labels` does."""
        return self.store.revision

    def labels(self) -> list[Label]:
        return self.store.counted_labels()

    def state_dict(self) -> State:
        return {}

    def load_state_dict(self, state: State) -> None:
        pass
