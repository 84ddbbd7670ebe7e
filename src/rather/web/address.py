"""Where the page is served, and under which names it may be reached."""

import errno
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from rather.errors import RatherError

DEFAULT_PORT = 8642  # a fixed port lets an open page find a resumed run
LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Address:
    """The options that say where to serve the page. They are checked when it is made."""

    host: str | None = None
    port: int | None = None
    public_url: str | None = None
    open_browser: bool = False

    def __post_init__(self) -> None:
        if self.port is not None and not 0 <= self.port < 2**16:
            raise RatherError(f"There is no port {self.port}. Use one from 1 to 65535, or 0 for any.")
        if self.public_url is not None:
            url = urlsplit(self.public_url)
            if url.scheme not in ("http", "https") or not url.hostname or url.path.strip("/") or url.query:
                raise RatherError("--public-url takes a scheme and a host only, like https://rate.example.org")
        elif self.host not in (None, *LOOPBACK):
            raise RatherError(
                f"--host {self.host} serves beyond this machine. Add --public-url, the address that raters will use."
            )

    @property
    def public_origin(self) -> str | None:
        return self.public_url and self.public_url.rstrip("/").lower()

    @property
    def host_names(self) -> set[str]:
        return {*LOOPBACK, urlsplit(self.public_url or "").hostname or LOOPBACK[0]}

    def url(self, listening: socket.socket) -> str:
        host = "[::1]" if listening.family == socket.AF_INET6 else "127.0.0.1"
        return self.public_origin or f"http://{host}:{listening.getsockname()[1]}"

    def listen(self) -> socket.socket:
        host, port = self.host or LOOPBACK[0], DEFAULT_PORT if self.port is None else self.port
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listening = socket.create_server((host, port), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise RatherError(f"Cannot listen on {host}:{port}: {error}. Check --host and --port.") from error
            if self.port is not None or self.public_url:
                raise RatherError(f"Port {port} is already in use. Choose another with --port.") from error
            listening = socket.create_server((host, 0), family=family)
        # Connections inherit this. Without it each reply waits 40 ms for an acknowledgement.
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listening
