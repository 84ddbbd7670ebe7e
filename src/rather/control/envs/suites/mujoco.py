"""What MuJoCo environments need beyond the Gymnasium API."""

import ctypes.util
import os
import sys
import warnings
from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np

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


def redirect_warnings() -> None:
    """MuJoCo would print them on standard output, and into a file in the current folder."""
    warnings.filterwarnings("ignore", ".*'settotalmass' is deprecated")  # in Gymnasium's own HalfCheetah
    import_module("mujoco").set_mju_user_warning(warnings.warn)


def choose_headless_backend() -> None:
    """With no display, MuJoCo's first choice aborts the process. Other systems need no help."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        os.environ.setdefault("MUJOCO_GL", "egl" if ctypes.util.find_library("EGL") else "osmesa")


def let_fall(env: Any, seconds: float) -> None:
    """Lets a robot go limp. Its episode ends at a lean, before any fall can be seen."""
    env.do_simulation(np.zeros(env.model.nu), round(seconds / env.model.opt.timestep))


def set_stage(env: Any) -> None:
    """Makes a MuJoCo environment quick to draw with no GPU, on an endless floor. Its physics stay the same."""
    if hasattr(env, "render_kwargs") and hasattr(env, "physics"):
        _set_dm_control_stage(env)
    # A maze holds its robot's environment, which does the drawing.
    renderers = (
        getattr(each, "mujoco_renderer", None) for each in (env, *vars(env).values()) if isinstance(each, gym.Env)
    )
    renderer = next(filter(None, renderers), None)
    if renderer is None:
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


def _set_dm_control_stage(env: Any) -> None:
    """Shimmy's default view stands still. A task's first camera is the one that follows it."""
    if env.physics.model.ncam:
        env.render_kwargs = {"camera_id": 0} | env.render_kwargs
    _drop_effects(env.physics.model)


def _drop_effects(model: Any) -> None:
    """Shadows, reflections and anti-aliasing take most of a CPU's time."""
    model.vis.quality.shadowsize = model.vis.quality.offsamples = 0
    model.light_castshadow[:] = model.mat_reflectance[:] = 0
