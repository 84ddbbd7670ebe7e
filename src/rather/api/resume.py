"""Goes on with a run, or gives a finished one more to do."""

from rather.api.display import Display
from rather.api.hints import command
from rather.api.naming import environment_of, judge_of
from rather.api.run import Run
from rather.api.session import Callback, Session
from rather.control.config import Config
from rather.control.defaults import FEW_LABELS, steps_for
from rather.control.environments import EnvLike, name_of
from rather.control.plan import WRAPPER, Plan, Start
from rather.control.spaces import Spaces
from rather.control.teachers.simulated import Judge
from rather.errors import RatherError
from rather.feedback.store import Store
from rather.runs.folder import PathLike, Progress, RunFolder
from rather.web.address import Address

MIN_EXTENSION = 10  # labels' worth of training, however few are added


def resume(
    path: PathLike,
    *,
    env: EnvLike | None = None,
    teacher: str | Judge | None = None,
    labels: int | None = None,
    steps: int | None = None,
    port: int | None = None,
    host: str | None = None,
    public_url: str | None = None,
    no_browser: bool = False,
    ray: str | None = None,
    device: str | None = None,
    quiet: bool = False,
    callback: Callback | None = None,
) -> Run:
    """Trains on from the last checkpoint. `labels` and `steps` are new totals.

    A run made from a factory, a judge function or module:Id needs them named again, as `env` and `teacher`.
    """
    folder, address = RunFolder(path), Address(host, port, public_url, not no_browser)
    if Plan.read(folder).kind == WRAPPER:
        raise RatherError(f"{path} was trained by an outside learner. Use it with --labels-from or --reward-from.")
    with folder.training(), Store(folder.store) as store:
        plan, progress = Plan.read(folder), folder.read_progress()
        if ":" not in plan.config.env and env not in (None, plan.config.env):
            raise RatherError(f"This run is in {plan.config.env}. For another, start a run with --policy-from.")
        environment, judge = environment_of(plan, env, training=True), judge_of(plan, teacher)
        extended = _extended(plan, progress, store, labels, steps)
        if progress.finished and not extended:
            more = {"labels": store.label_count() + 20} if plan.config.labels else {"steps": 2 * progress.steps}
            again = command("resume", folder, plan.config, **more)
            Display(quiet).say(f"This run has finished. To teach it more: {again}")
            return Run(path, env)
        if extended and _outgrows_its_reward_model(plan, extended.config.labels):
            Display(quiet).say(
                f"This run keeps the simple reward model that suits up to {FEW_LABELS} labels. For the finer one, "
                f"press Ctrl-C and start another with --labels-from {path} --policy-from {path} --labels {labels}."
            )
        # The record follows the code that is in use, which may have moved or been mended.
        changes = {"env": environment.name, "teacher": judge and name_of(teacher), "device": device}
        plan = extended or plan
        config = Config.parse(plan.config.model_dump() | {key: value for key, value in changes.items() if value})
        plan = plan.model_copy(update={"config": config})
        with Session(plan.config, environment, judge, address) as session:
            copies = session.copies(ray)
            if extended:
                folder.write_progress(progress.model_copy(update={"finished": False}))
                store.done = False
            plan.write(folder)
            session.train(folder, plan, store, copies, quiet, callback)
    return Run(path, env)


def _outgrows_its_reward_model(plan: Plan, labels: int) -> bool:
    sees = Spaces.from_description(plan.spaces).observation.images
    return plan.config.labels <= FEW_LABELS < labels and not (sees or plan.config.preset)


def _extended(plan: Plan, progress: Progress, store: Store, labels: int | None, steps: int | None) -> Plan | None:
    """A plan that starts from where the run stands, if there is anything new to do."""
    config, answered = plan.config, store.label_count()
    if labels is not None and not config.learns_reward:
        raise RatherError("This run learns no reward, so it takes no labels. Use --steps to train it further.")
    if labels is not None and labels < answered and labels != config.labels:
        raise RatherError(
            f"--labels is a total, and this run has {answered}. For {labels} more, use --labels {answered + labels}."
        )
    if steps is not None and steps <= progress.steps and steps != config.steps:
        raise RatherError(f"--steps is a total, and this run has made {progress.steps}. Give a larger number.")

    planned = max(answered, 1) if store.done else max(config.labels, answered)
    labels = planned if labels is None else max(labels, answered)
    unlearned = progress.finished and config.learns_reward and store.revision != progress.revision
    if labels == planned and steps in (None, config.steps) and not unlearned:
        return None
    if steps is None:
        added = labels - (progress.labels if progress.finished else config.labels)
        more = steps_for(max(added, MIN_EXTENSION)) if progress.finished or added > 0 else 0
        steps = max(config.steps, progress.steps) + more
    config = Config.parse(config.model_dump() | {"labels": labels if config.learns_reward else 0, "steps": steps})
    return plan.model_copy(update={"config": config, "start": Start.now(store, progress.steps, plan.held_steps)})
