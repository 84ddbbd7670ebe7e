"""What follows an episode's end. Its last frame often comes too soon to tell a crash from a landing."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

from rather.control.envs.suites.mujoco import VIEWS, let_fall

THROW, SPIN = 6.0, 7.0  # metres and radians a second, at which the parts of a wreck fly


def aftermath(env: Any) -> Callable[[float], None] | None:
    """What runs the physics on for some seconds, if there is more to see. Only a reset may come after it."""
    if type(env).__name__ in VIEWS:
        return partial(let_fall, env)
    if type(getattr(env, "world", None)).__name__ == "b2World" and getattr(env, "game_over", False):
        _break_up(env.world)
        return lambda seconds: env.world.Step(seconds, 30, 30)
    return None


def _break_up(world: Any) -> None:
    """For a Box2D craft whose hull has struck the ground. Whole, it would stop dead and stand up on its legs."""
    joints = list(world.joints)
    parts = [joint.bodyB for joint in joints] + [joint.bodyA for joint in joints[:1]]
    for joint in joints:
        world.DestroyJoint(joint)
    for part, side in zip(parts, cycle((1, -1, 0.4))):
        part.linearVelocity, part.angularVelocity = (side * THROW / 2, THROW), -SPIN if side > 0 else SPIN
