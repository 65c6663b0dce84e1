"""A checked suite of cases, kept in a temporary database so that memory stays flat."""

import hashlib
import json
import sqlite3
import weakref
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from oloproof_core.contracts.case import CaseContext
from oloproof_core.contracts.data import digest, printable, to_case, to_json
from oloproof_core.contracts.records import SuiteInfo
from oloproof_core.errors import CaseError, ConfigError, closest
from oloproof_core.extensions.artifacts import check_artifact

ROW_KEYS = ("id", "input", "expected", "metadata", "group_id", "output", "artifacts")


class Row(NamedTuple):
    """A case as stored. `data` and `recorded` (its output and artifacts) are JSON text."""

    id: str
    group_id: str | None
    digest: str
    data: str
    recorded: str | None


class Dataset:
    """What `load_dataset` returns. Iterate over it for its cases; `digest` names the suite."""

    def __init__(self, source: str, package: str) -> None:
        self.source = source
        self.notes: tuple[str, ...] = ()
        self._package = package
        self._kinds: set[str] = set()
        self._length = 0
        self._has_recordings = False
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute("CREATE TABLE rows (id UNIQUE, group_id, digest, place, data, recorded)")

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[CaseContext]:
        for row in self._rows():
            yield CaseContext(**to_case(row.id, row.group_id, row.data, row.recorded))

    def __repr__(self) -> str:
        return f"<Dataset {self.source}: {len(self)} cases>"

    @property
    def digest(self) -> str:
        """The same for the same cases, whatever their order, format and recorded outputs."""
        total = hashlib.sha256()
        for (each,) in self._db.execute("SELECT digest FROM rows ORDER BY id"):
            total.update(each.encode())
        return total.hexdigest()[:24]

    def _info(self) -> SuiteInfo:
        named, alone = self._db.execute(
            "SELECT count(DISTINCT group_id), count(*) - count(group_id) FROM rows"
        ).fetchone()
        return SuiteInfo(
            source=printable(self.source),
            digest=self.digest,
            n_cases=len(self),
            n_groups=named + alone if named else 0,
            notes=self.notes,
        )

    def _rows(self, seed: int | None = None) -> Iterator[Row]:
        """In the source's order or, given a seed, shuffled."""
        self._db.create_function("rank", 2, sample_rank)
        order = "rowid" if seed is None else f"rank('run {seed:d}', id)"
        query = f"SELECT id, group_id, digest, data, recorded FROM rows ORDER BY {order}"
        return map(Row._make, self._db.execute(query))

    def _add(self, row: Any, where: str) -> None:
        """Raises ConfigError, leaving the dataset as it was, if the row is malformed."""
        if not isinstance(row, Mapping):
            raise ConfigError('a row must be an object such as {"input": ...}.')
        for key in row:
            if key not in ROW_KEYS:
                raise ConfigError(unknown_key(str(key)))
        if row.get("input") is None:
            raise ConfigError('the row has no "input". Add it, or map a column with `fields`.')
        for key in ("metadata", "artifacts"):
            if not isinstance(row.get(key) or {}, dict):
                raise ConfigError(f'"{key}" must be an object of keys and values.')
        case_id = _name(row, "id") or f"case_{self._length + 1}"
        group_id = _name(row, "group_id")
        content = {
            "input": row["input"],
            "expected": row.get("expected"),
            "metadata": row.get("metadata") or {},
        }
        made: dict[str, Any] = {
            "output": row.get("output"),
            "artifacts": row.get("artifacts") or {},
        }
        has_recording = made["output"] is not None or bool(made["artifacts"])
        try:
            data = to_json(content, "row")
            recorded = to_json(made, "row") if has_recording else None
        except CaseError as error:
            raise ConfigError(f"{error}.") from None
        for kind, payload in made["artifacts"].items():
            check_artifact(kind, payload)
        summary = digest([case_id, group_id, json.loads(data)])
        try:
            values = (case_id, group_id, summary, where, data, recorded)
            self._db.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?)", values)
        except sqlite3.IntegrityError:
            (first,) = self._db.execute("SELECT place FROM rows WHERE id = ?", [case_id]).fetchone()
            raise ConfigError(
                f'duplicate id "{case_id}", first used at {first}. Give each case its own.'
            ) from None
        self._length += 1
        self._has_recordings |= has_recording
        self._kinds.update(made["artifacts"])


def sample_rank(seed: int | str, case_id: str) -> bytes:
    """Sorting by this shuffles cases, the same way on every machine and in every release."""
    return hashlib.sha256(f"{seed}:{case_id}".encode()).digest()


def unknown_key(key: str) -> str:
    if match := closest(key, ROW_KEYS, 0.75):
        return f'unknown key "{key}". Did you mean "{match}"?'
    return (
        f'unknown key "{key}". A row has {", ".join(ROW_KEYS)}. '
        'Move it under "metadata", or map your columns with `fields`.'
    )


def _name(row: Mapping[str, Any], key: str) -> str | None:
    value = row.get(key)
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ConfigError(f'"{key}" must be text or a number.')
    return str(value).strip().encode(errors="backslashreplace").decode() or None
