"""Datasets with a case a row: JSONL, JSON and CSV."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from oloproof_core.contracts.data import lookup
from oloproof_core.errors import ConfigError, closest, suggest
from oloproof_core.inputs.dataset import ROW_KEYS, unknown_key
from oloproof_core.inputs.reader import DatasetReader, Source
from oloproof_core.inputs.records import JSON, Record


class JsonRows(DatasetReader):
    """A JSON object a line, or one array of them."""

    def read(self, source: Source) -> Iterator[Record]:
        source.is_csv = False
        return _mapped(source.records(), source)


class CsvRows(DatasetReader):
    """A header, then a case a row. A cell may hold a JSON object or array.

    A column named like `input.question` becomes a key of the input.
    """

    def read(self, source: Source) -> Iterator[Record]:
        source.is_csv = True
        return _mapped(_nested(source), source)


def _nested(source: Source) -> Iterator[Record]:
    for where, cells in source.records():
        row: dict[str, Any] = {}
        for column, text in cells.items():
            value = text
            if text.lstrip()[0] in "[{":
                with suppress(ValueError, RecursionError):
                    value = JSON.decode(text)
            head, _, rest = column.partition(".")
            key = re.sub(r"[ -]", "_", head.lower())
            if key not in ROW_KEYS or column in _columns(source.fields):
                row[column] = value
            elif not rest and key not in row:
                row[key] = value
            elif rest and isinstance(row.setdefault(key, {}), dict):
                row[key][rest] = value
            else:
                raise ConfigError(f'{source.name}, {where}: two columns fill "{key}". Keep one.')
        yield Record(where, row)


def _columns(fields: Mapping[str, Any]) -> list[str]:
    return [column for spec in fields.values() for column in _spread(spec).values()]


def _spread(spec: Any) -> dict[str, str]:
    """The keys that a `fields` entry builds, with the column that each comes from."""
    if isinstance(spec, Mapping):
        return {str(key): str(column) for key, column in spec.items()}
    return {str(name): str(name) for name in (spec if isinstance(spec, list | tuple) else [spec])}


def _mapped(records: Iterator[Record], source: Source) -> Iterator[Record]:
    fields = source.fields
    if not fields:
        yield from records
        return
    for key in fields.keys() - set(ROW_KEYS):
        raise ConfigError(f'fields: unknown key "{key}". {suggest(key, ROW_KEYS)}')
    unseen = set(_columns(fields))
    used = unseen | {column.partition(".")[0] for column in unseen}
    columns: dict[str, str | None] = {}  # every column met, with the row key that it misspells
    free = [key for key in ROW_KEYS if key not in fields]
    for where, data in records:
        if not isinstance(data, Mapping):
            yield Record(where, data)
            continue
        for name in data.keys() - columns.keys():
            columns[name] = None if name in used or name in free else closest(str(name), free, 0.85)
        row = {key: data[key] for key in free if key in data}
        for key, spec in fields.items():
            found = {}
            for name, column in _spread(spec).items():
                with suppress(KeyError):
                    found[name] = lookup(dict(data), column)
                    unseen.discard(column)
            if found:
                row[key] = found[spec] if isinstance(spec, str) else found
        rest = {name: data[name] for name in data if name not in used and name not in free}
        if typo := next((name for name in rest if columns[name]), None):
            source.reject(where, unknown_key(typo))
        elif "input" in fields and "input" not in row:
            column = next(iter(_spread(fields["input"]).values()), "")
            source.reject(where, f'no value in "{column}". {suggest(column, map(str, data))}')
        else:
            if "metadata" not in fields and isinstance(given := row.get("metadata") or {}, dict):
                row["metadata"] = rest | given
            yield Record(where, row)
    if unseen and columns:
        column = min(unseen)
        raise ConfigError(
            f'{source.name}: `fields` names "{column}", which no row has. '
            + suggest(column, map(str, columns))
        )
