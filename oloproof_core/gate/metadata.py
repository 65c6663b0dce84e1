"""Cases' metadata, as a rule's `where` selects by it and as slices divide by it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from oloproof_core.contracts.data import as_text, lookup
from oloproof_core.errors import ConfigError, is_slip, suggest
from oloproof_core.store import columns
from oloproof_core.store.stored_run import StoredRun

NO_VALUE = "(none)"
MOST_SLICES = 50
_YES_AND_NO = {"yes": "true", "on": "true", "no": "false", "off": "false"}

Where = tuple[tuple[str, frozenset[str]], ...]
"""Metadata keys, each with the `spellings` of the values that a case may have there."""


def metadata_of(*runs: StoredRun) -> Iterator[dict[str, Any]]:
    """That of each case of these runs."""
    for run in runs:
        for metadata in columns.metadata(run):
            yield metadata or {}


def spellings(value: Any) -> frozenset[str]:
    """The forms in which a value is compared, so that no case slips out of a rule by its spelling.

    "Critical " is "critical", 1.0 is 1 and "1", "yes" is true, and a list is each of its items.
    """
    texts = []
    for item in value if isinstance(value, list | tuple) else [value]:
        texts.append(as_text(item))
        if isinstance(item, float):
            texts.append(str(item))  # YAML's 1.10 may be a version's name or a number.
        if isinstance(item, float) and item.is_integer():
            texts.append(str(int(item)))
    folded = frozenset(text.strip().casefold() for text in texts)
    return folded | {_YES_AND_NO[text] for text in folded & _YES_AND_NO.keys()}


def as_where(written: Mapping[str, Any]) -> Where:
    """A rule's `where` as it is written, in the form that `selects` takes."""
    return tuple((key, spellings(value)) for key, value in written.items())


def selects(where: Where, metadata: dict[str, Any]) -> bool:
    return all(choices & spellings(_value(metadata, key)) for key, choices in where)


def slice_of(metadata: dict[str, Any], key: str) -> str:
    return as_text(_value(metadata, key))


def _value(metadata: dict[str, Any], key: str) -> Any:
    """A key is found whatever its capitals, as a value is."""
    try:
        return lookup(metadata, key)
    except KeyError:
        alike = (value for name, value in metadata.items() if name.strip().lower() == key.lower())
        return next(alike, NO_VALUE)


def likely_slip(where: Where, metadata: Iterable[dict[str, Any]]) -> tuple[str, str] | None:
    """A word of a `where` and one of a case that it leaves out, if one may misspell the other."""
    tried: set[str] = set()
    for each in metadata:
        for key, choices in () if selects(where, each) else where:
            value = _value(each, key)
            wanted, found = ({key}, set(each)) if value is NO_VALUE else (choices, spellings(value))
            for word in sorted(found - tried - choices):
                tried.add(word)
                meant = next((one for one in sorted(wanted) if _may_mean(word, one)), None)
                if meant:
                    return meant, word
    return None


def _may_mean(word: str, wanted: str) -> bool:
    """A list in one cell, as "critical, billing", is only text."""
    return is_slip(wanted, word) or wanted in re.split(r"\s*[,;|]\s*", word)


def only_keys(metadata: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    values = {key: _value(metadata, key) for key in keys}
    return {key: value for key, value in values.items() if value is not NO_VALUE}


def check_slice(key: str, metadata: Iterable[dict[str, Any]]) -> None:
    """Refuse a key that no case has, or that has too many values."""
    values: set[str] = set()
    known: set[str] = set()
    for each in metadata:
        known.update(each)
        values.add(slice_of(each, key))
        values.discard(NO_VALUE)
        if len(values) > MOST_SLICES:
            raise ConfigError(
                f'"{key}" has more than {MOST_SLICES} values. Slice by a key that cases share.'
            )
    if not values:
        raise ConfigError(f'no case has the metadata key "{key}". {suggest(key, sorted(known))}')
