"""What a run's config.json holds."""

from typing import Any, Self

from pydantic import Field

from rather.control.config.config import Config
from rather.control.envs.spaces import Spaces
from rather.errors import RatherError
from rather.feedback.answers import KINDS
from rather.feedback.schedule import Budget, OpenEnded, Schedule
from rather.feedback.store import Store
from rather.formats import FORMAT
from rather.runs.folder import DEMONSTRATIONS, RECORDINGS, RunFolder
from rather.settings import Settings

WRAPPER = "wrapper"  # the kind of a run whose learner was an outside one
MAX_HELD_STEPS = 100_000


class Start(Settings):
    """Where the run stood when it was last given more to do, or when it began with imported labels."""

    steps: int = 0
    labels: int = 0
    queries: int = 0
    revision: int = 0
    held_steps: int = 0
    caught_up: bool = False  # the run had finished, and had learned from every answer

    @classmethod
    def now(cls, store: Store, steps: int, held_steps: int = 0, caught_up: bool = False) -> Self:
        counts = {"labels": store.label_count(), "queries": store.query_count(), "revision": store.revision}
        return cls(steps=steps, held_steps=held_steps, caught_up=caught_up, **counts)


class Plan(Settings):
    """A run's settings, its spaces, and where its schedule starts."""

    format: int = FORMAT
    kind: str = "control"
    config: Config
    spaces: dict[str, Any]
    start: Start = Field(default_factory=Start)

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        if folder.holds_comparison:
            raise RatherError(
                f"{folder.path} is a comparison, which trains nothing. To go on, repeat `rather compare` with --out."
            )
        if folder.kind in (RECORDINGS, DEMONSTRATIONS):
            use = "--reward-from, or `rather score`" if folder.kind == RECORDINGS else "--demos"
            raise RatherError(f"{folder.path} is a run on {folder.kind}, and has no agent. Use it with {use}.")
        if folder.holds_text_run:
            raise RatherError(f"{folder.path} is a text run. Use `rather text`, whose commands resume their --out.")
        return cls.parse(folder.read_manifest())

    def write(self, folder: RunFolder) -> None:
        folder.write_manifest(self.model_dump(mode="json"))

    @property
    def threads(self) -> int:
        """For the nets."""
        return self.config.threads if Spaces.from_description(self.spaces).observation.images else 1

    @property
    def warm_up_ticks(self) -> int:
        """Steps of each environment that the untrained policy takes, for the first queries."""
        config = self.config
        return max(config.clip_steps, min(config.schedule.warm_up, config.least_steps // 4) // config.envs)

    @property
    def held_steps(self) -> int:
        """Until when a starting policy is left as it is. Untrained critics would only spoil it."""
        held = min(self.config.least_steps // 5, MAX_HELD_STEPS) if self.config.starts_skilled else 0
        return self.start.held_steps or self.warm_up_ticks * self.config.envs + held

    @property
    def schedule(self) -> Schedule:
        config, start = self.config, self.start.steps or self.warm_up_ticks * self.config.envs
        table, steps = config.schedule, max(config.least_steps, start)
        compares = any(KINDS[kind].fixed_k != 1 for kind in config.answer)
        checks = table.checks * (config.answers_decide and compares and self.kind != WRAPPER and table.first_share < 1)
        if config.labels is None:
            return OpenEnded(
                table,
                self.start.labels,
                start,
                not self.start.steps,
                config.steps and steps,
                checks,
                self.start.caught_up,
            )
        return Budget(table, self.start.labels, config.labels, start, steps, checks)
