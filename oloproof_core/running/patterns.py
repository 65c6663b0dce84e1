"""Users' regular expressions, under a time limit. Python's own `re` cannot be interrupted."""

import re
from typing import Any

from oloproof_core.errors import CaseError, ConfigError, OloproofError
from oloproof_core.limits import MAX_SEARCH_SECONDS
from oloproof_core.running.session import session


def check_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a user's regular expression, or raise ConfigError. Use it in a field's validator.

    It refuses what YAML and Python's quotes make of a pattern, which would then never match.

    Args:
        pattern: A regular expression.

    Example:
        matches_everything = bool(check_pattern(self.pattern).search(""))
    """
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ConfigError(f"not a regular expression: {error}") from None
    if "\b" in pattern:
        raise ConfigError("its \\b became a backspace. Put it in single quotes, or write r'...'")
    if pattern.endswith("\n") and not compiled.flags & re.VERBOSE:
        raise ConfigError("it ends in a line break. In YAML write |- for |, or else write \\n")
    return compiled


def search(pattern: str, text: str) -> Any:
    """As `re.search`, but a pattern that backtracks without end is a CaseError.

    Args:
        pattern: A regular expression.
        text: Where to look. It may take the run's `timeout`, or else five seconds.

    Example:
        match = search(self.pattern, case.output["answer"])
    """
    import regex

    if re.search(r"(?<!\\)\{\d*,?\d{5,}", pattern):  # The library writes each repeat out.
        raise CaseError("a pattern may repeat a thing at most 9999 times")
    try:
        seconds = session().options["timeout"] or MAX_SEARCH_SECONDS
    except OloproofError:
        seconds = MAX_SEARCH_SECONDS
    try:
        return regex.search(pattern, text, timeout=seconds)
    except TimeoutError:
        raise CaseError(
            f"timeout: the pattern {pattern!r:.60} took over {seconds:g} s. Take out nested repeats"
        ) from None
