"""Finds the code behind a run. Only the caller can name code: a run folder never does."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from importlib import import_module
from typing import Any

from rather.control.config.config import Config
from rather.control.config.feedback import FeedbackSettings
from rather.control.config.plan import WRAPPER, Plan
from rather.control.diagnostics.judging import EpisodeJudge, Judge
from rather.control.envs.environments import Environment, EnvLike
from rather.control.policies.policy import Policy
from rather.control.training.parts import OwnParts
from rather.errors import RatherError
from rather.runs.checkpoints import Stateful
from rather.settings import stated


def environment_of(plan: Plan, env: EnvLike | None, *, training: bool = False) -> Environment:
    if env is None and ":" in plan.config.env:
        raise RatherError(
            f"This run's environment came from code ({plan.config.env}), which a run folder never loads. "
            "Name it again, with --env module:name or with env= in Python."
        )
    env = plan.config.env if env is None else env
    if plan.kind == WRAPPER:  # which puts no screen on it
        environment = replace(Environment.find(env, plan.config.env_kwargs), action_masks=plan.config.action_masks)
    else:
        environment = plan.config.training_environment(env) if training else plan.config.evaluation_environment(env)
    return replace(environment, spaces=environment.spaces.matching(plan.spaces, "this run"))


def own_parts(config: FeedbackSettings, **given: Any) -> OwnParts:
    """Each part that the config takes from code must be `given`, as itself or as module:name."""
    names = [name for name in OwnParts._fields[0 if config.learns_reward else 1 :] if hasattr(config, name)]
    _require({name: code for name in names if ":" in (code := getattr(config, name)) and given.get(name) is None})
    return OwnParts(**{name: own_part(name, getattr(config, name), given.get(name)) for name in names})


def own_part(setting: str, stored: str, given: Any) -> Any:
    from_code = ":" in stored
    if given is not None and not (_is_code(given) if from_code else given == stored):
        ours = stored or "Rather's own"
        raise RatherError(
            f"This run's {setting} is {ours}. For another, start a run with --labels-from. "
            "--policy-from brings the agent too, and a higher --labels asks for more answers."
        )
    if not from_code:
        return None
    _require({setting: stored} if given is None else {})
    found = given if callable(given) else find_function(given)
    # An object in a module would carry its state from one run of a study into the next.
    return deepcopy(found) if isinstance(given, str) and isinstance(found, Stateful) else found


def _is_code(given: Any) -> bool:
    return callable(given) or ":" in (given or "")


def _require(missing: dict[str, str]) -> None:
    if missing:
        flags = " ".join(f"--{setting.replace('_', '-')} module:name" for setting in missing)
        raise RatherError(
            f"This run's {' and '.join(missing)} came from code ({', '.join(missing.values())}), which a run folder "
            f"never loads. Name it again, with {flags} or with {'=, '.join(missing)}= in Python."
        )


def new_parts(config: FeedbackSettings, **given: Any) -> OwnParts:
    """For a new run, whose config is the caller's own and so may name code."""
    return own_parts(config, **config.model_dump(include=set(OwnParts._fields)) | stated(given))


def episode_judge(teacher: str | Judge, environment: Environment, config: Config, clip_steps: int = 0) -> EpisodeJudge:
    """For episodes of `make_for_evaluation`. Clips are of the run's own length, unless `clip_steps` gives another."""
    if not _is_code(teacher):
        raise RatherError(
            f"Only a judge function can score episodes, and {teacher!r} is none. Name one as module:function."
        )
    judge = teacher if callable(teacher) else find_function(teacher)
    time_limit = environment.time_limit or config.max_episode_steps
    return EpisodeJudge(judge, environment.spaces, clip_steps or config.clip_steps, time_limit)


def check_parts(plan: Plan, own: OwnParts, policy: Policy | None = None) -> None:
    """Tries a user's own parts, and a policy to start from, so that a misfit shows before a folder is made."""
    if policy or any(part is not None for part in (own.reward_net, own.selector, own.learner)):
        from rather.control.training.assembly import try_parts  # imports PyTorch

        try_parts(plan, own, policy)


def find_function(name: str, or_else: str = "__call__") -> Callable[..., Any]:
    """Or an object with the method `or_else`."""
    module, _, attribute = name.partition(":")
    try:
        function: Callable[..., Any] = getattr(import_module(module), attribute)
    except (ImportError, AttributeError, ValueError) as error:
        raise RatherError(f"Cannot find {name}: {error}. Name a function or a class as module:name.") from error
    if not (callable(function) or hasattr(function, or_else)):
        raise RatherError(f"{name} is not a function. Name one as module:function.")
    return function
