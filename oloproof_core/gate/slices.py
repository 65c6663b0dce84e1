"""Whether a metadata key can slice a suite."""

from collections.abc import Iterable
from contextlib import suppress

from oloproof_core.contracts.case import CaseContext
from oloproof_core.contracts.data import as_text, lookup
from oloproof_core.errors import ConfigError, suggest

MOST_SLICES = 50


def check_slice(key: str, cases: Iterable[CaseContext]) -> None:
    values: set[str] = set()
    known: set[str] = set()
    for case in cases:
        known.update(case.metadata)
        with suppress(KeyError):
            values.add(as_text(lookup(case.metadata, key)))
        if len(values) > MOST_SLICES:
            raise ConfigError(
                f'"{key}" has more than {MOST_SLICES} values. Slice by a key that cases share.'
            )
    if not values:
        raise ConfigError(f'no case has the metadata key "{key}". {suggest(key, sorted(known))}')
