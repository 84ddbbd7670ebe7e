"""Serves a run's page with no trainer behind it."""

from rather.api.display import Display
from rather.api.hints import command
from rather.api.interrupts import deferred_interrupt
from rather.control.plan import Plan
from rather.feedback.store import Store
from rather.runs.folder import PathLike, RunFolder
from rather.web.address import Address
from rather.web.server import serve


def label(
    path: PathLike,
    *,
    port: int | None = None,
    host: str | None = None,
    public_url: str | None = None,
    no_browser: bool = False,
) -> None:
    """Serves the open queries, each rater's history and the dashboard, until Ctrl-C."""
    folder, address = RunFolder(path), Address(host, port, public_url, not no_browser)
    config, display = Plan.read(folder).config, Display(quiet=False)
    with (
        address.listen() as socket,
        Store(folder.store) as store,
        deferred_interrupt() as interrupted,
        serve(folder, store, address, socket, training=False),
    ):
        display.say(f"{store.open_count()} queries are open. Stop with Ctrl-C.")
        while not interrupted.wait(0.5):  # Windows delivers no signal to an endless wait
            pass
    display.say(f"Every answer is saved. Train on them with: {command('resume', folder, config)}")
