"""Starts a run."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rather.api.display import Display
from rather.api.extension import warn_if_stale
from rather.api.inheritance import with_inherited
from rather.api.keywords import gather_settings
from rather.api.labels import copy_films, read_labels
from rather.api.loading import load_policy, load_reward
from rather.api.naming import check_parts, new_parts
from rather.api.run import Run
from rather.api.session import Callback, Session
from rather.control.config.config import Config
from rather.control.config.plan import Plan, Start
from rather.control.config.unused import warn_unused
from rather.control.envs.environments import EnvLike, name_of
from rather.control.learners.base import Learner, Task
from rather.control.policies.policy import Policy
from rather.control.training.judges import Judge
from rather.errors import RatherError
from rather.feedback.exchange.rows import Row, add_rows
from rather.feedback.records import Item
from rather.feedback.store import Store
from rather.loop.protocols import Selector
from rather.runs.checkpoints import save_state
from rather.runs.folder import PathLike, RunFolder
from rather.settings import merged
from rather.web.address import Address

if TYPE_CHECKING:
    from rather.control.rewards.members import MakeNet


def teach(
    env: EnvLike | None = None,
    *,
    teacher: str | Judge | None = None,
    reward_net: "str | MakeNet | None" = None,
    selector: str | Selector | None = None,
    learner: str | Callable[[Task], Learner] | None = None,
    out: PathLike | None = None,
    config: PathLike | None = None,
    port: int | None = None,
    host: str | None = None,
    public_url: str | None = None,
    no_browser: bool = False,
    keep_serving: bool = False,
    ray: str | None = None,
    quiet: bool = False,
    callback: Callback | None = None,
    **settings: Any,
) -> Run:
    """Trains an agent in `env` from a teacher's answers, and returns when it has finished.

    `env` is a Gymnasium id or a function that makes the environment. `teacher` is "human", the name of a
    simulated teacher, or a function from a clip to a score. `settings` are those in docs/settings.md, such
    as `labels=30`, `ask="…"` or `sac={"batch": 512}`, and override the TOML file `config`.
    `reward_net`, `selector` and `learner` may be your own, as docs/extending.md describes.
    With `keep_serving` it returns only once the page is closed, and trains on any change made there.
    `ray` is the address of a cluster to step the environments on.
    `callback(progress, policy)` is called after each turn of the loop, with that turn's `progress.metrics`.
    """
    given = {"teacher": teacher, "reward_net": reward_net, "selector": selector, "learner": learner}
    stated = gather_settings(config, env=env and name_of(env), **given, **settings)
    values = with_inherited(stated)
    asked_for, address = Config.from_values(values), Address(host, port, public_url, not no_browser)
    if out:
        RunFolder(out).check_unused()

    own = new_parts(asked_for, **given)
    environment = asked_for.training_environment(env or asked_for.env)
    rows, items = read_labels(Path(asked_for.labels_from), environment.spaces) if asked_for.labels_from else ([], {})
    if rows:
        budget = _budget(asked_for.labels if "labels" in values else None, rows, items)
        asked_for = Config.from_values(values | {"labels": budget})
    policy = load_policy(asked_for.policy_from) if asked_for.policy_from else None
    if policy:
        spaces = environment.spaces.matching(policy.spaces.describe(), asked_for.policy_from)
        environment, asked_for = replace(environment, spaces=spaces), _shaped_like(policy, asked_for)
    reward = load_reward(asked_for.reward_from, reward_net=own.reward_net) if asked_for.reward_from else None
    if reward:
        warn_if_stale(RunFolder(asked_for.reward_from))
        spaces = environment.spaces.matching(reward.spaces.describe(), asked_for.reward_from)
        environment = environment if policy else replace(environment, spaces=spaces)
        reward.reorder(environment.spaces)
    plan = Plan(config=asked_for.adapted_to(environment), spaces=environment.spaces.describe())

    check_parts(plan, own, policy)
    warn_unused(stated, plan.config, environment, own_learner=own.learner)
    with Session(address, ray) as session:
        session.prepare(plan.config, environment, own)
        folder = RunFolder(out) if out else RunFolder.numbered(asked_for.env)
        session.hold(folder)
        with folder.starting():
            if reward:
                save_state(folder.reward, reward.state_dict())
            if policy:
                save_state(folder.policy, policy.state_dict())
            with Store(folder.store, create=True) as store:
                add_rows(store, rows, items)
                plan = plan.model_copy(update={"start": Start.now(store, steps=0)})
            copy_films(Path(plan.config.labels_from), folder, rows)
            plan.write(folder)
        del items  # the store has them now
        store = session.enter_context(Store(folder.store))
        session.train(folder, plan, store, Display(quiet), callback, keep_serving)
    return Run(folder.path, env, own.teacher)


def _shaped_like(policy: Policy, config: Config) -> Config:
    """With the learner and the layer widths that can train this policy."""
    if ":" in config.learner:
        return config
    given, hidden = config.model_dump(exclude_unset=True), tuple(len(biases) for _, biases in policy.layers[:-1])
    own = "sac" if policy.log_std is None else "ppo"
    learner = given.get("learner", own)
    if (learner == "sac") != (own == "sac") or given.get(learner, {}).get("hidden", hidden) != hidden:
        raise RatherError(f"The policy in {config.policy_from} needs --learner {own}, with hidden = {list(hidden)}.")
    eyes = (
        {"eyes": policy.encoder.state_dict()["settings"] | {"bfloat16": config.eyes.bfloat16}} if policy.encoder else {}
    )
    return Config.parse(merged(given, {"learner": learner, learner: {"hidden": hidden}, **eyes}))


def _budget(labels: int | None, rows: list[Row], items: dict[str, Item]) -> int:
    """Tries the import on a scratch store, so that a bad file leaves no half-made run."""
    with tempfile.TemporaryDirectory() as scratch, Store(Path(scratch, "labels.db"), create=True) as store:
        add_rows(store, rows, items)
        imported = store.label_count()
    if not imported and labels is None:
        raise RatherError("Every one of those labels is from an excluded rater. Include one, or give --labels.")
    if labels is not None and labels < imported:
        raise RatherError(
            f"--labels counts the {imported} imported labels too. For {labels} more, use --labels {imported + labels}."
        )
    return imported if labels is None else labels
