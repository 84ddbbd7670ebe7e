"""One SQLite connection, shared by threads, whose commits survive a crash or a power cut."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from rather.errors import StorageError, disk_full, too_new

FORMAT = 1


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        with self._exclusively():
            self._connection = sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False)
        # The journal stays the default one: WAL fails on network drives and races in older SQLite.
        for pragma in ("synchronous = EXTRA", "fullfsync = ON", "foreign_keys = ON", "trusted_schema = OFF"):
            self.rows(f"PRAGMA {pragma}")
        if self.value("PRAGMA user_version") == 0:
            self._create()
        if self.value("PRAGMA user_version") > FORMAT:
            raise too_new(path)

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self._exclusively():
            return self._connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def setting(self, key: str) -> Any:
        return self.value("SELECT value FROM settings WHERE key = ?", key)

    def revise(self) -> None:
        """Notes a change in what a reward model should learn from."""
        self.rows("UPDATE settings SET value = value + 1 WHERE key = 'revision'")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. A transaction inside another joins it."""
        with self._exclusively():
            if self._connection.in_transaction:
                yield
            else:
                with self._connection:
                    self._connection.execute("BEGIN IMMEDIATE")
                    yield

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _create(self) -> None:
        with self.transaction():
            if self.value("PRAGMA user_version"):  # another process was first
                return
            # Statement by statement, because executescript would commit and let go of the lock.
            statement = ""
            for line in files(__package__).joinpath("schema.sql").read_text().splitlines(keepends=True):
                statement += line
                if sqlite3.complete_statement(statement):
                    self.rows(statement)
                    statement = ""
            self.rows(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise disk_full(self._path) from error
            raise StorageError(
                f"Cannot use {self._path}: {error}. Check the disk's free space and the file's permissions, "
                "or restore the file from a copy."
            ) from error
