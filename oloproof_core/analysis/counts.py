"""Counting failures and regressions, for rules that treat a suite as a checklist."""

from collections import Counter
from collections.abc import Callable
from typing import Literal

from oloproof_core.analysis.estimates import SUITE, Estimate
from oloproof_core.analysis.tally import Judged, Tally
from oloproof_core.contracts.statistics import Metric
from oloproof_core.contracts.verdict import Verdict

Standing = Literal["pass", "fail", "missing", "n/a"]


def standing(verdicts: tuple[Verdict, ...]) -> Standing:
    """How a case came out over its repeats. It fails if any repeat does."""
    if any(verdict.passed is False for verdict in verdicts):
        return "fail"
    if any(verdict.missing for verdict in verdicts):
        return "missing"
    return "pass" if any(verdict.passed for verdict in verdicts) else "n/a"


def count_failures(criterion: str, tally: Tally) -> Estimate:
    return _count(criterion, tally, lambda case: standing(case.verdicts))


def count_regressions(criterion: str, tally: Tally) -> Estimate:
    return _count(criterion, tally, _regression)


def _regression(case: Judged) -> Standing:
    """A "fail" is a case that passed and now fails. It is "missing" if it could be one."""
    now, before = standing(case.verdicts), standing(case.baseline or ())
    if now == before == "n/a":
        return "n/a"
    if now == "pass" or before == "fail":
        return "pass"
    return "fail" if (before, now) == ("pass", "fail") else "missing"


def _count(criterion: str, tally: Tally, judge: Callable[[Judged], Standing]) -> Estimate:
    """The lower limit is the number that was seen, and the upper has every missing case too."""
    found: Counter[Standing] = Counter()
    for case, number in tally.items():
        found[judge(case)] += number
    observed = found["pass"] + found["fail"]
    metric = Metric(
        name=criterion,
        criterion=criterion,
        estimate=found["fail"] if observed else None,
        lower=found["fail"],
        upper=found["fail"] + found["missing"],
        n_observed=observed,
        n_missing=found["missing"],
        n_not_applicable=found["n/a"],
        method=SUITE,
        exact=True,
        value_range=(0, max(1, observed + found["missing"])),
        kind="count",
    )
    return Estimate(metric)
