"""Puts environments in MuJoCo into the state that gave an observation, as far as it can be seen."""

from collections.abc import Callable
from typing import Any

import numpy as np


def pose_robot(env: Any, seen: np.ndarray) -> None:
    """How far it has travelled is not observed, so that is summed from its speed."""
    skipped, count = env.observation_structure.get("skipped_qpos", 0), env.observation_structure["qpos"]
    speeds = seen[count : count + env.model.nv]
    env.set_state(np.r_[env.data.qpos[:skipped] + env.dt * speeds[:skipped], seen[:count]], speeds)


def pose_ball(env: Any, seen: dict[str, np.ndarray]) -> None:
    env.goal = seen["desired_goal"]
    env.update_target_site_pos()
    env.point_env.set_state(seen["observation"][:2], seen["observation"][2:])


def pose_door(env: Any, seen: np.ndarray) -> None:
    """Neither the arm's reach nor the door's place is observed. The palm's and the handle's give them away."""
    joints, still = np.r_[0, seen[:27], seen[28], seen[27]], np.zeros(env.model.nv)
    env.set_state(joints, still)
    joints[0] = (seen[29:32] - env.data.site_xpos[env.grasp_site_id]) @ env.data.xaxis[0]
    env.model.body_pos[env.door_body_id] += seen[32:35] - env.data.site_xpos[env.handle_site_id]
    env.set_state(joints, still)


POSERS: dict[str, Callable[[Any, Any], None]] = {"AdroitHandDoorEnv": pose_door, "PointMazeEnv": pose_ball}
