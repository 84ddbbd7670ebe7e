"""Gymnasium's Box2D craft, such as LunarLander."""

from collections.abc import Callable, Mapping
from itertools import cycle
from typing import Any, ClassVar

from rather.control.envs.spaces import ColumnNames
from rather.control.envs.suites.base import DOWN, LEFT, RIGHT, UP, Suite

THROW, SPIN = 6.0, 7.0  # metres and radians a second, at which the parts of a wreck fly
LANDER = ("x", "height", "x velocity", "upward velocity", "angle", "angular velocity", "leg 1 contact", "leg 2 contact")
ENGINES, THROTTLES = ("no engine", "left engine", "main engine", "right engine"), ("main engine", "side engines")
KEYS: dict[tuple[str, bool | None], Mapping[str, Any]] = {  # by whether its actions are continuous
    ("LunarLander", False): {"": 0, LEFT: 1, UP: 2, RIGHT: 3},
    ("LunarLander", True): {"": [-1, 0], LEFT: [-1, -1], UP: [1, 0], RIGHT: [-1, 1]},
    ("CarRacing", False): {"": 0, RIGHT: 1, LEFT: 2, UP: 3, DOWN: 4},
    ("CarRacing", True): {"": [0, 0, 0], LEFT: [-1, 0, 0], RIGHT: [1, 0, 0], UP: [0, 1, 0], DOWN: [0, 0, 0.8]},
}


class Box2d(Suite):
    """Shows a crash as one."""

    extras: ClassVar = {"box2d": "box2d"}

    def column_names(self, env: Any) -> ColumnNames | None:
        return (LANDER, THROTTLES if env.continuous else ENGINES) if type(env).__name__ == "LunarLander" else None

    def keys(self, env: Any) -> Mapping[str, Any] | None:
        return KEYS.get((type(env).__name__, getattr(env, "continuous", None)))

    def steps_per_second(self, env: Any) -> float | None:
        """Gymnasium's own step their worlds at the rate that they are drawn."""
        ours = any(each.__module__.startswith("gymnasium.envs.box2d") for each in type(env).__mro__)
        return env.metadata["render_fps"] if ours else None

    def aftermath(self, env: Any) -> Callable[[float], None] | None:
        """Breaks up a craft whose hull has struck the ground. Whole, it would stop dead and stand up on its legs."""
        if type(getattr(env, "world", None)).__name__ != "b2World" or not getattr(env, "game_over", False):
            return None
        joints = list(env.world.joints)
        parts = [joint.bodyB for joint in joints] + [joint.bodyA for joint in joints[:1]]
        for joint in joints:
            env.world.DestroyJoint(joint)
        for part, side in zip(parts, cycle((1, -1, 0.4))):
            part.linearVelocity, part.angularVelocity = (side * THROW / 2, THROW), -SPIN if side > 0 else SPIN
        return lambda seconds: env.world.Step(seconds, 30, 30)
