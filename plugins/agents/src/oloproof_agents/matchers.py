"""Matchers such as `{"$regex": "^B"}`, which stand for a value in what a case expects."""

import re
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from oloproof import ConfigError
from oloproof.plugin import check_pattern, search

_FORMS = {
    "$any": "{$any: true}",
    "$regex": '{$regex: "^B[0-9]+$"}',
    "$one_of": "{$one_of: [1, 2]}",
    "$near": "{$near: 19.99, $within: 0.01}",
    "$within": "{$near: 19.99, $within: 0.01}",
}


@dataclass(frozen=True, eq=False)
class Matcher:
    """A matcher whose form has been checked."""

    written: dict[str, Any]

    @property
    def choices(self) -> list[Any] | None:
        """The values of a `$one_of`, which are plain data. Whoever compares data compares these."""
        return self.written.get("$one_of")

    def accepts(self, value: Any) -> bool:
        """Whether a matcher without `choices` stands for this value."""
        if "$regex" in self.written:
            return isinstance(value, str) and bool(search(self.written["$regex"], value))
        if "$near" in self.written:
            if not _is_number(value):
                return False
            # In decimals, since as floats 20.00 is more than 0.01 from 19.99.
            distance = abs(Decimal(str(value)) - Decimal(str(self.written["$near"])))
            return distance <= Decimal(str(self.written["$within"]))
        return True


def with_matchers(expected: Any, field: str = "") -> Any:
    """The data with a Matcher in place of each that is written in it. Raises ConfigError."""
    if isinstance(expected, list):
        return [with_matchers(item, f"{field}[{at}]") for at, item in enumerate(expected)]
    if not isinstance(expected, dict):
        return expected
    if reads_as_a_matcher(expected):
        return _matcher(expected, f"{field}: " if field else "")
    prefix = f"{field}." if field else ""
    return {key: with_matchers(item, prefix + key) for key, item in expected.items()}


def reads_as_a_matcher(value: Any) -> bool:
    """Whether it has a matcher's key, or a near miss of one. Keys such as `$ref` are data."""
    return isinstance(value, dict) and any(map(_meant_key, value))


def has_matchers(expected: Any) -> bool:
    """Whether there is a Matcher at any depth."""
    if isinstance(expected, dict):
        return any(map(has_matchers, expected.values()))
    if isinstance(expected, list):
        return any(map(has_matchers, expected))
    return isinstance(expected, Matcher)


def _meant_key(key: str) -> str | None:
    if not key.startswith("$"):
        return None
    alike = [known for known in _FORMS if known[:2] == key[:2].lower()]  # so `$year` is data
    return next(iter(get_close_matches(key.lower(), alike, cutoff=0.8)), None)


def _matcher(written: dict[str, Any], where: str) -> Matcher:
    as_data = "If it is data and no matcher, put it inside {$one_of: [...]}"
    form = ""
    for key in written:
        meant = _meant_key(key)
        if meant is None:
            continue
        if meant != key:
            raise ConfigError(f'{where}"{key}" is no matcher. Did you mean "{meant}"? {as_data}')
        form = _FORMS[key]
    if not _is_well_formed(written):
        raise ConfigError(f"{where}write this matcher as in {form}, with no other key. {as_data}")
    try:
        check_pattern(written.get("$regex", ""))
    except ConfigError as error:
        raise ConfigError(f'{where}"$regex": {error}') from None
    return Matcher(written)


def _is_well_formed(written: dict[str, Any]) -> bool:
    match written:
        case {"$any": True} | {"$regex": str()} | {"$one_of": [_, *_]}:
            return len(written) == 1
        case {"$near": near, "$within": within}:
            return len(written) == 2 and _is_number(near) and _is_number(within) and within >= 0
    return False


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def reads_values(expected: Any) -> bool:
    """Whether it has a matcher that asks more of a value than being equal to another."""
    return re.search(r"'\$(regex|near)'", repr(expected)) is not None
