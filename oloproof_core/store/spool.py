"""A dataset's rows in a temporary database, so that memory stays flat however many there are."""

import hashlib
import sqlite3
import weakref
from collections.abc import Iterator

from oloproof_core.contracts.data import sample_rank
from oloproof_core.store.rows import SuiteRow


class Spool:
    """Rows with distinct ids, each with its place in the source."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.create_function("rank", 2, sample_rank)
        self._db.execute("CREATE TABLE rows (id UNIQUE, group_id, digest, data, recorded, place)")

    def add(self, row: SuiteRow, place: str) -> str | None:
        """Keep a row. If its id is taken, keep nothing and give the place of the earlier row."""
        try:
            self._db.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?)", (*row, place))
        except sqlite3.IntegrityError:
            (first,) = self._db.execute("SELECT place FROM rows WHERE id = ?", [row.id]).fetchone()
            return str(first)
        return None

    def rows(self, seed: int | None = None) -> Iterator[SuiteRow]:
        """In the source's order or, given a seed, shuffled."""
        order = "rowid" if seed is None else f"rank('run {seed:d}', id)"
        query = f"SELECT id, group_id, digest, data, recorded FROM rows ORDER BY {order}"
        for columns in self._db.execute(query):
            yield SuiteRow(*columns)

    def digest(self) -> str:
        """The same for the same cases, whatever their order."""
        total = hashlib.sha256()
        for (each,) in self._db.execute("SELECT digest FROM rows ORDER BY id"):
            total.update(each.encode())
        return total.hexdigest()[:24]

    def count_groups(self) -> int:
        """Zero if no row has a group. Otherwise a row without one is a group of its own."""
        query = "SELECT count(DISTINCT group_id), count(*) - count(group_id) FROM rows"
        named, alone = self._db.execute(query).fetchone()
        return int(named + alone) if named else 0
