"""Goes on with a run, or gives a finished one more to do."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from rather.api.display import Display
from rather.api.extension import extended, from_saved_policy
from rather.api.hints import command, more_to_do
from rather.api.naming import environment_of, own_parts
from rather.api.recordings.teach import resume_recordings
from rather.api.run import Run
from rather.api.session import Callback, Session
from rather.control.config.config import Config
from rather.control.config.plan import WRAPPER, Plan
from rather.control.envs.environments import EnvLike, name_of
from rather.control.learners.base import Learner, Task
from rather.control.training.judges import Judge
from rather.errors import RatherError
from rather.feedback.store import Store
from rather.loop.protocols import Selector
from rather.runs.checkpoints import load_state
from rather.runs.files import Damaged
from rather.runs.folder import RECORDINGS, PathLike, RunFolder
from rather.settings import stated
from rather.web.address import Address

if TYPE_CHECKING:
    from rather.control.rewards.members import MakeNet


def resume(
    path: PathLike,
    *,
    env: EnvLike | None = None,
    teacher: str | Judge | None = None,
    reward_net: "str | MakeNet | None" = None,
    selector: str | Selector | None = None,
    learner: str | Callable[[Task], Learner] | None = None,
    labels: int | None = None,
    steps: int | None = None,
    recordings: PathLike | None = None,
    port: int | None = None,
    host: str | None = None,
    public_url: str | None = None,
    no_browser: bool = False,
    keep_serving: bool = False,
    ray: str | None = None,
    device: str | None = None,
    quiet: bool = False,
    callback: Callback | None = None,
) -> Run:
    """Trains on from the last checkpoint. `labels` and `steps` are new totals. With no budget, a person teaches on.

    Whatever came from code must be named again: `env`, `teacher`, `reward_net`, `selector` and `learner`.
    `recordings` says where those of a run on recordings have been moved to.
    """
    folder, display = RunFolder(path), Display(quiet)
    address = Address(host, port, public_url, not no_browser)
    given = {"teacher": teacher, "reward_net": reward_net, "selector": selector, "learner": learner}
    if folder.kind == RECORDINGS:
        if steps is not None:
            raise RatherError(f"{path} is a run on recordings, which takes no steps. Use --labels to teach it more.")
        changes = stated({"labels": labels, "device": device, "recordings": recordings and os.fspath(recordings)})
        resume_recordings(folder, changes, env, given, address, display, callback, keep_serving)
        return Run(path)
    if recordings is not None:
        raise RatherError(f"{path} is not a run on recordings. Start one with `rather teach --recordings`.")
    if Plan.read(folder).kind == WRAPPER:
        raise RatherError(f"{path} was trained by an outside learner. Use it with --labels-from or --reward-from.")
    with Session(address, ray) as session:
        session.hold(folder)
        store = session.enter_context(Store(folder.store))
        plan, progress = Plan.read(folder), folder.read_progress()
        if ":" not in plan.config.env and env not in (None, plan.config.env):
            raise RatherError(f"This run is in {plan.config.env}. For another, start a run with --policy-from.")
        environment, own = environment_of(plan, env, training=True), own_parts(plan.config, **given)
        longer = extended(plan, progress, store, labels, steps, reopens=True)
        if progress.finished and not longer and _is_whole(folder, plan.config):
            more = more_to_do(plan.config, store.label_count(), progress.steps)
            display.say(f"This run has finished. To teach it more: {command('resume', folder, plan.config, **more)}")
            return Run(path, env, own.teacher)
        # The record follows the code that is in use, which may have moved or been mended.
        changes = {"env": environment.name, "device": device}
        changes |= {name: name_of(given[name]) for name, part in own._asdict().items() if part is not None}
        plan = from_saved_policy(longer or plan, folder, store)
        config = Config.parse(plan.config.model_dump() | {key: value for key, value in changes.items() if value})
        plan = plan.model_copy(update={"config": config})
        session.prepare(config, environment, own)
        if longer:
            store.done = False
        session.train(folder, plan, store, display, callback, keep_serving)
    return Run(path, env, own.teacher)


def _is_whole(folder: RunFolder, config: Config) -> bool:
    """Whether its models can be read. If not, training on for no steps writes them again from the checkpoint."""
    with suppress(Damaged):
        return all(map(load_state, [folder.policy] if config.true_reward else [folder.policy, folder.reward]))
    return False
