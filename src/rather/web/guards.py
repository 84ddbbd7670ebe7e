"""Checks on every request, before any route sees it."""

import time
from collections.abc import Hashable

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rather.web.address import Address

MAX_BODY = 64 * 1024
RATE, BURST = 100, 500  # requests a second, and at once, for each rater
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache, private",
}


class SecurityMiddleware:
    """Host and Origin checks keep other sites in the rater's browser out, and a body has a limit."""

    def __init__(self, app: ASGIApp, address: Address) -> None:
        self._app, self._address = app, address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        refusal = self._stranger(Headers(scope=scope))
        body, more = b"", refusal is None
        while more and len(body) <= MAX_BODY:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body", False)
        if len(body) > MAX_BODY:
            refusal = JSONResponse({"detail": f"A request's body is limited to {MAX_BODY} bytes."}, 413)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await (refusal or self._app)(scope, replay, send_with_headers)

    def _stranger(self, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        # Any port will do, since an SSH tunnel may change it.
        if (name if port.isdecimal() else host).strip("[]") not in self._address.host_names:
            return JSONResponse({"detail": "Unknown host name. To serve under it, set --public-url."}, 400)
        if headers.get("origin") not in (None, f"http://{host}", self._address.public_origin):
            return JSONResponse({"detail": "Requests from other sites are refused."}, 403)
        return None


class RateLimit:
    """A token bucket for each caller."""

    def __init__(self) -> None:
        self._full_at: dict[Hashable, float] = {}

    def allows(self, caller: Hashable) -> bool:
        now = time.monotonic()
        full_at = max(self._full_at.get(caller, now), now) + 1 / RATE
        if full_at - now > BURST / RATE:
            return False
        self._full_at[caller] = full_at
        return True
