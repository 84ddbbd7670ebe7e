"""Hands open queries to raters, so that two do not spend their time on the same one."""

import json
import time

from rather.feedback.database import Database

HELD = 2  # by a rater: the query on the screen, and the one loaded behind it
GOLD_EVERY = 5  # a rater meets a gold question once in this many queries, or when nothing else is open
_NEW_TO_RATER = """
    NOT EXISTS (SELECT 1 FROM labels WHERE query = queries.id AND rater = ?1)
    AND NOT EXISTS (SELECT 1 FROM leases WHERE query = queries.id AND rater = ?1)"""
_NEXT_GOLD = f"SELECT id FROM queries WHERE gold AND wanted AND {_NEW_TO_RATER} ORDER BY id LIMIT 1"
_NEXT_OPEN = f"""
    SELECT id FROM queries INDEXED BY open_queries WHERE given < wanted AND {_NEW_TO_RATER}
    AND given + (SELECT count(*) FROM leases WHERE query = queries.id) < wanted
    ORDER BY suspect DESC, id LIMIT 1"""


class Leases:
    """Who holds which query now, and who has ever been offered it."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def take(self, rater: str, count: int, seconds: float) -> list[int]:
        """Up to `count` queries for a rater, starting with those they hold. New leases last `seconds`."""
        now = time.time()
        with self._db.transaction():
            self._db.rows("DELETE FROM leases WHERE expires <= ?", now)
            held = [row[0] for row in self._db.rows("SELECT query FROM leases WHERE rater = ? ORDER BY id", rater)]
            answered = self._db.value("SELECT answered FROM raters WHERE name = ?", rater) or 0
            while len(held) < count:
                gold_is_due = (answered + len(held)) % GOLD_EVERY == 0
                searches = (_NEXT_GOLD, _NEXT_OPEN) if gold_is_due else (_NEXT_OPEN, _NEXT_GOLD)
                query = self._db.value(searches[0], rater) or self._db.value(searches[1], rater)
                if not query:
                    break
                self._db.rows("INSERT INTO leases VALUES (NULL, ?, ?, ?)", query, rater, now + seconds)
                self.offer(query, rater)
                held.append(query)
        return held[:count]

    def offer(self, query: int, rater: str) -> None:
        self._db.rows("INSERT OR IGNORE INTO offers VALUES (?, ?)", rater, query)

    def was_offered(self, query: int, rater: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM offers WHERE rater = ? AND query = ?", rater, query))

    def was_shown(self, item: str, rater: str) -> bool:
        newest_first = """SELECT 1 FROM offers JOIN queries ON id = query WHERE rater = ? AND instr(items, ?)
                          ORDER BY query DESC LIMIT 1"""
        return bool(self._db.value(newest_first, rater, json.dumps(item)))

    def spare(self) -> int:
        """How many open queries nobody holds or has answered: any rater could take them."""
        untouched = """SELECT count(*) FROM queries INDEXED BY open_queries WHERE given < wanted AND given = 0
                       AND NOT EXISTS (SELECT 1 FROM leases WHERE query = queries.id AND expires > ?)"""
        return int(self._db.value(untouched, time.time()))

    def outstanding(self, limit: int) -> list[tuple[int, list[str], list[str]]]:
        """The first open queries, each with the raters who have answered it and those who hold it."""
        rows = self._db.rows(
            """SELECT id, (SELECT json_group_array(rater) FROM labels WHERE query = queries.id),
               (SELECT json_group_array(rater) FROM leases WHERE query = queries.id AND expires > ?)
               FROM queries WHERE given < wanted ORDER BY id LIMIT ?""",
            *(time.time(), limit),
        )
        return [(id, json.loads(answered), json.loads(held)) for id, answered, held in rows]

    def holders(self) -> int:
        return int(self._db.value("SELECT count(DISTINCT rater) FROM leases WHERE expires > ?", time.time()))
