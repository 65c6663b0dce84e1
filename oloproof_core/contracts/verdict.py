"""The part of a judgment that analysis reads."""

from typing import NamedTuple

from oloproof_core.contracts.case import Part, Value


class Verdict(NamedTuple):
    """A judgment without its words. One that applies but has no value is missing."""

    value: Value | None = None
    passed: bool | None = None
    applicable: bool = True
    parts: tuple[Part, ...] = ()


MISSING = Verdict()
NOT_APPLICABLE = Verdict(applicable=False)
