"""Searches for learner and reward-model settings with Optuna."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from copy import deepcopy
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import tomli_w
from pydantic import Field, JsonValue

from rather.api.display import Display
from rather.api.keywords import gather_settings
from rather.api.loading import load_policy
from rather.api.naming import episode_judge
from rather.api.teach import teach
from rather.control.config.config import Config
from rather.control.diagnostics.evaluation import evaluate
from rather.control.envs.environments import EnvLike
from rather.control.learners.settings import STEP_SIZES, log_range
from rather.control.policies.policy import Policy
from rather.control.training.judges import Judge
from rather.errors import RatherError, import_extra
from rather.runs.files import write_bytes
from rather.runs.folder import PathLike, Progress, RunFolder, slug
from rather.settings import Settings, read_toml
from rather.studies.control_runs import unattended
from rather.studies.design import FIRST_TUNING_SEED, assign

if TYPE_CHECKING:
    from optuna import Trial

DOUBLINGS = [10_000 * 2**n for n in range(12)]  # the steps at which a run with no budget may be pruned
EPISODES = 20
REWARD_SPACE = STEP_SIZES | {"weight_decay": log_range(0.01, 3.0), "updates": log_range(20, 200)}


class Range(Settings):
    """The values that a search may give one setting."""

    low: int | float = 0
    high: int | float = 0
    log: bool = False
    choices: list[JsonValue] = Field(default_factory=list)

    def suggest(self, trial: "Trial", name: str) -> Any:
        if self.choices:  # by position, because Optuna stores no lists
            return self.choices[trial.suggest_categorical(name, range(len(self.choices)))]
        if isinstance(self.low, int) and isinstance(self.high, int):
            return trial.suggest_int(name, self.low, self.high, log=self.log)
        return trial.suggest_float(name, self.low, self.high, log=self.log)


def tune(
    env: EnvLike | None = None,
    *,
    teacher: str | Judge | None = None,
    out: PathLike | None = None,
    config: PathLike | None = None,
    space: PathLike | None = None,
    trials: int = 20,
    seeds: int = 2,
    quiet: bool = False,
    **settings: Any,
) -> Path:
    """Goes on until `out` holds `trials` trials, and returns the path of the best settings, for `--config`."""
    optuna = import_extra("optuna", "tune")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    base, display = gather_settings(config, env=env, teacher=teacher, **settings), Display(quiet)
    objects = {name: value for name, value in {"env": env, "teacher": teacher, **settings}.items() if callable(value)}
    if trials < 1 or seeds < 1:
        raise RatherError("--trials and --seeds must be at least 1.")
    asked_for = unattended(base)
    environment = asked_for.evaluation_environment(env or asked_for.env)
    start = asked_for.adapted_to(environment)
    exclusive = asked_for.training_environment(env or asked_for.env).exclusive  # then no copy is left to prune by
    # Every trial is scored on the same clips, even where the search varies their length.
    judge = episode_judge(teacher or start.teacher, environment, start) if start.has_judge else None
    checks = DOUBLINGS if start.steps is None else [start.steps // 3, 2 * start.steps // 3]
    ranges = _ranges(read_toml(Path(space)) if space else _default_space(start), base)
    folder = RunFolder(out or Path("runs", f"tuning-{slug(start.env)}"))
    database, best = folder.path / "tuning.db", folder.path / "best.toml"
    if not database.exists():
        folder.check_unused()

    def score(policy: Policy) -> float:
        with closing(environment.make_for_evaluation(start.max_episode_steps)) as stock:
            return evaluate(policy, stock, EPISODES, FIRST_TUNING_SEED, judge).score

    def objective(trial: "Trial", first: bool) -> float:
        values, finals = deepcopy(base), list[float]()
        for name, bounds in [] if first else ranges.items():  # the first trial is the base
            assign(values, name, bounds.suggest(trial, name))
        trial.set_user_attr("settings", values)

        def check(value: float, place: int) -> None:
            trial.report(value, len(finals) * (len(checks) + 1) + place + 1)  # the same number in every trial
            if trial.should_prune():
                raise optuna.TrialPruned

        def report(progress: Progress, policy: Policy) -> None:
            if due and progress.steps >= due[0] and not progress.finished:
                check(score(policy), checks.index(due.pop(0)))

        for index in range(seeds):
            due = [] if exclusive else list(checks)
            with tempfile.TemporaryDirectory() as scratch:
                arguments: dict[str, Any] = values | objects | {"seed": FIRST_TUNING_SEED + index}
                final = score(load_policy(teach(**arguments, out=scratch, quiet=True, callback=report)))
            if index + 1 < seeds:
                check(final, len(checks))
            finals.append(final)
        return fmean(finals)

    with folder.training(), _storage(database) as storage:
        pruner = optuna.pruners.MedianPruner(n_startup_trials=3)
        search = optuna.create_study(
            storage=storage, study_name="rather", direction="maximize", pruner=pruner, load_if_exists=True
        )
        question = {"base": base, "seeds": seeds, "space": {name: r.model_dump() for name, r in ranges.items()}}
        question |= {"scored by": start.teacher} if judge else {}  # earlier releases went by the environment
        if search.user_attrs.get("question", question) != question:
            raise RatherError(f"{folder.path} holds a search with other settings. Choose another --out.")
        search.set_user_attr("question", question)
        while (ended := sum("outcome" in trial.user_attrs for trial in search.trials)) < trials:
            search.sampler = optuna.samplers.TPESampler(seed=len(search.trials))
            trial = search.ask()
            try:
                state, value = optuna.trial.TrialState.COMPLETE, objective(trial, not ended)
                outcome = f"judge's score {value:,.4g}" if judge else f"mean return {value:,.1f}"
            except optuna.TrialPruned:
                state, value, outcome = optuna.trial.TrialState.PRUNED, None, "pruned"
            except RatherError as error:
                if not ended:
                    raise
                state, value, outcome = optuna.trial.TrialState.FAIL, None, f"failed: {error}"
            trial.set_user_attr("outcome", outcome)
            search.tell(trial, value, state)
            display.say(f"Trial {trial.number}: {outcome}")
        found = search.best_trial.user_attrs["settings"]
        # What was given as Python objects cannot be named in a file.
        found = {key: value for key, value in found.items() if not str(value).startswith("python:")}
        write_bytes(best, tomli_w.dumps(found).encode())
    display.say(f"The best is trial {search.best_trial.number}. Confirm it on fresh seeds, with a study.")
    return best


@contextmanager
def _storage(path: Path) -> Iterator[Any]:
    """Opened by its path, because a URL would end at a question mark."""
    from optuna.storages import RDBStorage

    storage = RDBStorage("sqlite://", engine_kwargs={"creator": lambda: sqlite3.connect(path)})
    try:
        yield storage
    finally:
        storage.engine.dispose()


def _default_space(config: Config) -> dict[str, Any]:
    space = {f"{config.learner}.{key}": bounds for key, bounds in config.learner_settings.search_space.items()}
    if config.learns_reward and config.reward.model == "nets":
        space |= {f"reward.{key}": bounds for key, bounds in REWARD_SPACE.items()}
    return space | {"gamma": {"low": 0.9, "high": 0.999}}


def _ranges(space: dict[str, Any], base: dict[str, Any]) -> dict[str, Range]:
    try:
        ranges = {name: Range.parse(bounds) for name, bounds in space.items()}
    except RatherError as error:
        raise RatherError(f'{error} Write a range as "sac.tau" = {{ low = 0.01, high = 0.1 }}, in quotes.') from None
    for name, bounds in ranges.items():
        if not bounds.choices and not (0 if bounds.log else -float("inf")) < bounds.low < bounds.high:
            raise RatherError(f'The range of "{name}" needs `choices`, or `low` below `high` and above 0 for `log`.')
        for value in bounds.choices or (bounds.low, bounds.high):
            values = deepcopy(base)
            assign(values, name, value)
            unattended(values)
    return ranges
