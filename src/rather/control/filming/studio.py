"""A camera in another process: it has its own core and main thread, and its crash is only an error here.

Messages are pickled over the child's pipes, and never stored. multiprocessing is no use for this, as it
would run the user's script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, Self

import cloudpickle

from rather.control.clips import Segment
from rather.control.config import Config
from rather.control.environments import Environment
from rather.control.filming.camera import AGENT_SECONDS, Camera, Take
from rather.control.policy import Policy
from rather.errors import RatherError


class Studio:
    def __init__(self, environment: Environment, config: Config) -> None:
        try:
            setup = cloudpickle.dumps((environment, config))
        except (pickle.PicklingError, TypeError) as error:
            raise RatherError(
                f"{environment.name} cannot be sent to the filming process ({error}). "
                "Have the factory build what it needs, rather than refer to open objects."
            ) from error
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in __exit__)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)},
        )
        self._jobs = ThreadPoolExecutor(1, "rather-filming")
        self._setup = setup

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
        self._jobs.shutdown(cancel_futures=True)

    def later(self, job: Callable[..., None], *arguments: Any) -> Future[None]:
        """Runs a job that films, after the earlier ones, in a thread that only waits for the camera."""
        return self._jobs.submit(job, *arguments)

    def film_clip(self, take: Take, policy: Policy | None) -> tuple[Segment, bytes]:
        segment, film = self._call("film_clip", take, policy)
        return segment, film

    def film_agent(self, policy: Policy, seed: int = 0, seconds: float = AGENT_SECONDS) -> bytes:
        return bytes(self._call("film_agent", policy, seed, seconds))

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
        last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return RatherError(
            f"The process that films clips died (exit code {code}). {last_words[:300]}\n"
            "Every answer is stored. Check that the environment renders on this machine, then try again."
        )


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve() -> None:
    """Answers requests until the parent closes the pipe, or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # an environment may print
    with suppress(EOFError):
        while True:
            method, *arguments = pickle.load(sys.stdin.buffer)
            try:
                if method == "open":
                    camera, result = Camera(*pickle.loads(arguments[0])), None
                else:
                    result = getattr(camera, method)(*arguments)
            except RatherError as error:
                result = error
            _send(replies, result)


if __name__ == "__main__":
    _serve()
