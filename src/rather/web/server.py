"""Runs the page in a thread, beside whatever else the process does."""

import socket
import sys
import time
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Thread

import uvicorn

from rather.feedback.store import Store
from rather.runs.folder import RunFolder
from rather.web.address import Address
from rather.web.app import create_app
from rather.web.site import Game, Site

FAREWELL_SECONDS = 3.0  # at most, for open pages to hear that the server is going, and fetch the last film


@contextmanager
def serve(
    folder: RunFolder,
    store: Store,
    address: Address,
    listening: socket.socket,
    training: bool,
    commands: Mapping[str, str] | None = None,
    game: Game | None = None,
) -> Iterator[Site]:
    """Prints the owner's URL on standard output, and serves until the block ends."""
    site = Site(folder, store, address, training, commands or {}, game)
    config = uvicorn.Config(
        create_app(site), log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=2
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listening],), name="rather-page", daemon=True)
    url = f"{address.url(listening)}/?token={store.roster.owner_token()}"
    thread.start()
    try:
        if url.startswith("http:") and address.public_url:
            print("Warning: without https, anyone on the network can read the links and answers.", file=sys.stderr)
        print(url, flush=True)
        if address.open_browser:
            Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers block their caller
        yield site
    finally:
        try:
            site.stopped, deadline = True, time.monotonic() + FAREWELL_SECONDS
            while site.watched and time.monotonic() < deadline:
                time.sleep(0.05)
        finally:
            server.should_exit = True
            thread.join()
