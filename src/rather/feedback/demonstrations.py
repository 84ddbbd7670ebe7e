"""Episodes that show the agent what to do. Each is on the disk before `add` returns."""

import time

from rather.feedback.database import Database


class Demonstrations:
    """One that is discarded stays in the table, as an answer that is undone does."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, data: bytes, origin: str) -> None:
        with self._db.transaction():
            self._db.rows("INSERT INTO demonstrations (origin, data, time) VALUES (?, ?, ?)", origin, data, time.time())

    def discard(self, id: int) -> None:
        with self._db.transaction():
            self._db.rows("UPDATE demonstrations SET discarded = 1 WHERE id = ?", id)

    def ids(self) -> list[int]:
        """Of those that stand, oldest first."""
        return [id for (id,) in self._db.rows("SELECT id FROM demonstrations WHERE NOT discarded ORDER BY id")]

    def data(self, id: int) -> bytes:
        return bytes(self._db.value("SELECT data FROM demonstrations WHERE id = ?", id))
