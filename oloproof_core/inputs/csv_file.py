"""Reading a CSV file a row at a time, as spreadsheets save it and as people type it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import TextIO

from oloproof_core.errors import ConfigError
from oloproof_core.inputs.records import Record, Reject, bounded_lines
from oloproof_core.limits import MAX_VALUE_SIZE


def csv_records(
    file: TextIO, name: str, reject: Reject, allow_short_rows: bool = False
) -> Iterator[Record]:
    """Each row as a dict of its cells that are not blank. The header sets the delimiter."""
    csv.field_size_limit(MAX_VALUE_SIZE)
    lines = bounded_lines(file, name)
    above_header = 0
    for first in lines:
        if _is_header(first):
            break
        above_header += 1
    else:
        return

    delimiter = max(",;\t|", key=first.count)
    typed_with_spaces = first.count(f"{delimiter} ") == first.count(delimiter) > 0
    reader = csv.reader(
        chain([first], lines), delimiter=delimiter, skipinitialspace=typed_with_spaces, strict=True
    )
    where = f"line {above_header + 1}"
    try:
        header = _check_header(next(reader), f"{name}, {where}")
        where = f"line {above_header + reader.line_num + 1}"
        for cells in reader:
            problem = _misfit(cells, header, allow_short_rows)
            pairs = zip(header, cells, strict=False)
            row = {column: cell for column, cell in pairs if column and cell.strip()}
            if problem:
                reject(where, problem)
            elif row:
                yield Record(where, row)
            where = f"line {above_header + reader.line_num + 1}"
    except csv.Error as error:
        raise ConfigError(f"{name}, {where}: not valid CSV: {error}. Check its quotes.") from None


def _is_header(line: str) -> bool:
    """Above the header there may be blank rows, and Excel's line `sep=;`."""
    return bool(line.strip(",;\t \n")) and not re.fullmatch(r'"?sep=.?"?\s*', line)


def _check_header(cells: list[str], where: str) -> list[str]:
    header = [cell.strip().strip('"') for cell in cells]
    for column, times in Counter(header).items():
        if column and times > 1:
            raise ConfigError(f'{where}: two columns are named "{column}". Rename one.')
    return header


def _misfit(cells: list[str], header: list[str], allow_short_rows: bool) -> str | None:
    """Why a row does not fit the header, if it does not."""
    if any(cell.strip() for cell in cells[len(header) :]):
        return (
            f"{len(cells)} cells, but the header has {len(header)}. The header must be the "
            "first row, and a cell that holds the delimiter must be in quotes."
        )
    is_blank = not any(cell.strip() for cell in cells)
    if any(header[len(cells) :]) and not is_blank and not allow_short_rows:
        return (
            f"only {len(cells)} of the header's {len(header)} cells, so they may be in the wrong "
            "columns. Give every cell, even an empty one, and quote any that holds a line break."
        )
    return None
