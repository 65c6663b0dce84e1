"""The metadata values that the case list offers as filters."""

import re

MOST_KEYS = 50
MOST_VALUES = 50
LONGEST_VALUE = 200


class FilterValues:
    """Collects each key's values, and gives up on a key that has too many, so memory stays flat."""

    def __init__(self) -> None:
        self._values: dict[str, set[str]] = {}
        self._given_up: set[str] = set()

    def add(self, key: str, value: str) -> None:
        """Notes that one case has this value."""
        is_one_too_many = key not in self._values and len(self._values) >= MOST_KEYS
        if is_one_too_many or key in self._given_up:
            return
        values = self._values.setdefault(key, set())
        values.add(value)
        if len(values) > MOST_VALUES or len(value) > LONGEST_VALUE:
            self._given_up.add(key)

    def by_key(self) -> dict[str, list[str]]:
        """The keys that have few enough values, with the fewest first."""
        keys = [key for key in self._values if key not in self._given_up]
        keys.sort(key=lambda key: len(self._values[key]))
        return {key: sorted(self._values[key], key=_numbers_in_order) for key in keys}


def _numbers_in_order(value: str) -> str:
    """A sort key that puts "tier 2" before "tier 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold())
