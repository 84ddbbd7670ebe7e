"""Finds the code behind a run. Only the caller can name code: a run folder never does."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

from rather.control.config.plan import WRAPPER, Plan
from rather.control.envs.environments import Environment, EnvLike
from rather.control.teachers.simulated import Judge
from rather.errors import RatherError


def environment_of(plan: Plan, env: EnvLike | None, *, training: bool = False) -> Environment:
    if env is None and ":" in plan.config.env:
        raise RatherError(
            f"This run's environment came from code ({plan.config.env}), which a run folder never loads. "
            "Name it again, with --env module:name or with env= in Python."
        )
    env = plan.config.env if env is None else env
    if plan.kind == WRAPPER:  # which puts no screen on it
        environment = Environment.find(env, plan.config.env_kwargs)
    else:
        environment = plan.config.training_environment(env) if training else plan.config.stock_environment(env)
    return replace(environment, spaces=environment.spaces.matching(plan.spaces, "this run"))


def judge_of(plan: Plan, teacher: str | Judge | None) -> Judge | None:
    original = plan.config.teacher
    if ":" not in original or not plan.config.learns_reward:
        if teacher not in (None, original) and plan.config.learns_reward:
            raise RatherError(f"This run's teacher is {original}. For another, start a run with --labels-from.")
        return None
    if callable(teacher):
        return teacher
    if teacher is None or ":" not in teacher:
        raise RatherError(
            f"This run's teacher is a function ({original}), which a run folder never loads. "
            "Name it again, with --teacher module:function or with teacher= in Python."
        )
    return find_function(teacher)


def find_function(name: str) -> Callable[..., Any]:
    module, _, attribute = name.partition(":")
    try:
        function: Callable[..., Any] = getattr(import_module(module), attribute)
    except (ImportError, AttributeError, ValueError) as error:
        raise RatherError(f"Cannot find the function {name}: {error}. Name it as module:function.") from error
    if not callable(function):
        raise RatherError(f"{name} is not a function. Name one as module:function.")
    return function
