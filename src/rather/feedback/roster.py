"""Who may answer, and whose answers count."""

import hashlib
import secrets

from rather.errors import RatherError, unknown
from rather.feedback.database import Database
from rather.feedback.records import OWNER, Rater

MAX_NAME = 60


class Roster:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[Rater]:
        rows = self._db.rows(
            "SELECT name, answered, name IN (SELECT rater FROM tokens), excluded FROM raters ORDER BY rowid"
        )
        return [Rater(name, count, bool(invited), bool(excluded)) for name, count, invited, excluded in rows]

    def add(self, name: str) -> None:
        check_name(name)
        self._db.rows("INSERT OR IGNORE INTO raters (name) VALUES (?)", name)

    def invite(self, name: str) -> str:
        """A new secret token for a rater other than the owner."""
        if name.casefold() == OWNER:
            raise RatherError(f"The name {name!r} is kept for the run's owner. Choose another.")
        with self._db.transaction():
            self._db.rows("UPDATE queries SET wanted = 2 WHERE shared AND wanted = 1")
            return self._issue(name)

    def has_guests(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM tokens WHERE rater != ?", OWNER))

    def is_excluded(self, name: str) -> bool:
        return bool(self._db.value("SELECT excluded FROM raters WHERE name = ?", name))

    def owner_token(self) -> str:
        """A new token for the owner. Earlier ones go on working, so that an open page outlives a resume."""
        return self._issue(OWNER)

    def holder(self, token: str) -> str | None:
        name: str | None = self._db.value("SELECT rater FROM tokens WHERE digest = ?", _digest(token))
        return name

    def revoke(self, name: str) -> None:
        """Ends every link of a rater. Their answers stay."""
        with self._db.transaction():
            self._check_known(name)
            self._db.rows("DELETE FROM tokens WHERE rater = ?", name)
            self._db.rows("DELETE FROM leases WHERE rater = ?", name)

    def exclude(self, name: str, excluded: bool = True) -> None:
        """Leaves a rater's answers out of training, or takes them back in."""
        with self._db.transaction():
            self._check_known(name)
            self._db.rows("UPDATE raters SET excluded = ? WHERE name = ?", excluded, name)
            self._db.rows("DELETE FROM leases WHERE rater = ?", name)
            self._db.revise()

    def _issue(self, name: str) -> str:
        token = secrets.token_urlsafe(24)
        with self._db.transaction():
            self.add(name)
            self._db.rows("INSERT INTO tokens VALUES (?, ?)", _digest(token), name)
        return token

    def _check_known(self, name: str) -> None:
        names = [rater.name for rater in self.all()]
        if name not in names:
            raise RatherError(unknown("rater", name, names))


def check_name(name: str) -> None:
    if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
        raise RatherError(
            f"{name!r:.80} cannot be a rater's name. "
            f"Use 1 to {MAX_NAME} printable characters, with no space at either end."
        )


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
