"""Environments in MuJoCo: Gymnasium's robots, mazes, Meta-World and DM Control."""

import ctypes.util
import os
import sys
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from rather.control.envs.preprocessing import ScreenSettings
from rather.control.envs.spaces import ColumnNames
from rather.control.envs.suites.base import PoolTask, Suite
from rather.control.envs.suites.poses import POSERS, pose_robot

# Those that a test shows to step in EnvPool as in Gymnasium. Its Ant's rewards and contacts differ a little.
ROBOTS = "HalfCheetah Hopper InvertedDoublePendulum InvertedPendulum Reacher Swimmer Walker2d"
POOLED = [f"{name}-v5" for name in ROBOTS.split()]
OPENGL = "Install libegl1 or libosmesa6, and set MUJOCO_GL to egl or osmesa to match."
SIZE, DEFAULT_SIZE = (320, 240), (480, 480)
SQUARE = 0.75  # metres of floor, long enough that its pattern does not seem to run backwards
TRACKING = {"type": 1, "trackbodyid": 1}  # MuJoCo's camera that stays on the first body's centre of mass
VIEWS = {
    "AntEnv": TRACKING | {"distance": 3.5, "elevation": -30},
    "HalfCheetahEnv": TRACKING | {"distance": 2.6, "elevation": -10},
    "HopperEnv": TRACKING | {"distance": 2.8, "elevation": -10},
    "InvertedDoublePendulumEnv": {"distance": 2.6, "elevation": -10, "lookat": np.array([0, 0, 0.5])},
    "InvertedPendulumEnv": {"distance": 2.2, "elevation": -10},
    "ReacherEnv": {"distance": 0.7, "elevation": -75, "lookat": np.zeros(3)},
    "SwimmerEnv": TRACKING | {"distance": 4, "elevation": -60},
    "Walker2dEnv": TRACKING | {"distance": 2.8, "elevation": -10},
}
# For whole families, by their base class. By default a maze's walls hide its ball, and Meta-World's arm its table.
SCENES: dict[str, dict[str, Any]] = {
    "PointMazeEnv": {"elevation": -90},
    "SawyerXYZEnv": {"distance": 1.15, "azimuth": 215, "elevation": -25, "lookat": np.array([0, 0.65, 0.12])},
}
# The columns that a joint has in qpos and in qvel, by MuJoCo's number for its type: free, ball, slide and hinge.
TURNED, TURNING = [f"quaternion {axis}" for axis in "wxyz"], [f"angular velocity {axis}" for axis in "xyz"]
POSITIONS = [[*"xyz", *TURNED], TURNED, ["position"], ["angle"]]
VELOCITIES = [[*(f"{axis} velocity" for axis in "xyz"), *TURNING], TURNING, ["velocity"], ["angular velocity"]]
REACHER = [
    *(f"{function} of joint{n} angle" for function in ("cos", "sin") for n in (0, 1)),
    *("target x", "target y", "joint0 angular velocity", "joint1 angular velocity"),
    *("fingertip x from target", "fingertip y from target"),
]


class Mujoco(Suite):
    """Whatever Gymnasium's MuJoCo renderer draws."""

    extras: ClassVar = {"mujoco": "mujoco", "imageio": "mujoco"}
    registrars = ("gymnasium_robotics",)

    def load(self, entry_point: str) -> None:
        """MuJoCo would print its warnings on standard output, and into a file in the current folder."""
        if "mujoco" in entry_point:
            warnings.filterwarnings("ignore", ".*'settotalmass' is deprecated")  # in Gymnasium's own HalfCheetah
            import_module("mujoco").set_mju_user_warning(warnings.warn)

    def column_names(self, env: Any) -> ColumnNames | None:
        """By the model's joints, where the environment says how it lays them out."""
        if not hasattr(env, "mujoco_renderer"):
            return None
        model, parts = env.model, dict(getattr(env, "observation_structure", {}))
        joints = [(model.joint(n).name, kind) for n, kind in enumerate(model.jnt_type)]
        qpos, qvel = (
            [f"{name} {word}" for name, kind in joints for word in words[kind]] for words in (POSITIONS, VELOCITIES)
        )
        known = {"qpos": qpos[parts.pop("skipped_qpos", 0) :], "qvel": qvel}
        seen = [name for part, size in parts.items() for name in known.get(part, [f"{part}[{n}]" for n in range(size)])]
        on_joints = not model.actuator_trntype.any()
        motors = [f"{joints[n][0]} motor" for n in model.actuator_trnid[:, 0]] if on_joints else []
        return REACHER if env.__module__.endswith("reacher_v5") else seen, motors

    def pool_task(self, name: str, screen: ScreenSettings, fall_penalty: float) -> PoolTask | None:
        return PoolTask(task_id=name) if name in POOLED and not fall_penalty and screen.repeat == 1 else None

    def prepare_rendering(self) -> None:
        """With no display, MuJoCo's first choice aborts the process. Other systems need no help."""
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
            os.environ.setdefault("MUJOCO_GL", "egl" if ctypes.util.find_library("EGL") else "osmesa")

    def rendering_remedy(self, traceback: str) -> str | None:
        """Its faults are told by where they arose: it may be imported for some other reason."""
        return OPENGL if "mujoco" in traceback or "OpenGL" in traceback else None

    def set_scene(self, env: Any) -> None:
        """A small picture that follows the robot, over an endless floor."""
        parts = (each for each in (env, *vars(env).values()) if isinstance(each, gym.Env))  # a maze holds its robot's
        if not (renderer := next(filter(None, (getattr(each, "mujoco_renderer", None) for each in parts)), None)):
            return
        model = renderer.model
        if (renderer.width, renderer.height) == DEFAULT_SIZE:
            renderer.width, renderer.height = model.vis.global_.offwidth, model.vis.global_.offheight = SIZE
        if renderer.camera_id == -1 and type(env).__name__ in VIEWS:  # Gymnasium's default camera stands still
            renderer.camera_id, renderer.default_cam_config = None, VIEWS[type(env).__name__]
        for kind in type(env).__mro__:
            if renderer.camera_id == -1 and kind.__name__ in SCENES:
                renderer.default_cam_config = (renderer.default_cam_config or {}) | SCENES[kind.__name__]
        _drop_effects(model)
        floors = (model.geom_type == int(import_module("mujoco").mjtGeom.mjGEOM_PLANE)) & (model.geom_matid >= 0)
        # A plane has no edge for collisions, but is drawn with one, which a good runner soon passes.
        model.geom_size[floors] = 0, 0, 4 * SQUARE
        model.mat_texuniform[model.geom_matid[floors]] = True
        model.mat_texrepeat[model.geom_matid[floors]] = 1 / SQUARE
        model.tex_data[:] = 100 + model.tex_data // 2  # black and white squares would outshine the robot

    def poser(self, env: Any) -> Callable[[Any], None] | None:
        pose = POSERS.get(
            type(env).__name__, pose_robot if "qvel" in getattr(env, "observation_structure", {}) else None
        )
        return pose and partial(pose, env)

    def aftermath(self, env: Any) -> Callable[[float], None] | None:
        """Lets a robot go limp. Its episode ends at a lean, before any fall can be seen."""
        if type(env).__name__ not in VIEWS:
            return None
        return lambda seconds: env.do_simulation(np.zeros(env.model.nu), round(seconds / env.model.opt.timestep))


class DmControl(Suite):
    """DM Control's tasks, through Shimmy."""

    def set_scene(self, env: Any) -> None:
        """Shimmy's default view stands still. A task's first camera is the one that follows it."""
        if hasattr(env, "render_kwargs") and hasattr(env, "physics"):
            if env.physics.model.ncam:
                env.render_kwargs = {"camera_id": 0} | env.render_kwargs
            _drop_effects(env.physics.model)


def _drop_effects(model: Any) -> None:
    """Shadows, reflections and anti-aliasing take most of a CPU's time."""
    model.vis.quality.shadowsize = model.vis.quality.offsamples = 0
    model.light_castshadow[:] = model.mat_reflectance[:] = 0
