"""The form in which analysis takes a run's verdicts: alike cases are counted together."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from oloproof_core.contracts.verdict import MISSING, Verdict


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


def with_lapses_missing(tally: Tally, bad: bool | None, *, keep_baseline: bool) -> Tally:
    """For a checklist: a verdict that applied in the baseline, and no longer does, is missing.

    So is one that was cut short where the baseline got further. Either could be hiding a failure.
    That is not so of a case whose `passed` was `bad` already.
    """
    changed: Tally = Counter()
    for case, number in tally.items():
        now, before = case.verdicts, case.baseline or ()
        was_bad = bad is not None and any(verdict.passed is bad for verdict in before)
        if not was_bad:
            if _has_lapsed(now, before):
                now = tuple(verdict if verdict.applicable else MISSING for verdict in now)
            now = tuple(_unless_it_quit(verdict, before) for verdict in now)
        changed[Judged(case.group, now, case.baseline if keep_baseline else None)] += number
    return changed


def _unless_it_quit(verdict: Verdict, before: tuple[Verdict, ...]) -> Verdict:
    n_lacking = max((len(each.parts) for each in before), default=0) - len(verdict.parts)
    if not verdict.cut_short or n_lacking <= 0:
        return verdict
    longer = verdict._replace(parts=verdict.parts + (None,) * n_lacking)
    # A part that failed settles the whole, whatever the others would have been.
    return longer if verdict.passed is False else longer._replace(value=None, passed=None)


def _has_lapsed(now: tuple[Verdict, ...], before: tuple[Verdict, ...]) -> bool:
    """Where a criterion applied to only some repeats, it may do so again."""
    applies = [verdict.applicable for verdict in now]
    applied = [verdict.applicable for verdict in before]
    return any(applied) and (not any(applies) or (all(applied) and not all(applies)))
