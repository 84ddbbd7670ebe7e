"""One SQLite connection, shared by threads, whose commits survive a crash or a power cut."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from rather.errors import RatherError, StorageError, disk_full
from rather.feedback.records import folded
from rather.formats import FORMAT, check_known
from rather.formats.store import UPGRADES


class Database:
    """Only `create` makes one. A file that is missing or empty is a loss, which a new one would hide."""

    def __init__(self, path: Path, create: bool = False) -> None:
        self._path = path
        self._lock = threading.RLock()
        if not create and not (path.is_file() and path.stat().st_size):
            raise self._lost()
        with self._exclusively():
            self._connection = _connect(path)
        try:
            self._open(create)
        except BaseException:
            self.close()
            raise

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

    def _open(self, create: bool) -> None:
        version = self.value("PRAGMA user_version")
        check_known(version, self._path)
        if not (version or create):
            raise self._lost()
        if version == FORMAT:
            return
        if os.access(self._path, os.W_OK):
            self._upgrade()
            return
        with self._exclusively(), closing(self._connection) as original:
            self._connection = _connect("")  # a temporary copy, to be read in today's format
            original.backup(self._connection)
        self._upgrade()
        self.rows("PRAGMA query_only = ON")

    def _upgrade(self) -> None:
        with self.transaction():
            version = self.value("PRAGMA user_version")  # again, since another process may have been first
            schema = files(__package__).joinpath("schema.sql").read_text()
            script = "".join(UPGRADES[each] for each in range(version, FORMAT)) if version else schema
            # Statement by statement, because executescript would commit and let go of the lock.
            statement = ""
            for line in script.splitlines(keepends=True):
                statement += line
                if sqlite3.complete_statement(statement):
                    self.rows(statement)
                    statement = ""
            self.rows(f"PRAGMA user_version = {FORMAT}")

    def _lost(self) -> RatherError:
        return RatherError(
            f"{self._path}, which holds the run's answers, is missing or empty. Restore it from a copy, or start a "
            "new run with --labels-from and an export of this one."
        )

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


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False)
    connection.create_function("folded", 1, folded, deterministic=True)
    # The journal stays the default one: WAL fails on network drives and races in older SQLite.
    for pragma in ("synchronous = EXTRA", "fullfsync = ON", "foreign_keys = ON", "trusted_schema = OFF"):
        connection.execute(f"PRAGMA {pragma}")
    return connection
