"""Reading JSONL, JSON and CSV files a record at a time, each with its place in the file."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TextIO

from oloproof_core.contracts.data import TOO_DEEP, TOO_LARGE
from oloproof_core.errors import ConfigError
from oloproof_core.limits import MAX_DOCUMENT_SIZE, MAX_VALUE_SIZE, MEGABYTE

Reject = Callable[[str, str], None]
"""Called with where and what. It raises, or returns to have the record skipped."""


class Record(NamedTuple):
    where: str
    data: Any


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value and value == value:  # NaN is reported later
            raise ValueError(f'the key "{key}" is given twice')
    return found


JSON = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)
"""Accepts raw line breaks inside strings, and refuses a key with two values."""


def _lines(file: TextIO, name: str, already_read: str = "") -> Iterator[str]:
    rest = iter(lambda: file.readline(MAX_VALUE_SIZE + 1), "")
    *whole, begun = already_read.split("\n")
    first = [*(f"{line}\n" for line in whole), begun + next(rest, "")]
    for number, line in enumerate(chain(first, rest), 1):
        if len(line) > MAX_VALUE_SIZE:
            raise ConfigError(f"{name}, line {number}: the row {TOO_LARGE}. Shorten or remove it.")
        yield line


def _not_json(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return f"the row {TOO_DEEP}."
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
    return f"{error}."


def json_records(file: TextIO, name: str, reject: Reject) -> Iterator[Record]:
    """An object a line; or the items of one array; or objects printed over several lines."""
    start = file.read(4096)  # It is kept, since a pipe cannot be read again.
    if re.match(r"\s*(\[|\{[ \t]*\n)", start):
        yield from _document(start, file, name)
        return
    for number, line in enumerate(_lines(file, name, start), 1):
        if line.strip():
            try:
                data = JSON.decode(line.rstrip().lstrip("\ufeff"))
            except (ValueError, RecursionError) as error:
                reject(f"line {number}", _not_json(error))
            else:
                yield Record(f"line {number}", data)


_ARRAY_A_LINE = re.compile(r".*\][ \t]*\n\s*\[")
_BETWEEN = re.compile(r"[\s,]*")


def _document(start: str, file: TextIO, name: str) -> Iterator[Record]:
    text = file.read(MAX_DOCUMENT_SIZE)
    if len(start) + len(text) > MAX_DOCUMENT_SIZE:
        raise ConfigError(
            f"{name}: a JSON document may hold {MAX_DOCUMENT_SIZE // MEGABYTE} MB. "
            "Save it as JSONL, a row a line, which has no such limit."
        )
    text = start + text
    text = text.rstrip()
    at, counted, line, item = len(text) - len(text.lstrip()), 0, 1, 0
    is_array = text[at] == "[" and not _ARRAY_A_LINE.match(text, at)
    at += is_array
    while True:
        at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]  # it always matches
        if at == len(text) - is_array and (not is_array or text[at] == "]"):
            return
        line, counted, item = line + text.count("\n", counted, at), at, item + 1
        try:
            data, at = JSON.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", line)
            raise ConfigError(f"{name}, line {line}: {_not_json(error)} Correct it.") from None
        yield Record(f"line {line}, item {item}", data)


def csv_records(file: TextIO, name: str, reject: Reject) -> Iterator[Record]:
    """Each row as a dict of its cells that are not blank. The header sets the delimiter."""
    csv.field_size_limit(MAX_VALUE_SIZE)
    lines, skipped = _lines(file, name), 0
    for first in lines:
        if first.strip(",;\t \n") and not re.fullmatch(r'"?sep=.?"?\s*', first):
            break
        skipped += 1
    else:
        return
    delimiter = max(",;\t|", key=first.count)
    spaced = first.count(f"{delimiter} ") == first.count(delimiter) > 0  # typed as "a, b, c"
    rows = chain([first], lines)
    reader = csv.reader(rows, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    line = skipped + 1
    try:
        header = [cell.strip().strip('"') for cell in next(reader)]
        if twice := [column for column, n in Counter(header).items() if column and n > 1]:
            raise ConfigError(f'{name}, line {line}: two columns are named "{min(twice)}".')
        named = len(header)
        line = skipped + reader.line_num + 1
        for cells in reader:
            if any(cell.strip() for cell in cells[named:]):
                reject(
                    f"line {line}",
                    f"{len(cells)} cells, but the header has {named}. The header must be the "
                    "first row, and a cell that holds the delimiter must be in quotes.",
                )
            elif row := {c: v for c, v in zip(header, cells, strict=False) if c and v.strip()}:
                yield Record(f"line {line}", row)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise ConfigError(
            f"{name}, line {line}: not valid CSV: {error}. Check its quotes."
        ) from None
