"""The values in a log, as programs and spreadsheets write them."""

import ast
import dataclasses
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from oloproof import ConfigError
from oloproof.plugin import as_text

_YEAR_1990, _YEAR_2100 = 631_152_000, 4_102_444_800


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not JSON data")
    return number


_decode = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite).decode


def from_json(value: Any) -> Any:
    """The object or array that a string holds. Any other value is returned as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return _decode(value)
    return value


def from_cell(value: Any) -> Any:
    """As `from_json`, and also the Python notation in which pandas saves a list or a dict."""
    if hasattr(value, "tolist"):  # an array in a DataFrame
        return value.tolist()
    value = from_json(value)
    # Python's parser needs hundreds of bytes for each character.
    if isinstance(value, str) and len(value) < 2**20 and re.match(r"\s*(\[\{|\{)'", value):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return ast.literal_eval(value.strip())
    return value


def as_plain(value: Any) -> Any:
    """An SDK's object as a dict. Any other value is returned as it is."""
    if isinstance(value, type):
        return value
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value


def listed(value: Any) -> list[Any]:
    """The items of a list. None has no items, and any other value is one."""
    if value is None:
        return []
    if isinstance(value, list | tuple):
        return list(value)
    return [value]


def first_value(item: Mapping[str, Any], *keys: str) -> Any:
    """The value under the first of these keys that has one, or else None."""
    for key in keys:
        if item.get(key) is not None:
            return item[key]
    return None


def text_of(value: Any) -> str:
    """A text as it is, and other data as JSON."""
    try:
        return as_text(value)
    except (TypeError, ValueError, RecursionError):
        raise ConfigError(f"expected text or JSON data, not {type(value).__name__}.") from None


def read_id(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ConfigError("an id must be text or a number.")
    text = re.sub(r"^(\d+)\.0$", r"\1", str(value).strip())  # as pandas saves a column with gaps
    if re.fullmatch(r"\d([.,]\d+)?[Ee]\+\d+", text):
        raise ConfigError(
            f'the id "{text}" was rounded by a spreadsheet, so it may stand for several. '
            "Export the log again, with that column as text."
        )
    return text


def read_number(value: Any) -> float | None:
    with suppress(ValueError, OverflowError):
        return _finite(str(value))
    return None


def read_time(value: Any, time_format: str | None, only_to_sort: bool) -> float:
    """Seconds since 1970. A time without a zone is in UTC."""
    text = str(value).strip()
    if not time_format and (number := read_number(text)) is not None:
        while abs(number) > 1e11:  # milli-, micro- or nanoseconds: as seconds, past the year 5000
            number /= 1000
        if only_to_sort or _YEAR_1990 < number < _YEAR_2100:  # not 20260131, or a spreadsheet's day
            return number
    try:
        if time_format:
            moment = datetime.strptime(text, time_format)
        else:
            moment = datetime.fromisoformat(text.upper().replace("/", "-").removesuffix(" UTC"))
    except (ValueError, re.error):
        form = f'"{time_format}"' if time_format else "ISO 8601 (2026-01-31T09:30:00) or Unix time"
        raise ConfigError(
            f'the time "{text:.60}" is not written as {form}. '
            'Give its form with `time_format`, such as "%d/%m/%Y %H:%M".'
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
