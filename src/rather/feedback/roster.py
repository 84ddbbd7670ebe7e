"""Who may answer, and whose answers count."""

import hashlib
import secrets

from rather.errors import RatherError, unknown
from rather.feedback.database import Database
from rather.feedback.records import OWNER, Rater, folded

MAX_NAME = 60


class Roster:
    """The raters of a store. Names that differ only in case or Unicode form are one rater's."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[Rater]:
        rows = self._db.rows(
            "SELECT name, answered, name IN (SELECT rater FROM tokens), excluded FROM raters ORDER BY rowid"
        )
        return [Rater(name, count, bool(invited), bool(excluded)) for name, count, invited, excluded in rows]

    def resolve(self, name: str) -> str:
        """The spelling that the store has, if it has one."""
        if folded(name) == OWNER:
            name = OWNER
        found = "SELECT name FROM raters WHERE folded = folded(?1) ORDER BY name = ?1 DESC, rowid LIMIT 1"
        return str(self._db.value(found, name) or name)

    def add(self, name: str) -> str:
        """Gives the spelling that the store has."""
        check_name(name)
        with self._db.transaction():
            name = self.resolve(name)
            self._db.rows("INSERT OR IGNORE INTO raters (name, folded) VALUES (?1, folded(?1))", name)
        return name

    def invite(self, name: str) -> str:
        """A new secret token for a rater other than the owner."""
        if folded(name) == OWNER:
            raise RatherError(f"The name {name!r} is kept for the run's owner. Choose another.")
        with self._db.transaction():
            self._db.rows("UPDATE queries SET wanted = 2 WHERE shared AND wanted = 1")
            return self._issue(name)

    def has_guests(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM tokens WHERE rater != ?", OWNER))

    def is_excluded(self, name: str) -> bool:
        return bool(self._db.value("SELECT excluded FROM raters WHERE name = ?", self.resolve(name)))

    def owner_token(self) -> str:
        """A new token for the owner. Earlier ones go on working, so that an open page outlives a resume."""
        return self._issue(OWNER)

    def holder(self, token: str) -> str | None:
        name: str | None = self._db.value("SELECT rater FROM tokens WHERE digest = ?", _digest(token))
        return name

    def revoke(self, name: str) -> None:
        """Ends every link of a rater. Their answers stay."""
        with self._db.transaction():
            name = self._known(name)
            self._db.rows("DELETE FROM tokens WHERE rater = ?", name)
            self._db.rows("DELETE FROM leases WHERE rater = ?", name)

    def exclude(self, name: str, excluded: bool = True) -> None:
        """Leaves a rater's answers out of training and of every count, or takes them back in."""
        with self._db.transaction():
            name = self._known(name)
            if self.is_excluded(name) == excluded:
                return
            self._db.rows("UPDATE raters SET excluded = ? WHERE name = ?", excluded, name)
            self._db.rows("DELETE FROM leases WHERE rater = ?", name)
            self._db.revise()

    def _issue(self, name: str) -> str:
        token = secrets.token_urlsafe(24)
        with self._db.transaction():
            self._db.rows("INSERT INTO tokens VALUES (?, ?)", _digest(token), self.add(name))
        return token

    def _known(self, name: str) -> str:
        check_name(name)
        name = self.resolve(name)
        if not self._db.value("SELECT 1 FROM raters WHERE name = ?", name):
            raise RatherError(unknown("rater", name, (rater.name for rater in self.all())))
        return name


def check_name(name: str) -> None:
    if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
        raise RatherError(
            f"{name!r:.80} cannot be a rater's name. "
            f"Use 1 to {MAX_NAME} printable characters, with no space at either end."
        )


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
