"""How many cases a rule needs, if the truth is as a run observed it."""

import math

from oloproof_core.analysis.estimates import Estimate
from oloproof_core.contracts.statistics import Metric, Sample
from oloproof_core.gate.planning import (
    MOST_EXACT,
    cases_for_mean,
    cases_for_pairs,
    cases_for_rate,
)
from oloproof_core.gate.rules import Rule


def cases_needed(
    rule: Rule, estimate: Estimate, power: float, level: float, most: int = MOST_EXACT
) -> int | None:
    """Cases, or groups, for a PASS with this power. None if no number will do."""
    sample = estimate.observed
    if sample is None:
        return None
    floor, ceiling = rule.accepts
    if floor is not None and ceiling is not None:
        power = 1 - (1 - power) / 2  # Either side of an equivalence can miss.

    def to_clear(bar: float, sign: int) -> int | None:
        """`sign` is 1 for a bar from below, and -1 for one from above."""
        if estimate.binary and rule.kind:
            good, bad = _share(sample, sign), _share(sample, -sign)
            return cases_for_pairs(good, bad, sign * bar, power, level, most)
        if estimate.binary and sign > 0:
            return cases_for_rate(sample.mean, bar, power, level)
        if estimate.binary:
            return cases_for_rate(1 - sample.mean, 1 - bar, power, level)
        to_worst_end = sample.mean - sample.low if sign > 0 else sample.high - sample.mean
        reach = to_worst_end * _unseen_weight(sample, estimate.metric)
        return cases_for_mean(_spread(sample), sign * (sample.mean - bar), reach, power, level)

    needed = estimate.min_units
    for bar, sign in ((floor, 1), (ceiling, -1)):
        if bar is not None:
            for_this_side = to_clear(bar, sign)
            if for_this_side is None:
                return None
            needed = max(needed, for_this_side)
    return needed


def is_planned_exactly(estimate: Estimate) -> bool:
    """If not, `cases_needed` is a minimum: it assumes the default methods, and others are wider."""
    return estimate.binary and estimate.metric.method in ("clopper_pearson", "dirichlet")


def units_of(rule: Rule, metric: Metric) -> tuple[int, str]:
    """How many independent units a metric has, and what to call them."""
    if metric.n_groups:
        return metric.n_groups, "groups"
    return metric.n_observed + metric.n_missing, "pairs" if rule.compares else "cases"


def _units(sample: Sample) -> list[tuple[float, float, int]]:
    return list(zip(sample.values, sample.sizes, sample.counts, strict=True))


def _n_cases(sample: Sample) -> float:
    return sum(size * number for _, size, number in _units(sample))


def _share(sample: Sample, of_value: int) -> float:
    return sum(number for value, _, number in _units(sample) if value == of_value) / sample.n


def _spread(sample: Sample) -> float:
    """The standard deviation of one unit's pull on the mean."""
    mean = sample.mean
    squares = sum(number * (size * (value - mean)) ** 2 for value, size, number in _units(sample))
    return math.sqrt(squares * sample.n) / _n_cases(sample)


def _unseen_weight(sample: Sample, metric: Metric) -> float:
    """How many average units the one that was not seen may weigh."""
    cases = _n_cases(sample)
    size = sum(number * size**2 for _, size, number in _units(sample)) / cases
    if metric.n_groups and sample.max_size:
        size = sample.max_size
    return size * sample.n / cases
