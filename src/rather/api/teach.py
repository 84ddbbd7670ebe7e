"""Starts a run."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rather.api.display import Display
from rather.api.extension import warn_if_stale
from rather.api.inheritance import with_inherited
from rather.api.keywords import gather_settings
from rather.api.labels import budget_with, copy_films, read_labels
from rather.api.loading import load_reward
from rather.api.naming import check_parts, new_parts
from rather.api.recordings.teach import teach_recordings
from rather.api.run import Run
from rather.api.session import Callback, Session
from rather.api.starting import find_policy, read_demos, shaped_like
from rather.control.config.config import Config
from rather.control.config.plan import Plan, Start
from rather.control.config.unused import warn_unused
from rather.control.data.demonstrations import to_bytes
from rather.control.envs.environments import EnvLike, name_of
from rather.control.learners.base import Learner, Task
from rather.control.policies.foreign import ForeignPolicy
from rather.control.policies.policy import Policy
from rather.control.training.judges import Judge
from rather.feedback.exchange.rows import add_rows
from rather.feedback.store import Store
from rather.loop.protocols import Selector
from rather.runs.checkpoints import save_state
from rather.runs.folder import PathLike, RunFolder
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
    policy_from: "PathLike | Callable[..., Any] | None" = None,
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
    With `recordings=PATH` it needs no `env`, and learns only a reward. `demos=PATH` and `policy_from`, which may be
    any `act(observation) -> action`, give the agent a start.
    `reward_net`, `selector` and `learner` may be your own, as docs/extending.md describes.
    With `keep_serving` it returns only once the page is closed, and trains on any change made there.
    `ray` is the address of a cluster to step the environments on.
    `callback(progress, policy)` is called after each turn of the loop, with that turn's `progress.metrics`.
    """
    given = {"teacher": teacher, "reward_net": reward_net, "selector": selector, "learner": learner}
    named = policy_from if policy_from is None or isinstance(policy_from, os.PathLike) else name_of(policy_from)
    stated = gather_settings(config, env=env and name_of(env), policy_from=named, **given, **settings)
    address, display = Address(host, port, public_url, not no_browser), Display(quiet)
    if "recordings" in stated:
        return Run(teach_recordings(stated, env, given, out, address, display, callback, keep_serving))
    asked_for = Config.from_values(values := with_inherited(stated))
    if out:
        RunFolder(out).check_unused()

    own = new_parts(asked_for, **given)
    environment = asked_for.training_environment(env or asked_for.env)
    rows, items = read_labels(Path(asked_for.labels_from), environment.spaces) if asked_for.labels_from else ([], {})
    if rows:
        budget = budget_with(asked_for.labels if "labels" in values else None, rows, items)
        asked_for = Config.from_values(values | {"labels": budget})
        if "labels" not in values:
            display.say(f"It learns from {asked_for.labels_from} alone. To answer more, give a total with --labels.")
    origin = asked_for.policy_from if policy_from is None else policy_from
    start = find_policy(origin, environment.spaces, asked_for.policy_stats) if asked_for.policy_from else None
    if policy := start if isinstance(start, Policy) else None:
        spaces = environment.spaces.matching(policy.spaces.describe(), asked_for.policy_from)
        environment, asked_for = replace(environment, spaces=spaces), shaped_like(policy, asked_for)
    reward = load_reward(asked_for.reward_from, reward_net=own.reward_net) if asked_for.reward_from else None
    if reward:
        warn_if_stale(RunFolder(asked_for.reward_from))
        spaces = environment.spaces.matching(reward.spaces.describe(), asked_for.reward_from)
        environment = environment if policy else replace(environment, spaces=spaces)
        reward.reorder(environment.spaces)
    imitates = bool(not policy and (start or asked_for.demos))
    plan = Plan(config=asked_for.adapted_to(environment, imitates), spaces=environment.spaces.describe())

    demos = read_demos(asked_for.demos, environment.spaces) if asked_for.demos else []
    check_parts(plan, own, policy)
    warn_unused(stated, plan.config, environment, own_learner=own.learner)
    with Session(address, ray) as session:
        session.prepare(plan.config, environment, own)
        if imitates:
            display.say(f"Learning to act as {asked_for.policy_from or 'the demonstrations'} first.")
            policy = session.imitate(
                plan, start if isinstance(start, ForeignPolicy) else [each.segment for each in demos]
            )
        folder = RunFolder(out) if out else RunFolder.numbered(asked_for.env)
        session.hold(folder)
        with folder.starting():
            if reward:
                save_state(folder.reward, reward.state_dict())
            if policy:
                save_state(folder.policy, policy.state_dict())
            with Store(folder.store, create=True) as store:
                add_rows(store, rows, items)
                with store.transaction():
                    for demo in demos:
                        store.demonstrations.add(to_bytes(demo.segment, environment.spaces, demo.seed), demo.origin)
                plan = plan.model_copy(update={"start": Start.now(store, steps=0)})
            copy_films(Path(plan.config.labels_from), folder, rows)
            plan.write(folder)
        del items, demos  # the store has them now
        store = session.enter_context(Store(folder.store))
        session.train(folder, plan, store, display, callback, keep_serving)
    return Run(folder.path, env, own.teacher)
