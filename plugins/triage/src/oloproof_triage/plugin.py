"""The extensions that this plugin registers."""

from collections.abc import Iterator

from oloproof.plugin import Extension, hookimpl

_HERE = "oloproof_triage"


@hookimpl
def oloproof_row_filters() -> Iterator[Extension]:
    yield Extension("redact", f"{_HERE}.redaction.redact:Redact", "Replaces personal details")
