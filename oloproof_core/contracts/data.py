"""Plain JSON data: the one form that inputs, outputs and artifacts take."""

import hashlib
import json
import math
import re
from typing import Any

from oloproof_core.errors import CaseError
from oloproof_core.limits import MAX_NESTING, MAX_VALUE_SIZE, MEGABYTE

TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep"
TOO_LARGE = f"is larger than the limit of {MAX_VALUE_SIZE // MEGABYTE} MB"

_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
# Controls other than tab and line feed, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def to_json(value: Any, name: str) -> str:
    """`value` as JSON text, or a CaseError that names the field at fault."""
    try:
        text = _encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise CaseError(_fault(value, name, name) or f"{name} is not JSON data: {error}") from None
    if len(text) > MAX_VALUE_SIZE:
        raise CaseError(f"{name} {TOO_LARGE}")
    if text.count("[") + text.count("{") > MAX_NESTING and (fault := _fault(value, name, name)):
        raise CaseError(fault)
    return text


def _fault(value: Any, root: str, path: str, depth: int = 0) -> str | None:
    if isinstance(value, dict | list | tuple):
        if depth >= MAX_NESTING:
            return f"{root} {TOO_DEEP}"
        items = value.items() if isinstance(value, dict) else enumerate(value)
        faults = (_fault(item, root, f"{path}[{key!r}]", depth + 1) for key, item in items)
        return next(filter(None, faults), None)
    if isinstance(value, float) and not math.isfinite(value):
        return f"{path} is {json.dumps(value)}, which is not JSON data"
    if value is None or isinstance(value, str | int | float):
        return None
    return f"{path} is of type {type(value).__name__}, which is not JSON data"


def to_case(case_id: str, group_id: str | None, data: str, output: str | None) -> dict[str, Any]:
    """The fields of a CaseContext, each a fresh copy."""
    made = json.loads(output) if output else {}
    return {"id": case_id, "group_id": group_id, **json.loads(data), **made}


def digest(value: Any) -> str:
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:24]


def printable(text: str) -> str:
    """`text` with whatever could steer a terminal or reorder a line spelled out as an escape."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def as_text(value: Any) -> str:
    """A value for people to read: a string as it is, anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_data(value: Any) -> str:
    """A value for a model's prompt: JSON, so that no text in it can leave its own string."""
    return printable(json.dumps(value, ensure_ascii=False, indent=1))


def lookup(value: Any, path: str) -> Any:
    """The value under a key, or at a dotted path such as "choices.0.text". Raises KeyError."""
    if isinstance(value, dict) and path in value:
        return value[path]
    for step in path.split("."):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            raise KeyError(path)
    return value
