"""Finds the code behind a run. Only the caller can name code: a run folder never does."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

from rather.control.config.config import Config
from rather.control.config.plan import WRAPPER, Plan
from rather.control.envs.environments import Environment, EnvLike
from rather.control.policies.policy import Policy
from rather.control.training.parts import OwnParts
from rather.errors import RatherError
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


def own_parts(config: Config, **given: Any) -> OwnParts:
    """Each part that the config takes from code must be `given`, as itself or as module:name."""
    names = OwnParts._fields if config.learns_reward else OwnParts._fields[1:]
    return OwnParts(**{name: own_part(name, getattr(config, name), given.get(name)) for name in names})


def own_part(setting: str, stored: str, given: Any) -> Any:
    if ":" not in stored:
        if given not in (None, stored):
            ours = stored or "Rather's own"
            raise RatherError(f"This run's {setting} is {ours}. For another, start a run with --labels-from.")
        return None
    if callable(given):
        return given
    if given is None or ":" not in given:
        raise RatherError(
            f"This run's {setting} came from code ({stored}), which a run folder never loads. "
            f"Name it again, with --{setting.replace('_', '-')} module:name or with {setting}= in Python."
        )
    return find_function(given)


def new_parts(config: Config, **given: Any) -> OwnParts:
    """For a new run, whose config is the caller's own and so may name code."""
    return own_parts(config, **config.model_dump(include=set(OwnParts._fields)) | stated(given))


def check_parts(plan: Plan, own: OwnParts, policy: Policy | None = None) -> None:
    """Tries a user's net and learner, and a policy to start from, so that a misfit shows before a folder is made."""
    if own.reward_net or own.learner or policy:
        from rather.control.training.assembly import try_parts  # imports PyTorch

        try_parts(plan, own, policy)


def find_function(name: str) -> Callable[..., Any]:
    module, _, attribute = name.partition(":")
    try:
        function: Callable[..., Any] = getattr(import_module(module), attribute)
    except (ImportError, AttributeError, ValueError) as error:
        raise RatherError(f"Cannot find {name}: {error}. Name a function or a class as module:name.") from error
    if not callable(function):
        raise RatherError(f"{name} is not a function. Name one as module:function.")
    return function
