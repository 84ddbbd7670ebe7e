"""Time limits on calls into an environment, so that one that hangs is an error and not a wait."""

import faulthandler
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import FrameType

from rather.errors import RatherError

CALL_SECONDS = 30.0  # for one reset, step or render
OPENING_SECONDS = 180.0  # to import the environment and make it


def hung(name: str, call: str, seconds: float) -> RatherError:
    return RatherError(
        f"{name} cannot be filmed: {call} did not return within {seconds:g} seconds. "
        "Check that it does not wait for a window, a key or a device. Any answers so far are stored."
    )


class WatchdogTimer:
    """Ends the process, with its stack on standard error, even from native code that holds the GIL."""

    SLACK = 0.5  # seconds. Setting the timer starts a thread, which takes longer than most steps

    def __init__(self, seconds: float) -> None:
        self._seconds, self._set_at = seconds, -math.inf

    def __call__(self, call: str) -> AbstractContextManager[None]:
        """Gives a call its time, within the block of `running`."""
        if time.monotonic() - self._set_at > self.SLACK:
            faulthandler.dump_traceback_later(self._seconds + self.SLACK, exit=True)
            self._set_at = time.monotonic()
        return nullcontext()

    @contextmanager
    def running(self) -> Iterator[None]:
        faulthandler.dump_traceback_later(OPENING_SECONDS, exit=True)
        self._set_at = -math.inf
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()


@contextmanager
def raise_after(seconds: float, error: RatherError) -> Iterator[None]:
    """Interrupts the block with an alarm signal. Only a main thread gets one, and none does on Windows."""

    def ring(number: int, frame: FrameType | None) -> None:
        raise error

    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    handler, timer = signal.signal(signal.SIGALRM, ring), signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, *timer)
