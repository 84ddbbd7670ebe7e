"""A camera in another process: it has its own core and main thread, and its crash is only an error here.

Messages are pickled over the child's pipes, and never stored. multiprocessing is no use for this, as it
would run the user's script again.
"""

import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from typing import IO, Any, Self

import cloudpickle
import numpy as np
import psutil

from rather.control.data.segments import Segment
from rather.control.envs.environments import Environment
from rather.control.envs.keyboard import Keyboard
from rather.control.envs.suites import SUITES
from rather.control.policies.policy import Policy
from rather.control.video import deadlines
from rather.control.video.camera import AGENT_SECONDS, Camera, CameraSettings, ClipRequest, RecordedRequest
from rather.control.video.renderer import MAKING, remedy_for
from rather.control.video.replay import Replayer
from rather.errors import RatherError


class CameraProcess(Camera):
    """A Replayer in a child process, which ends if a call hangs or if its parent does."""

    def __init__(self, environment: Environment, settings: CameraSettings) -> None:
        super().__init__()
        self._name, self._seconds = environment.name, deadlines.CALL_SECONDS
        try:
            self._setup = cloudpickle.dumps((environment, settings))
        except (pickle.PicklingError, TypeError) as error:
            raise RatherError(
                f"{environment.name} cannot be sent to the filming process ({error}). "
                "Have the factory build what it needs, rather than refer to open objects."
            ) from error
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in __exit__)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid()), str(self._seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)},
            start_new_session=True,  # suspended by Ctrl-Z along with its parent, it would miss its deadline
        )

    def __enter__(self) -> Self:
        try:
            self._call("open", self._setup)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        with suppress(OSError):
            self._process.communicate()  # closes the pipes
        self._log.close()

    def stop(self) -> None:
        self._process.kill()
        super().stop()

    def film_clip(self, request: ClipRequest, policy: Policy | None) -> tuple[Segment, bytes]:
        segment, film = self._call("film_clip", request, policy)
        return segment, film

    def film_agent(self, policy: Policy, seed: int = 0, seconds: float = AGENT_SECONDS) -> bytes:
        return bytes(self._call("film_agent", policy, seed, seconds))

    def film_recorded(self, request: RecordedRequest) -> bytes | None:
        film: bytes | None = self._call("film_recorded", request)
        return film

    def keyboard(self) -> Keyboard:
        keyboard: Keyboard = self._call("keyboard")
        return keyboard

    def start(self, seed: int) -> tuple[np.ndarray, bytes]:
        observation, picture = self._call("start", seed)
        return observation, picture

    def advance(self, action: np.ndarray, steps: int) -> tuple[Segment, bool, bytes]:
        played, truncated, picture = self._call("advance", action, steps)
        return played, truncated, picture

    def check_running(self) -> None:
        if self._process.poll() is not None:
            raise self._death()

    def _call(self, *request: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            _send(self._process.stdin, request)
            result = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise self._death() from error
        if isinstance(result, RatherError):
            raise result
        return result

    def _death(self) -> RatherError:
        code = self._process.wait()
        self._log.seek(0)
        log = self._log.read().decode(errors="replace")
        if "Timeout (" in log:  # faulthandler's heading, over the stack
            call = re.search(r'renderer\.py", line \d+ in (reset|step|pictures)\n', log)
            if call is None:
                return deadlines.hung(self._name, "making it", deadlines.OPENING_SECONDS)
            return deadlines.hung(self._name, f"{call[1].replace('pictures', 'render')}()", self._seconds)
        last_words = log.strip().rpartition("\n")[2]
        return RatherError(
            f"The process that films clips died (exit code {code}). {last_words[:300]}\n"
            "Every answer is stored. Check that the environment renders on this machine, then try again."
        )


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _follow(parent: int) -> None:
    """Ends this process with its parent, whose closed pipe a busy camera would not notice."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(0)


def _open(setup: bytes, timer: deadlines.WatchdogTimer) -> Replayer:
    if os.environ.get("SDL_VIDEODRIVER", "dummy") == "dummy":  # under which some environments draw nothing
        os.environ["SDL_VIDEODRIVER"] = "offscreen,dummy"
    for suite in SUITES:
        suite.prepare_rendering()
    try:
        environment, settings = pickle.loads(setup)
    except Exception as error:
        cause = f"loading it raised {error!r}. {remedy_for(error, MAKING)}"
        raise RatherError(f"The environment cannot be filmed: {cause}") from error
    return Replayer(environment, settings, timer)


def _serve(parent: int, seconds: float) -> None:
    """Answers requests until the parent closes the pipe, or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_follow, args=[parent], daemon=True).start()
    replies, timer = os.fdopen(os.dup(1), "wb"), deadlines.WatchdogTimer(seconds)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # an environment may print
    with suppress(EOFError):
        while True:
            method, *arguments = pickle.load(sys.stdin.buffer)
            try:
                with timer.running():
                    if method == "open":
                        camera, result = _open(arguments[0], timer), None
                    else:
                        result = getattr(camera, method)(*arguments)
            except RatherError as error:
                result = error
            _send(replies, result)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), float(sys.argv[2]))
