"""The option `fields`, which says where in a source's records each part of a row is."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from oloproof_core.contracts.data import lookup
from oloproof_core.contracts.measurements import check_recorded
from oloproof_core.errors import ConfigError, closest, suggest

ROW_KEYS = (
    "id",
    "input",
    "expected",
    "metadata",
    "group_id",
    "output",
    "artifacts",
    "measurements",
)


def field_columns(spec: Any) -> dict[str, str]:
    """Read one entry of `fields`: the keys that it builds, with the column that each comes from.

    Args:
        spec: A column, a list of columns, or a mapping from keys to columns. None names none.

    Example:
        assert field_columns(["topic", "tier"]) == {"topic": "topic", "tier": "tier"}
    """
    if spec is None:
        return {}
    if isinstance(spec, Mapping):
        return {str(key): str(column) for key, column in spec.items()}
    names = spec if isinstance(spec, list | tuple) else [spec]
    return {str(name): str(name) for name in names}


def mapped_columns(fields: Mapping[str, Any]) -> set[str]:
    """Every column that `fields` names."""
    columns: set[str] = set()
    for spec in fields.values():
        columns.update(field_columns(spec).values())
    return columns


def unknown_key(key: str) -> str:
    """What to tell someone whose row has a key that we do not know."""
    match = closest(key, ROW_KEYS, 0.75)
    if match:
        return f'unknown key "{key}". Did you mean "{match}"?'
    return (
        f'unknown key "{key}". A row has {", ".join(ROW_KEYS)}. '
        'Move it under "metadata", or map your columns with `fields`. In CSV, call it '
        f'"metadata.{key}".'
    )


class FieldMap:
    """Makes rows from a source's records. Columns that nothing claims go to the metadata."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        for key in fields:
            if key not in ROW_KEYS:
                raise ConfigError(f'fields: unknown key "{key}". {suggest(key, ROW_KEYS)}')
        self._fields = fields
        self._unmapped_keys = [key for key in ROW_KEYS if key not in fields]
        # A column of this name was metadata before it was a key, and suites keep their digests.
        if "measurements" in self._unmapped_keys:
            self._unmapped_keys.remove("measurements")
        self._never_seen = mapped_columns(fields)
        tops_of_paths = {column.partition(".")[0] for column in self._never_seen}
        self._claimed = {*self._never_seen, *tops_of_paths, *self._unmapped_keys}
        self._misspelt: dict[str, bool] = {}  # for every column met so far

    def row(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """Raises ConfigError if the record is malformed."""
        row = {key: record[key] for key in self._unmapped_keys if key in record}
        if "measurements" in record and "measurements" not in self._fields:
            with suppress(ConfigError):
                row["measurements"] = check_recorded(record["measurements"])
        for key, spec in self._fields.items():
            found = self._find(record, spec)
            if found:
                row[key] = found[spec] if isinstance(spec, str) else found

        rest = self._unclaimed(record)
        if self._fields.get("input") and "input" not in row:
            column = next(iter(field_columns(self._fields["input"]).values()))
            raise ConfigError(f'no value in "{column}". {suggest(column, map(str, record))}')
        metadata = row.get("metadata") or {}
        if "metadata" not in self._fields and isinstance(metadata, dict):
            row["metadata"] = rest | metadata
        return row

    def _find(self, record: Mapping[str, Any], spec: Any) -> dict[str, Any]:
        found = {}
        for name, column in field_columns(spec).items():
            with suppress(KeyError):
                found[name] = lookup(dict(record), column)
                self._never_seen.discard(column)
        return found

    def _unclaimed(self, record: Mapping[str, Any]) -> dict[str, Any]:
        for name in record:
            if name not in self._misspelt:
                resembles_a_key = closest(str(name), self._unmapped_keys, 0.85) is not None
                self._misspelt[name] = resembles_a_key and name not in self._claimed
        rest = {name: value for name, value in record.items() if name not in self._claimed}
        for name in rest:
            if self._misspelt[name]:
                raise ConfigError(unknown_key(name))
        return rest

    def check_all_were_found(self) -> None:
        """After the last record: refuse a column that none of them had."""
        if self._never_seen and self._misspelt:
            column = min(self._never_seen)
            hint = suggest(column, map(str, self._misspelt))
            raise ConfigError(f'`fields` names "{column}", which no row has. {hint}')
