"""Keeps the page served, once teaching is over, for as long as someone has it open."""

from collections.abc import Callable
from threading import Event
from typing import Protocol


class Watched(Protocol):
    """A page that knows whether a browser has it open."""

    @property
    def watched(self) -> bool: ...


def linger(site: Watched, interrupted: Event, changed: Callable[[], bool]) -> bool:
    """Waits until the page is closed, Ctrl-C is pressed or the answers change. Says whether they have changed."""
    while site.watched and not changed() and not interrupted.wait(0.2):
        pass
    return changed() and not interrupted.is_set()
