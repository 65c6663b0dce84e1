"""The next step, in plain words, for a rule that did not pass."""

import math
from typing import NamedTuple

from oloproof_core.analysis.estimates import Estimate
from oloproof_core.analysis.measures import CORRECTED
from oloproof_core.analysis.quantiles import units_for_an_upper_limit
from oloproof_core.analysis.series import parse_statistic
from oloproof_core.contracts.records import RunRecord
from oloproof_core.contracts.statistics import Metric
from oloproof_core.errors import count, listing
from oloproof_core.gate.decisions import all_outside
from oloproof_core.gate.needs import cases_needed, is_planned_exactly, units_of
from oloproof_core.gate.policy import State
from oloproof_core.gate.rules import Rule
from oloproof_core.labels.agreement import Agreement

QUICK_PAIRS = 500  # Summing power exactly for more pairs would hold up every run's summary.
USUAL_SAMPLE = 50
_MEASURED = ("quantile", "mean", "ratio")


class Situation(NamedTuple):
    """What advice needs to know beside a rule's metric."""

    run: RunRecord
    baseline: str | None
    """What to call the baseline in a command, for a rule that compares."""
    baseline_has_gaps: bool
    """Whether the baseline lacks a verdict on the rule's criterion, or has a fail from an error."""
    level: float
    judge: Agreement | None
    labelled: bool
    """Whether the run has labels on the rule's criterion."""
    judge_changed: bool
    """Whether some judge of that criterion has been measured."""
    lost_cases: list[str]
    """The baseline's cases that count as missing, because they were removed or edited."""


def next_step(
    rule: Rule, state: State, reasons: tuple[str, ...], estimate: Estimate, situation: Situation
) -> str:
    metric, run_id = estimate.metric, situation.run.reference
    if state is State.FAIL:
        return _failure(rule, estimate, run_id)
    if "policy_requires_review" in reasons:
        read = f"`oloproof inspect {run_id} --all`"
        return f"The policy leaves this rule to a person. Read the cases: {read}."
    if "approximate_method_not_permitted" in reasons:
        return _approximate(metric, situation)
    if "log_incomplete" in reasons:
        return (
            "The log has lost parts, which could hide a failure in any case. The run's notes say "
            "what was lost. Mend or remove those rows, and run again."
        )
    if "value_out_of_range" in reasons:
        return _out_of_range(rule, metric, run_id)
    if "no_observations" in reasons:  # With no verdict at all, labelling the judge can wait.
        return _no_observations(rule, metric, situation)
    if "evaluator_not_validated" in reasons:
        return _not_validated(metric, situation)
    if "no_pattern_matched" in reasons:
        patterns = listing(situation.run.criteria[metric.criterion].patterns)
        return f"Nothing in the whole run matches {patterns}, so nothing was checked. Correct that."
    if "insufficient_clusters" in reasons:
        have = estimate.observed.n if estimate.observed else units_of(rule, metric)[0]
        return (
            f"Too few independent groups for an interval: have at least {estimate.min_units}; "
            f"there are {have}."
        )
    if rule.is_checklist:
        return _checklist(metric, situation)
    return _overlap(rule, estimate, situation)


def _by_people(metric: Metric) -> bool:
    return metric.name.endswith(f".{CORRECTED}")


def _review(metric: Metric, run: RunRecord) -> str:
    size = min(USUAL_SAMPLE, run.n_cases)
    return f"`oloproof review {run.id} --criterion {metric.criterion} --by NAME --sample {size}`"


def _failure(rule: Rule, estimate: Estimate, run_id: str) -> str:
    metric = estimate.metric
    failures = f"Fix the system: `oloproof inspect {run_id} --failures` shows where."
    if rule.counts:
        what = "regressed" if rule.compares else "failed"
        return f"{count(int(metric.lower), 'case')} {what} on {metric.name}. {failures}"
    certain = "on these cases" if rule.is_checklist else "and chance does not explain the gap"
    found = f"{metric.name} needs to be {rule}. It is not, {certain}."
    if rule.kind == "equivalence":
        return f"{found} If a change in that direction is welcome, use non_inferiority instead."
    if estimate.of_passes and not _by_people(metric):
        return f"{found} {failures}"
    return f"{found} Fix the system: `oloproof inspect {run_id} --all` lists the cases."


def _approximate(metric: Metric, situation: Situation) -> str:
    exact = "name an exact method"
    if situation.run.stopped_after:
        exact = "run every case, without early_stop"
    elif metric.method == "clustered_dirichlet":
        exact = (
            "get an exact one: count each group once with `group_weight: equal`, or set "
            "`max_group_size` to the largest that can occur"
        )
    return (
        f"The interval from {metric.method} is approximate here. Accept that with "
        f"`allow_approximate_methods: true` in the policy, or {exact}."
    )


def _out_of_range(rule: Rule, metric: Metric, run_id: str) -> str:
    if rule.cap is not None:
        return (
            f"The interval rests on the cap, and {metric.note}. Raise `cap` to the most that a "
            "case can have, or make the system keep to it."
        )
    return (
        f"The interval rests on the `score_range` of {metric.criterion}, and a value outside it "
        f"disproves it: `oloproof inspect {run_id} --missing` shows which. Widen the range, or "
        "have the evaluator clip its scores to it."
    )


def _not_validated(metric: Metric, situation: Situation) -> str:
    if situation.judge:
        return f"The judge fell short on {situation.judge.n} labels: {situation.judge.advice}"
    why = "No one has checked this judge against people."
    if situation.judge_changed:
        why = "The judge that was checked had another rubric, model or setting than this one."
    first = f"Label a sample with {_review(metric, situation.run)}, then"
    if situation.labelled:
        first = "This run has labels, so"
    validate = f"`oloproof evaluators validate {metric.criterion} --by NAME`"
    again = "gate again"
    if situation.baseline and not situation.run.keeps_baseline:
        again = f"then `oloproof compare {situation.run.id} {situation.baseline}`"
    steps = [f"{why} {first} run {validate} and {again}."]
    n_spent = len(situation.run.criteria[metric.criterion].spent)
    if n_spent:
        steps.append(f"The {n_spent} cases that its examples came from cannot count: use others.")
    elif not situation.judge_changed:
        steps.append("If that was done elsewhere, name its file under `validations` in the policy.")
    return " ".join(steps)


def _no_observations(rule: Rule, metric: Metric, situation: Situation) -> str:
    if _by_people(metric):
        return (
            "No output of this run has a label under its rubric. Label a sample with "
            f"{_review(metric, situation.run)}, and gate again."
        )
    if not metric.n_missing:
        return f"{metric.criterion} applies to no case. Add cases that it applies to."
    if metric.kind in _MEASURED:
        return f'No case has a value of "{metric.criterion}". {_mend_missing(metric, situation)}'
    lacking = "No pair has both its verdicts" if rule.compares else "Every case lacks a verdict"
    return f"{lacking}. {_mend_missing(metric, situation)}"


def _mend_missing(metric: Metric, situation: Situation) -> str:
    if _by_people(metric):
        return f"The rate is {metric.note}. Label what was skipped, and settle any split."
    steps = []
    lost = situation.lost_cases
    if lost:
        steps.append(
            f"A case that was removed or edited counts as missing: {listing(lost)}. Restore it, or "
            "accept the change under `allow_removed_cases` in the policy."
        )
    if metric.n_missing <= len(lost):
        return " ".join(steps)
    if metric.kind in _MEASURED:
        steps.append(
            "A crash, a timeout, a call without usage or an unknown price leaves a value missing: "
            "see the run's errors and notes."
        )
    else:
        runs = [situation.run.reference]
        if situation.baseline and situation.baseline_has_gaps:
            runs.append(situation.baseline)
        commands = " or ".join(f"`oloproof inspect {run} --missing`" for run in runs)
        steps.append(f"{commands} shows why. Remove the cause, and run again or `--resume`.")
    return " ".join(steps)


def _checklist(metric: Metric, situation: Situation) -> str:
    if not metric.n_missing:
        return "On these cases the candidate is level with the baseline, and no better."
    return (
        f"With {metric.n_missing} missing, the rule may or may not hold. "
        f"{_mend_missing(metric, situation)}"
    )


def _overlap(rule: Rule, estimate: Estimate, situation: Situation) -> str:
    metric = estimate.metric
    floor, ceiling = rule.accepts
    low, high = metric.value_range
    if floor == high or ceiling == low:
        checklist = (
            "`max_failures: 0`" if floor == high and estimate.of_passes else "`scope: suite`"
        )
        return (
            f"No sample can show that {metric.name} is never short of perfect, so this rule can "
            f"fail but never pass. If these very cases must all be right, use {checklist}. For "
            "traffic like them, move the bar off the end of the range."
        )
    if all_outside(rule, metric):
        return (
            "Alone this rule would fail, but `family_wise_fail` asks for more evidence of that. "
            "It is unlikely ever to pass: improve the system."
        )
    if situation.run.stopped_after:
        return "The run stopped early, before this rule was decided. Run without early_stop."

    steps = []
    if metric.n_missing:
        mend = _mend_missing(metric, situation)
        steps.append(f"The interval allows for the worst of {metric.n_missing} missing. {mend}")
    more = _more_evidence(rule, estimate, situation.level)
    if more:
        steps.append(more)
    elif not steps:
        have, unit = units_of(rule, metric)
        steps.append(f"It is close. Add more {unit}: try {2 * have:,}.")
    return " ".join(steps)


def _more_evidence(rule: Rule, estimate: Estimate, level: float) -> str | None:
    """What more cases or labels could do, if anything can be said."""
    metric = estimate.metric
    floor, ceiling = rule.accepts
    value = metric.estimate or 0
    have, unit = units_of(rule, metric)
    if (floor is not None and value <= floor) or (ceiling is not None and value >= ceiling):
        return (
            f"The estimate itself does not clear the bar, so if it holds, no number of {unit} "
            "will pass. Improve the system."
        )
    if _by_people(metric):
        return (
            "The labels are too few to tell. Extend the review with a larger `--sample` or, "
            "if every case is labelled, add cases."
        )
    if metric.kind in ("quantile", "ratio") and math.isinf(metric.upper):
        statistic = parse_statistic(metric.name)
        least = units_for_an_upper_limit((statistic and statistic.share) or 0.5, level)
        if least > have:
            return (
                f"An upper limit on {metric.name} needs at least {least:,} {unit}; there are "
                f"{have:,}. Until then the rule can fail but not pass. Add more, use a lower "
                "percentile, or speak of these cases alone with `scope: suite`."
            )
    needed = cases_needed(rule, estimate, 0.8, level, QUICK_PAIRS)
    if needed is None or needed <= have:
        return None
    about = "about" if is_planned_exactly(estimate) else "at least"
    return (
        f"If the estimate holds, {about} {needed:,} {unit} would give an 80% chance of a PASS; "
        f"there are {have:,}."
    )
