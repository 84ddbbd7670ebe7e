"""Keeps the page served, once teaching is over, for as long as someone has it open."""

from collections.abc import Callable
from threading import Event
from typing import TYPE_CHECKING

from rather.api.display import Display

if TYPE_CHECKING:
    from rather.web.site import Site


def linger(site: "Site", display: Display, interrupted: Event, changed: Callable[[], bool]) -> bool:
    """Waits for the answers to change, and says whether they have. The caller must have let go of the folder.

    It gives up when the page is closed, Ctrl-C is pressed or another command takes the folder.
    """
    if site.watched and not interrupted.is_set():
        display.say("The page stays up while it is open. Close it, or press Ctrl-C, to leave.")
    while site.watched and not (changed() or site.folder.in_training or interrupted.wait(0.2)):
        pass
    return changed() and not (interrupted.is_set() or site.folder.in_training)
