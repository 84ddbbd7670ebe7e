"""Just enough W3C WebDriver for the system's Firefox and WebKitGTK, which Playwright cannot drive.

Both take the same commands: Firefox over its own Marionette socket, and WebKitGTK over HTTP.
"""

import base64
import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from typing import NamedTuple

import httpx
from harness import until

KEYS = {"ArrowLeft": "\ue012", "ArrowRight": "\ue014", "ArrowDown": "\ue015", "Escape": "\ue00c"}
FIREFOX_PREFERENCES = {
    "marionette.port": 0,  # any that is free
    # It looks up no name, and so reaches nothing but the test's server.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}


class Command(NamedTuple):
    """A command's name in Marionette, and its route in HTTP."""

    name: str
    path: str
    method: str = "POST"


NAVIGATE = Command("Navigate", "url")
EXECUTE = Command("ExecuteScript", "execute/sync")
PERFORM = Command("PerformActions", "actions")
SCREENSHOT = Command("TakeScreenshot", "screenshot", "GET")


class Browser:
    """One window, with real key presses and clicks."""

    def __init__(self, send):
        self._send = send

    def visit(self, url):
        self._send(NAVIGATE, url=url)

    def evaluate(self, expression, *arguments):
        return self._send(EXECUTE, script=f"return {expression}", args=arguments)

    def press(self, key):
        actions = [{"type": kind, "value": KEYS.get(key, key)} for kind in ("keyDown", "keyUp")]
        self._send(PERFORM, actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def click(self, element):
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", element)
        actions = [{"type": "pointerMove", "origin": element, "x": 0, "y": 0}]
        actions += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._send(PERFORM, actions=[{"type": "pointer", "id": "mouse", "actions": actions}])

    def screenshot(self):
        return base64.b64decode(self._send(SCREENSHOT))


def find_firefox():
    return shutil.which("firefox-esr") or shutil.which("firefox")


@contextmanager
def firefox(home):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in FIREFOX_PREFERENCES.items())
    (home / "user.js").write_text("\n".join(lines))
    port = home / "MarionetteActivePort"
    with running(home, find_firefox(), "--headless", "--marionette", "--no-remote", "--profile", home):
        address = "127.0.0.1", int(until(lambda: port.exists() and port.read_text()))
        with socket.create_connection(address, timeout=120) as connection, connection.makefile("rb") as replies:

            def receive():
                length = b"".join(iter(lambda: replies.read(1).strip(b":"), b""))
                return json.loads(replies.read(int(length)))

            def send(command, **parameters):
                message = json.dumps([0, 0, f"WebDriver:{command.name}", parameters])
                connection.sendall(f"{len(message)}:{message}".encode())
                *_, error, result = receive()
                assert not error, error
                return result.get("value")

            receive()  # its greeting
            send(Command("NewSession", ""))
            yield Browser(send)


@contextmanager
def webkit(home):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        running(home, "Xvfb", "-displayfd", 1, "-screen", 0, "1280x900x24", stdout=subprocess.PIPE) as screen,
        running(home, "WebKitWebDriver", f"--port={port}", display=f":{int(screen.stdout.readline())}"),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):

        def listening():
            with suppress(httpx.ConnectError):
                return client.get("status").is_success

        def send(command, **parameters):
            reply = client.request(command.method, command.path, json=parameters or None)
            assert reply.is_success, reply.text
            return reply.json()["value"]

        until(listening)
        session = send(Command("NewSession", "session"), capabilities={})["sessionId"]
        client.base_url = client.base_url.join(f"session/{session}")
        yield Browser(send)


@contextmanager
def running(home, *words, display="", **options):
    """A program that sees none of the user's settings, and is stopped with all its children."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "DISPLAY": display}
    with subprocess.Popen(list(map(str, words)), env=environment, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGTERM)
