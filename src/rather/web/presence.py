"""Which pages are open in a browser. Each reports about once a second, under a name of its own."""

import time

ABSENCE_SECONDS = 5.0  # longer than a reload takes


class Presence:
    """The pages that have reported lately."""

    def __init__(self) -> None:
        self._seen: dict[str, float] = {}

    def __bool__(self) -> bool:
        now = time.monotonic()
        return any(now - seen < ABSENCE_SECONDS for seen in self._seen.copy().values())

    def report(self, page: str) -> None:
        now = time.monotonic()
        for other, seen in self._seen.copy().items():
            if now - seen >= ABSENCE_SECONDS:
                self.forget(other)
        self._seen[page] = now

    def forget(self, page: str) -> None:
        self._seen.pop(page, None)
