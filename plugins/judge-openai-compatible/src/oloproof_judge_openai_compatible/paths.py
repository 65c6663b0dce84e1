"""Looking into a server's JSON, which may have any shape."""

from typing import Any

from oloproof.plugin import lookup


def at(data: Any, path: str) -> Any:
    """The value at a dotted path, or None if there is none."""
    try:
        return lookup(data, path)
    except KeyError:
        return None


def list_at(data: Any, path: str) -> list[Any]:
    """The list at a dotted path. Anything else there counts as an empty list."""
    found = at(data, path)
    return found if isinstance(found, list) else []
