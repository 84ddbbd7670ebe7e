"""highway-env, which acts once a second."""

from typing import Any

from rather.control.envs.suites.base import Substeps, Suite
from rather.control.envs.unwrapping import Env


class TickRecorder:
    """Stands where highway-env expects Gymnasium's RecordVideo, which it calls at each tick of its simulation."""

    def __init__(self, env: Env) -> None:
        core: Any = env.unwrapped
        self._env, self._core, self._drawn = env, core, list[Any]()
        self.count: int = core.config["simulation_frequency"] // core.config["policy_frequency"]
        core.set_record_video_wrapper(self)

    def begin(self, filmed: bool) -> None:
        self._drawn, self._core.enable_auto_render = [], filmed

    def ending_with(self, last: Any) -> list[Any]:
        drawn = [*self._drawn, last]
        return [drawn[((n + 1) * len(drawn) - 1) // self.count] for n in range(self.count)]

    def _capture_frame(self) -> None:
        self._drawn.append(self._env.render())


class Highway(Suite):
    """Films every tick."""

    def substeps(self, env: Env) -> Substeps | None:
        return TickRecorder(env) if hasattr(env.unwrapped, "set_record_video_wrapper") else None
