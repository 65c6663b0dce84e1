"""Grouping a log's rows on disk, so that memory does not grow with the log."""

import pickle
import sqlite3
from collections.abc import Iterator
from typing import Any, Generic, Self, TypeVar

from oloproof import ConfigError, OloproofError

Item = TypeVar("Item")

_CACHE_KILOBYTES = 500


class Spool(Generic[Item]):
    """Items kept under keys in a temporary file, to be read back one key at a time.

    Example:
        >>> with Spool() as spool:
        ...     for session, text in [("a", "Hi"), ("b", "Hello"), ("a", "Bye")]:
        ...         spool.add(session, text)
        ...     list(spool.groups())
        [('a', ['Hi', 'Bye']), ('b', ['Hello'])]
    """

    def __init__(self) -> None:
        self._length = 0
        # With no name, SQLite makes a private file and deletes it on closing.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
        self._db.execute("CREATE TABLE items (key, rank, item)")
        self._db.execute("CREATE INDEX by_key ON items (key, rank)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._db.close()
        if isinstance(error, sqlite3.OperationalError):
            raise OloproofError(
                f"cannot sort the log in a temporary file: {error}. "
                "Free some space, or set TMPDIR to a folder that has some."
            ) from None

    def __len__(self) -> int:
        return self._length

    def add(self, key: str, item: Item, rank: float = 0.0) -> None:
        """Keep a copy of an item under a key. `rank` is for `groups(ranked=True)`."""
        # As bytes, since an id from a log may hold half of a surrogate pair.
        encoded_key = key.encode(errors="surrogatepass")
        try:
            row = (encoded_key, rank, pickle.dumps(item))
        except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
            raise ConfigError("it holds a value that is not JSON data.") from None
        self._db.execute("INSERT INTO items VALUES (?, ?, ?)", row)
        self._length += 1

    def groups(self, ranked: bool = False) -> Iterator[tuple[str, list[Item]]]:
        """Each key with its items, as they were added.

        Keys come in the order of their first items or, if `ranked`, of their lowest ranks.
        """
        order = "min(rank), key" if ranked else "min(rowid)"
        for (key,) in self._db.execute(f"SELECT key FROM items GROUP BY key ORDER BY {order}"):
            rows = self._db.execute("SELECT item FROM items WHERE key = ? ORDER BY rowid", [key])
            items = [pickle.loads(item) for (item,) in rows]
            yield key.decode(errors="surrogatepass"), items
