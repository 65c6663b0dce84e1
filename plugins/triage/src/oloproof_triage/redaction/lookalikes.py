"""Noticing when redaction leaves nothing to tell two cases apart."""

import re
from collections.abc import Mapping
from typing import Any

MOST_REMEMBERED = 50_000  # about 6 MB
_NUMBERED = re.compile(r"(case_\d+)?")


class Lookalikes:
    """A comparison pairs cases without ids by what they ask, so these could swap partners."""

    def __init__(self) -> None:
        self._originals: dict[int, int] = {}  # a redacted content's hash, and its original's

    def is_one(self, row: Mapping[str, Any], redacted: Mapping[str, Any]) -> bool:
        """Whether a row has no id, and now asks the same as an earlier one that differed."""
        given_id = row.get("id")
        if given_id is not None and not _NUMBERED.fullmatch(str(given_id).strip()):
            return False
        before, after = _content(row), _content(redacted)
        if before != after and len(self._originals) < MOST_REMEMBERED:
            self._originals.setdefault(after, before)
        return self._originals.get(after, before) != before


def _content(row: Mapping[str, Any]) -> int:
    return hash(repr([row.get(key) for key in ("input", "expected", "group_id")]))
