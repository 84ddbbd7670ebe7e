"""Chooses how an environment is filmed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from rather.control.envs.environments import Environment
from rather.control.video.camera import Camera
from rather.control.video.live import LiveCamera, OpenEnvironment
from rather.control.video.process import CameraProcess
from rather.control.video.renderer import open_for_filming
from rather.control.video.settings import CameraSettings


@contextmanager
def open_camera(environment: Environment, settings: CameraSettings) -> Iterator[tuple[Environment, Camera]]:
    """The environment to train in, and a camera that has been seen to work on it."""
    if not environment.exclusive:
        with CameraProcess(environment, settings) as camera:
            yield environment, camera
        return
    with closing(open_for_filming(environment, settings, settings.max_episode_steps)) as env:
        camera = LiveCamera(env, environment, settings)
        try:
            yield OpenEnvironment.of(environment, camera.recorder), camera
        finally:
            camera.stop()
