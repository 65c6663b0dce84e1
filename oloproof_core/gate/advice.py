"""The next step, in plain words, for a rule that did not pass."""

import math
from typing import NamedTuple

from oloproof_core.analysis.estimates import Estimate
from oloproof_core.analysis.measures import CORRECTED
from oloproof_core.gate.planning import (
    MOST_EXACT,
    cases_for_mean,
    cases_for_pairs,
    cases_for_rate,
)
from oloproof_core.gate.policy import Rule, State
from oloproof_core.labels.agreement import Agreement

QUICK_PAIRS = 500  # Summing power exactly for more pairs would hold up every run's summary.


def cases_needed(
    rule: Rule, estimate: Estimate, power: float, level: float, most: int = MOST_EXACT
) -> int | None:
    """Cases, or groups, to PASS with this power if the truth is as observed. None if none will."""
    sample = estimate.observed
    if sample is None:
        return None
    units = list(zip(sample.values, sample.sizes, sample.counts, strict=True))
    mean, cases = sample.mean, sum(size * n for _, size, n in units)
    squares = sum(n * (size * (value - mean)) ** 2 for value, size, n in units)
    spread = math.sqrt(squares * sample.n) / cases
    # How many average units the one that was not seen may weigh.
    unseen = sum(n * size**2 for _, size, n in units) / cases
    unseen = ((estimate.metric.n_groups and sample.max_size) or unseen) * sample.n / cases

    def share(of: int) -> float:
        return sum(n for value, _, n in units if value == of) / sample.n

    def to_clear(bar: float, sign: int) -> int | None:
        if estimate.binary and rule.kind:
            return cases_for_pairs(share(sign), share(-sign), sign * bar, power, level, most)
        if estimate.binary:
            rate, bar = (mean, bar) if sign > 0 else (1 - mean, 1 - bar)
            return cases_for_rate(rate, bar, power, level)
        reach = mean - sample.low if sign > 0 else sample.high - mean
        return cases_for_mean(spread, sign * (mean - bar), reach * unseen, power, level)

    sides = [
        (bar, sign) for bar, sign in zip(rule.accepts, (1, -1), strict=True) if bar is not None
    ]
    power = 1 - (1 - power) / len(sides)  # Either side of an equivalence can miss.
    needs = [to_clear(bar, sign) for bar, sign in sides]
    return None if None in needs else max(estimate.min_units, *filter(None, needs))


def is_planned_exactly(estimate: Estimate) -> bool:
    """If not, `cases_needed` is a minimum: it assumes the default methods, and others are wider."""
    return estimate.binary and estimate.metric.method in ("clopper_pearson", "dirichlet")


class Runs(NamedTuple):
    """What a rule was held against."""

    id: str
    baseline_id: str | None
    stopped_early: bool
    labelled: bool
    """Whether the run has labels on the rule's criterion."""
    judge_changed: bool
    """Whether another judge of that criterion has been measured."""

    @property
    def mend_missing(self) -> str:
        ids = filter(None, (self.id, self.baseline_id))
        commands = " or ".join(f"`oloproof inspect {id} --missing`" for id in ids)
        return f"{commands} shows why; remove the cause and resume the run."


def next_step(
    rule: Rule,
    state: State,
    reason: str,
    estimate: Estimate,
    judge: Agreement | None,
    runs: Runs,
    level: float,
) -> str | None:
    metric = estimate.metric
    review = f"`oloproof review {runs.id} --criterion {metric.criterion} --by NAME --sample 50`"
    if state is State.PASS:
        return None
    if state is State.FAIL:
        return _failure(rule, estimate, runs)
    if reason == "policy_requires_review":
        read = f"`oloproof inspect {runs.id} --all`"
        return f"The policy leaves this rule to a person. Read the cases: {read}."
    if reason == "approximate_method_not_permitted":
        exact = "name an exact method"
        if runs.stopped_early:
            exact = "run every case, without early_stop"
        elif metric.method == "clustered_dirichlet":
            exact = "get an exact one by setting `max_group_size` to the largest that can occur"
        return (
            f"The interval from {metric.method} is approximate here. Accept that with "
            f"`allow_approximate_methods: true` in the policy, or {exact}."
        )
    if reason == "evaluator_not_validated":
        if judge:
            return f"The judge fell short on {judge.n} labels: {judge.advice}"
        why = "No one has checked this judge against people."
        if runs.judge_changed:
            why = "The judge that was checked had another rubric, model or setting than this one."
        first = (
            "This run has labels, so" if runs.labelled else f"Label a sample with {review}, then"
        )
        validate = f"`oloproof evaluators validate {metric.criterion} --by NAME`"
        return f"{why} {first} run {validate} and gate again."
    if reason == "no_observations":
        if _by_people(estimate):
            return (
                f"No output of this run has a label under its rubric. Label a sample with "
                f"{review}, and gate again."
            )
        if not metric.n_missing:
            return f"{metric.criterion} applies to no case. Add cases that it applies to."
        lacking = "No pair has both its verdicts" if rule.kind else "Every case lacks a verdict"
        return f"{lacking}. {runs.mend_missing}"
    if reason == "insufficient_clusters":
        return (
            f"Too few independent groups for an interval: have at least {estimate.min_units}; "
            f"there are {metric.n_groups or metric.n_observed + metric.n_missing}."
        )
    return _overlap(rule, estimate, runs, level)


def _by_people(estimate: Estimate) -> bool:
    return estimate.metric.name.endswith(f".{CORRECTED}")


def _failure(rule: Rule, estimate: Estimate, runs: Runs) -> str:
    name, (_, ceiling) = estimate.metric.name, rule.accepts
    found = f"{name} needs to be {rule}. It is not, and chance does not explain the gap."
    if rule.kind == "equivalence":
        return f"{found} If a change in that direction is welcome, use non_inferiority instead."
    if estimate.of_passes and ceiling is None and not _by_people(estimate):
        return f"{found} Fix the system: `oloproof inspect {runs.id} --failures` shows where."
    return f"{found} Fix the system: `oloproof inspect {runs.id} --all` lists the cases."


def _overlap(rule: Rule, estimate: Estimate, runs: Runs, level: float) -> str:
    metric, (floor, ceiling) = estimate.metric, rule.accepts
    low, high = metric.value_range
    if floor == high or ceiling == low:
        return (
            f"No sample can show that {metric.name} is never short of perfect, so this rule can "
            "fail but never pass. Move the bar off the end of the range."
        )
    if (floor is not None and metric.upper < floor) or (
        ceiling is not None and metric.lower > ceiling
    ):
        return (
            "Alone this rule would fail, but `family_wise_fail` asks for more evidence of that. "
            "It is unlikely ever to pass: improve the system."
        )
    if runs.stopped_early:
        return "The run stopped early, before this rule was decided. Run without early_stop."
    clears = (floor is None or (metric.estimate or 0) > floor) and (
        ceiling is None or (metric.estimate or 0) < ceiling
    )
    unit = "groups" if metric.n_groups else "pairs" if rule.kind else "cases"
    steps = []
    if metric.n_missing:
        mend = runs.mend_missing
        if _by_people(estimate):
            mend = "They have no output, were skipped, or split their labellers: label them."
        steps.append(f"The interval allows for the worst of {metric.n_missing} missing. {mend}")
    if not clears:
        steps.append(
            f"The estimate itself does not clear the bar, so if it holds, no number of {unit} "
            "will pass. Improve the system."
        )
    elif _by_people(estimate):
        steps.append(
            "The labels are too few to tell. Extend the review with a larger `--sample` or, "
            "if every case is labelled, add cases."
        )
    else:
        have = metric.n_groups or metric.n_observed + metric.n_missing
        needed = cases_needed(rule, estimate, 0.8, level, QUICK_PAIRS)
        if needed and needed > have:
            about = "about" if is_planned_exactly(estimate) else "at least"
            steps.append(
                f"If the estimate holds, {about} {needed:,} {unit} would give an 80% chance of a "
                f"PASS; there are {have:,}."
            )
        elif not steps:
            steps.append(f"It is close. Add more {unit}: try {2 * have:,}.")
    return " ".join(steps)
