"""Copies an environment that came with no factory, for the camera to replay in."""

import pickle
from collections.abc import Callable

import cloudpickle

from rather.control.envs.environments import Env


def copier(env: Env) -> Callable[[], Env]:
    return lambda: pickle.loads(cloudpickle.dumps(env))


def can_copy(env: Env) -> bool:
    try:
        cloudpickle.dumps(env)
    except Exception:  # an open file, a lock, a socket and a pointer each raise their own kind
        return False
    return True
