"""Names of tools as users write them in a check, and notes on those that may be misspelt."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from functools import lru_cache

from oloproof.plugin import add_note

_LEAST_LIKENESS = 0.85


@lru_cache(maxsize=4096)
def is_named(tool: str, names: tuple[str, ...]) -> bool:
    """Whether one of `names` is the tool's, or a pattern for it, or lists either among commas."""
    for name in names:
        patterns = [piece.strip() for piece in name.split(",")]
        if tool == name or any(fnmatchcase(tool, pattern) for pattern in patterns):
            return True
    return False


def note_near_misses(criterion: str, names: tuple[str, ...], called: Iterable[str]) -> None:
    """Note each of `names` that may be a misspelling of a tool that was called."""
    for tool in dict.fromkeys(called):
        if is_named(tool, names):
            continue
        for name in names:
            if _is_near(name, tool):
                add_note(
                    f'{criterion}: "{name}" does not match "{tool}", which was called. '
                    "If you meant that tool, correct the name"
                )


@lru_cache(maxsize=4096)
def _is_near(name: str, tool: str) -> bool:
    tool = tool.casefold()
    without_prefix = re.split(r"__|[./:]", tool)[-1]  # as MCP clients add their server's name
    for written in re.split(r"[\s,;|]+", name.casefold()):
        for spelling in (tool, without_prefix):
            likeness = SequenceMatcher(None, written, spelling).ratio()
            if likeness >= _LEAST_LIKENESS or fnmatchcase(spelling, written):
                return True
    return False
