"""Telling whether a run is still under way.

A live run holds a lock on a small SQLite file of its own. The lock is the operating system's, so
it dies with the process.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from oloproof_core.errors import ConfigError
from oloproof_core.store.database import Database


@contextmanager
def claim(store: Database, run_id: str) -> Iterator[None]:
    """Mark a run as live. Raises ConfigError if another process has done so."""
    path = _path(store, run_id)
    with store.explained():
        lock = sqlite3.connect(path, timeout=0.5, isolation_level=None, check_same_thread=False)
    with closing(lock):
        with store.explained():
            if not _acquire(lock, "BEGIN EXCLUSIVE"):
                raise ConfigError(f"{run_id} is still running. Wait for it, or stop it.")
        try:
            yield
        finally:
            lock.close()
            with suppress(OSError):
                path.unlink()


def is_live(store: Database, run_id: str) -> bool:
    uri = f"{_path(store, run_id).as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, timeout=0, uri=True)) as lock:
        return not _acquire(lock, "PRAGMA user_version")
    return False


def _path(store: Database, run_id: str) -> Path:
    return store.path.with_name(f"{run_id}.lock")


def _acquire(lock: sqlite3.Connection, statement: str) -> bool:
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute(statement)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
