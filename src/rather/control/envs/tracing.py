"""Watches `reset` and `step` in every layer of an environment, to say which one breaks Gymnasium's API.

An old-style result fails in whichever wrapper lies above it, far from its cause. Yet it is no fault by itself, since
that wrapper may be there to convert it.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import wraps
from itertools import takewhile
from typing import Any, NamedTuple

from rather.control.envs.masks import returned_mask
from rather.control.envs.unwrapping import Env, layers
from rather.errors import RatherError

RETURNS = {"reset": ("observation", "info"), "step": ("observation", "reward", "terminated", "truncated", "info")}
DECLARATIONS = {
    "reset": "takes no seed or no options. Declare it as reset(self, *, seed=None, options=None)",
    "step": "takes other arguments. Declare it as step(self, action)",
}


class TracedCall(NamedTuple):
    """One call to one layer, and what was wrong with it, if anything."""

    layer: Env
    method: str
    fault: str
    mask: Any = None  # the action mask that it returned, before any wrapper could replace it


@contextmanager
def traced(env: Env, name: str) -> Iterator[list[TracedCall]]:
    """The calls, in the order in which they return. An error that follows from a fault becomes a message."""
    calls: list[TracedCall] = []
    with ExitStack() as restoring:
        for layer in layers(env):
            for method in RETURNS.keys() - vars(layer).keys():
                vars(layer)[method] = _spy(layer, method, calls)
                restoring.callback(vars(layer).pop, method, None)
        try:
            yield calls
        except Exception as error:
            if not (unmended := list(takewhile(lambda call: call.fault, reversed(calls)))):
                raise
            layer, method, fault, _ = unmended[-1]
            raise RatherError(f"In {name}, {type(layer).__name__}.{method}() {fault}.") from error


def _spy(layer: Env, method: str, calls: list[TracedCall]) -> Callable[..., Any]:
    original = getattr(layer, method)

    @wraps(original)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            inspect.signature(original).bind(*arguments, **keywords)
        except TypeError:
            calls.append(TracedCall(layer, method, DECLARATIONS[method]))
            raise
        result = original(*arguments, **keywords)
        fault = _fault_in(result, method)
        mask = None if fault else returned_mask(result[0], result[-1] if isinstance(result[-1], Mapping) else {})
        calls.append(TracedCall(layer, method, fault, mask))
        return result

    return call


def _fault_in(result: Any, method: str) -> str:
    wanted, count = RETURNS[method], len(result) if isinstance(result, tuple | list) else 1
    if count == len(wanted):
        return ""
    got = "nothing" if result is None else "one value" if count == 1 else f"{count} values"
    fault = f"returned {got}. Return {len(wanted)}: {', '.join(wanted)}"
    if (method, count) == ("step", 4):
        return f"{fault}. In place of the old Gym's done, set truncated at a time limit and terminated at any other end"
    return fault
