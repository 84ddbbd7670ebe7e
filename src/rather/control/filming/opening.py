"""Chooses how an environment is filmed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from rather.control.config import Config
from rather.control.environments import Environment
from rather.control.filming.base import Camera
from rather.control.filming.live import LiveCamera, OpenEnvironment
from rather.control.filming.renderer import open_for_filming
from rather.control.filming.studio import Studio


@contextmanager
def open_camera(environment: Environment, config: Config) -> Iterator[tuple[Environment, Camera]]:
    """The environment to train in, and a camera that has been seen to work on it."""
    if not environment.exclusive:
        with Studio(environment, config) as studio:
            yield environment, studio
        return
    with closing(open_for_filming(environment, config, config.max_episode_steps)) as env:
        camera = LiveCamera(env, environment, config)
        try:
            yield OpenEnvironment.of(environment, camera.recorder), camera
        finally:
            camera.stop()
