"""Pictures from within a step. highway-env acts once a second, so a picture for each step would be a slide show."""

from typing import Any

from rather.control.envs.environments import Env


class Substeps:
    """Stands where highway-env expects Gymnasium's RecordVideo, which it calls at each tick of its simulation."""

    def __init__(self, env: Env) -> None:
        core: Any = env.unwrapped
        self._env, self._core = env, core
        self.count: int = core.config["simulation_frequency"] // core.config["policy_frequency"]
        self._drawn: list[Any] = []
        core.set_record_video_wrapper(self)

    @staticmethod
    def offered_by(env: Env) -> bool:
        return hasattr(env.unwrapped, "set_record_video_wrapper")

    def begin(self, filmed: bool) -> None:
        """Before each step."""
        self._drawn, self._core.enable_auto_render = [], filmed

    def ending_with(self, last: Any) -> list[Any]:
        """`count` pictures, evenly spaced over the step."""
        drawn = [*self._drawn, last]
        return [drawn[((n + 1) * len(drawn) - 1) // self.count] for n in range(self.count)]

    def _capture_frame(self) -> None:
        self._drawn.append(self._env.render())
