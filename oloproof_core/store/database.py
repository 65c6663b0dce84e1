"""The SQLite file: opening it, migrating it, and saying what went wrong with it."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oloproof_core.errors import StoreError
from oloproof_core.store.schema import MIGRATIONS, VERSION

_ADVICE = {
    "SQLITE_FULL": "Free some disk space; what was stored is intact.",
    "SQLITE_IOERR": "Check that the disk has space; what was stored is intact.",
    "SQLITE_BUSY": "Another process has held it for a minute. Try again when that ends.",
    "SQLITE_NOTADB": "Restore it from a copy, or move it away to start afresh.",
    "SQLITE_CORRUPT": "Restore it from a copy, or move it away to start afresh.",
}


class Database:
    """One connection that threads take turns at.

    It keeps SQLite's rollback journal: a write-ahead log needs shared memory, which network
    drives lack, and cannot be read from a full disk or a read-only folder.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.folder = path.parent
        self._lock = threading.RLock()
        with self.explained():
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                if not any(path.parent.iterdir()):
                    (path.parent / ".gitignore").write_text("*\n")
            self._db = sqlite3.connect(
                path, timeout=60, isolation_level=None, check_same_thread=False
            )
        weakref.finalize(self, self._db.close)
        if self._version() < VERSION:
            with self.transaction() as db:
                for statements in MIGRATIONS[self._version() :]:
                    for statement in statements:
                        db.execute(statement)
                db.execute(f"PRAGMA user_version = {VERSION}")

    def _version(self) -> int:
        version: int = self.query("PRAGMA user_version")[0][0]
        if version > VERSION:
            raise StoreError(
                f"{self.path}: a newer Oloproof wrote this store (format {version}; this one "
                f"reads up to {VERSION}). It was left untouched. Upgrade Oloproof to open it."
            )
        return version

    def query(self, sql: str, *values: Any) -> list[Any]:
        with self._lock, self.explained():
            return self._db.execute(sql, values).fetchall()

    def write(self, batches: dict[str, Sequence[Sequence[Any]]]) -> None:
        """Run each statement on each of its rows: all of them, or none."""
        with self.transaction() as db:
            for sql, rows in batches.items():
                db.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self.explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            advice = _ADVICE.get(code, "Check the folder's permissions and free space.")
            what = getattr(error, "strerror", None) or error
            raise StoreError(f"cannot use the store {self.path}: {what}. {advice}") from None
