"""Whether a metadata key can slice a suite."""

from collections.abc import Iterable
from typing import Any

from oloproof_core.errors import ConfigError, suggest
from oloproof_core.gate.evidence import NO_VALUE, metadata_text

MOST_SLICES = 50


def check_slice(key: str, metadata: Iterable[dict[str, Any]]) -> None:
    """Refuse a key that no case has, or that has too many values."""
    values: set[str] = set()
    known: set[str] = set()
    for each in metadata:
        known.update(each)
        values.add(metadata_text(each, key))
        values.discard(NO_VALUE)
        if len(values) > MOST_SLICES:
            raise ConfigError(
                f'"{key}" has more than {MOST_SLICES} values. Slice by a key that cases share.'
            )
    if not values:
        raise ConfigError(f'no case has the metadata key "{key}". {suggest(key, sorted(known))}')
