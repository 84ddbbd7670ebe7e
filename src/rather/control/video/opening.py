"""Chooses how an environment is filmed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from rather.control.envs.environments import Environment
from rather.control.video.camera import Camera, CameraSettings
from rather.control.video.live import LiveCamera
from rather.control.video.process import CameraProcess


@contextmanager
def open_camera(environment: Environment, settings: CameraSettings) -> Iterator[tuple[Environment, Camera]]:
    """The environment to train in, and a camera that has been seen to work on it."""
    if environment.exclusive:
        with closing(LiveCamera(environment, settings)) as live:
            yield environment.holding(live.recorder), live
    else:
        with CameraProcess(environment, settings) as camera:
            yield environment, camera
