"""The form in which analysis takes a run's verdicts: alike cases are counted together."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from oloproof_core.contracts.verdict import Verdict


class Judged(NamedTuple):
    """A case's group, its verdict on each repeat, and in a comparison the baseline's."""

    group: str | None
    verdicts: tuple[Verdict, ...]
    baseline: tuple[Verdict, ...] | None = None


Tally = Counter[Judged]


def all_verdicts(tally: Tally) -> Iterator[Verdict]:
    """Each distinct case's verdicts, on both sides."""
    for case in tally:
        yield from case.verdicts
        yield from case.baseline or ()


def with_errors_missing(tally: Tally, *, candidate: bool, baseline: bool) -> Tally:
    """The tally with fails that came from errors made missing, on the sides that are named."""
    changed: Tally = Counter()
    for case, number in tally.items():
        if candidate:
            case = case._replace(verdicts=_errors_missing(case.verdicts))
        if baseline and case.baseline is not None:
            case = case._replace(baseline=_errors_missing(case.baseline))
        changed[case] += number
    return changed


def _errors_missing(verdicts: tuple[Verdict, ...]) -> tuple[Verdict, ...]:
    return tuple(verdict.with_errors_missing() for verdict in verdicts)
