"""A study file, and the runs that it stands for."""

import hashlib
import json
import math
from collections.abc import Iterator
from copy import deepcopy
from itertools import product
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, JsonValue, TypeAdapter, ValidationError

from rather.errors import RatherError, unknown
from rather.runs.folder import slug
from rather.settings import MAX_DEPTH, Settings, too_deep
from rather.studies.jobs import Job

FIRST_TUNING_SEED = 500_000  # `rather tune` has the seeds from here, so a study never reports on them
SCORE_BY = "score_by"  # written among a control run's settings, though training never sees it
MAX_RUNS = 100_000
MAX_VARIANTS = 10_000  # with their grids spread out, and once for each task: each is checked, and a row of the report


def dotted(table: Any) -> Any:
    """Nested tables as one, with keys such as "sac.batch". TOML nests a dotted key unless it is quoted."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= {f"{key}.{inner}": v for inner, v in dotted(value).items()} if isinstance(value, dict) else {key: value}
    return flat


Grid = Annotated[dict[str, Annotated[list[JsonValue], Field(min_length=1)]], BeforeValidator(dotted)]


class Cell(BaseModel):
    """One run's place in a study. Cells with equal settings and seed share their run."""

    variant: str
    family: str  # the named variant, before its grid is spread out
    axes: dict[str, JsonValue]
    task: str
    seed: int
    run: str

    def __str__(self) -> str:
        return f"{self.variant}, {self.task}, seed {self.seed}"


class Design(Settings):
    """A study file: base settings, variants or a grid, and seeds."""

    title: str = ""
    kind: str = "control"
    seeds: Annotated[int, Field(ge=1, le=MAX_RUNS)] | Annotated[list[int], Field(min_length=1)] = 5
    episodes: int = Field(50, ge=1)
    task: str = "env"
    reference: str = ""
    gigabytes: float = Field(1, gt=0)
    base: dict[str, JsonValue] = Field(default_factory=dict)
    tasks: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    grid: Grid = Field(default_factory=dict)
    variants: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)

    def cells(self) -> list[tuple[Cell, Job]]:
        seeds = range(self.seeds) if isinstance(self.seeds, int) else list(dict.fromkeys(self.seeds))
        if max(seeds) >= FIRST_TUNING_SEED:
            raise RatherError(f"The seeds from {FIRST_TUNING_SEED:,} belong to `rather tune`. Use lower ones.")
        cells: list[tuple[Cell, Job]] = []
        for family, axes, settings in self._variants(len(seeds)):
            if "seed" in settings:
                raise RatherError("A study sets each run's seed. Use `seeds` at the top of the file.")
            if "task" in self.model_fields_set and self.task not in settings:
                raise RatherError(unknown("setting for `task`:", self.task, settings))
            task = str(settings.get(self.task, "task"))
            variant = " ".join(filter(None, [family, *(f"{key}={value}" for key, value in axes.items())])) or "base"
            score_by = str(settings.pop(SCORE_BY, "")) if self.kind == "control" else ""
            # Another judge scores the same runs again, unless each judge is a task, which needs results of its own.
            identity = [self.kind, settings, *([score_by] if score_by and self.task == SCORE_BY else [])]
            digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode())
            for seed in seeds:
                run = f"{slug(task)}-{digest.hexdigest()[:10]}-seed{seed}"
                job = Job(self.kind, settings | {"seed": seed}, self.episodes, film=seed == seeds[0], score_by=score_by)
                cells.append((Cell(variant=variant, family=family, axes=axes, task=task, seed=seed, run=run), job))
        names, tasks = {cell.variant for cell, _ in cells}, {cell.task for cell, _ in cells}
        if unused := self.tasks.keys() - tasks:
            raise RatherError(unknown("task", min(unused), tasks))
        if self.reference and self.reference not in names:
            raise RatherError(unknown("reference variant", self.reference, names))
        return cells

    def _variants(self, seeds: int) -> Iterator[tuple[str, dict[str, JsonValue], dict[str, Any]]]:
        count, base, grids = 0, dotted(self.base), TypeAdapter[Any](Grid)
        for family, given in (self.variants or {"": {}}).items():
            overrides = dict(given)
            try:
                own: dict[str, list[JsonValue]] = grids.validate_python(overrides.pop("grid", {}))
            except ValidationError:
                raise RatherError(f'The grid of {family} must list values, as in "sac.batch" = [64, 256].') from None
            fixed = dotted(overrides)
            if both := own.keys() & fixed.keys():
                raise RatherError(f"The variant {family} has both a value and a grid for {min(both)}. Keep one.")
            # A variant's own value holds against the study's grid. A repeated value would count its runs twice.
            grid = {
                key: list({json.dumps(value): value for value in values}.values())
                for key, values in (self.grid | own).items()
                if key not in fixed
            }
            count += math.prod(map(len, grid.values()))
            if count > MAX_VARIANTS or count * seeds > MAX_RUNS:
                raise RatherError(
                    f"A study may have {MAX_VARIANTS:,} variants, counting each point of a grid, "
                    f"and {MAX_RUNS:,} runs. Make it smaller, or split it."
                )
            for values in product(*grid.values()):
                settings: dict[str, Any] = {}
                axes = dict(zip(grid, values, strict=True))
                particular = dotted(self.tasks.get(str((base | fixed | axes).get(self.task)), {}))
                for key, value in (*base.items(), *particular.items(), *fixed.items(), *axes.items()):
                    assign(settings, key, deepcopy(value))
                axes.pop(self.task, None)
                yield family, axes, settings


def assign(settings: dict[str, Any], key: str, value: Any) -> None:
    """Sets a dotted key, such as "sac.batch" or "raters.0.flip"."""
    *path, last = key.split(".")
    if len(path) >= MAX_DEPTH:
        raise too_deep(f"The key {key!r:.40}…")
    table: Any = settings
    try:
        for part in path:
            table = table[int(part)] if isinstance(table, list) else table.setdefault(part, {})
        table[last] = value
    except (ValueError, IndexError, TypeError, AttributeError):
        raise RatherError(f"The key {key!r} leads to no table. Check it against the base settings.") from None
