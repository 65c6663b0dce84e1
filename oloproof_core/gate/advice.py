"""The next step, in plain words, for a rule that did not pass."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from oloproof_core.analysis.estimates import Estimate
from oloproof_core.analysis.quantiles import units_for_an_upper_limit
from oloproof_core.analysis.series import parse_statistic
from oloproof_core.analysis.tally import Judged
from oloproof_core.contracts.doubt import NO_BASELINE, Doubt
from oloproof_core.contracts.records import Status
from oloproof_core.contracts.statistics import Metric
from oloproof_core.errors import count, listing
from oloproof_core.gate.cases_needed import cases_needed, is_planned_exactly, more_needed, units_of
from oloproof_core.gate.decisions import Outcome
from oloproof_core.gate.max_broken import TOO_FEW_GUARDED, WORSE_OVERALL, MaxBroken
from oloproof_core.gate.metrics import Metrics
from oloproof_core.gate.policy import Policy, State
from oloproof_core.gate.rules import MaxRegressions, Rule
from oloproof_core.labels.labelled import sampled_cases
from oloproof_core.labels.status import known_validations

QUICK_PAIRS = 500  # Summing power exactly for more pairs would hold up every run's summary.
USUAL_SAMPLE = 50
FEWEST_LABELS = 17  # Fewer cannot show an agreement of 0.8.
_MEASURED = ("quantile", "mean", "ratio")


class Situation(NamedTuple):
    """What advice needs to know beside a rule's metric."""

    metrics: Metrics
    policy: Policy
    doubts: Sequence[Doubt]
    """Those that hold the rule back."""
    command: Callable[..., str]
    """As `Evidence.command`."""


def next_step(rule: Rule, outcome: Outcome, situation: Situation) -> str:
    state, reasons, estimate = outcome
    metric = estimate.metric
    doubts = [f"{each.text} {each.next_step}" for each in situation.doubts if each.kind in reasons]
    if state is State.FAIL:
        return _failure(rule, outcome, situation)
    if "policy_requires_review" in reasons:
        read = situation.command("inspect {run} --all")
        return f"The policy leaves this rule to a person. Read the cases: {read}."
    if "approximate_method_not_permitted" in reasons:
        return _approximate(metric, situation)
    if doubts and "evaluator_not_validated" not in reasons:
        return " ".join(doubts)
    if reasons == (NO_BASELINE,):
        return "The policy accepts that there is no baseline. Give one to decide this rule."
    if "no_observations" in reasons:  # With no verdict at all, labelling the judge can wait.
        return _no_observations(rule, metric, situation)
    if "evaluator_not_validated" in reasons:
        return _not_validated(metric, situation)
    if "insufficient_clusters" in reasons:
        have = estimate.observed.n if estimate.observed else units_of(rule, metric)[0]
        return (
            f"Too few independent groups for an interval: have at least {estimate.min_units}; "
            f"there are {have}."
        )
    if TOO_FEW_GUARDED in reasons:
        return _too_few_guarded(situation)
    if not rule.is_checklist:
        return _overlap(rule, estimate, situation)
    if not metric.n_missing:
        return "On these cases the candidate is level with the baseline, and no better."
    mend = _mend_missing(rule, metric, situation)
    return f"With {metric.n_missing} missing, the rule may or may not hold. {mend}"


def _review(metric: Metric, situation: Situation) -> str:
    size = min(USUAL_SAMPLE, situation.metrics.record.n_cases)
    return situation.command(
        f"review {{run}} --criterion {metric.criterion} --by NAME --sample {size}"
    )


def _failure(rule: Rule, outcome: Outcome, situation: Situation) -> str:
    metric = outcome.estimate.metric
    failures = "Fix the system: " + situation.command("inspect {run} --failures") + " shows where."
    if outcome.reasons == (WORSE_OVERALL,):
        return f"The suite fails more often than chance explains. {failures}"
    if rule.counted:
        did = "broke" if isinstance(rule, MaxBroken) else rule.counted
        found = f"{count(int(metric.lower), 'case')} {did} on {metric.name}. {failures}"
        if isinstance(rule, MaxRegressions) and _was_flaky(rule, situation):
            found += " Cases were flaky in the baseline, so this may be chance: use `max_broken`."
        return found
    certain = "on these cases" if rule.is_checklist else "and chance does not explain the gap"
    found = f"{metric.name} needs to be {rule}. It is not, {certain}."
    if rule.spec.kind == "equivalence":
        return f"{found} If a change in that direction is welcome, use non_inferiority instead."
    if outcome.estimate.of_passes and not rule.is_by_people:
        return f"{found} {failures}"
    read = situation.command("inspect {run} --all")
    return f"{found} Fix the system: {read} lists the cases."


def _pairs(rule: Rule, situation: Situation) -> list[Judged]:
    return list(situation.metrics.cases.tally(rule.spec.criterion, rule.selection()))


def _was_flaky(rule: Rule, situation: Situation) -> bool:
    results = ({each.passed for each in case.baseline or ()} for case in _pairs(rule, situation))
    return any({True, False} <= each for each in results)


def _too_few_guarded(situation: Situation) -> str:
    baseline = situation.metrics.cases.baseline
    assert baseline is not None
    repeats = baseline.record.repeats
    why = "It guards too few cases: one is guarded only if it passed 4 tries of 5, or the like."
    if repeats < 5:
        return f"{why} The baseline has {count(repeats, 'repeat')}. Make it with `--repeats 5`."
    return f"{why} Mend the cases that seldom pass, or give the baseline more repeats."


def _approximate(metric: Metric, situation: Situation) -> str:
    exact = "name an exact method"
    if situation.metrics.record.stopped_after:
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


def _not_validated(metric: Metric, situation: Situation) -> str:
    run, judge = situation.metrics.cases.run, situation.metrics.judges[metric.criterion]
    if judge:
        return f"The judge fell short on {judge.agreement.n} labels: {judge.agreement.advice}"
    info = run.evaluator(metric.criterion)
    validations = known_validations(run.store, situation.policy.validations)
    checked = {each.evaluator_id for each in validations if each.criterion == info.criterion}
    why = "No one has checked this judge against people."
    if info.id in checked:
        why = "This judge was checked only on another system and another dataset."
    elif checked:
        why = "The judge that was checked had another rubric, model, server or setting."
    first = f"Label a sample with {_review(metric, situation)}, then"
    if run.record.n_cases < FEWEST_LABELS:
        first = f"That takes {FEWEST_LABELS} labels or more. Label a run with more cases, then"
    elif sampled_cases(run, info):
        first = "This run has labels, so"
    validate = situation.command(f"evaluators validate {metric.criterion} --by NAME")
    steps = [f"{why} {first} run {validate} and gate again."]
    if info.spent:
        n_spent = len(info.spent)
        steps.append(f"The {n_spent} cases that its examples came from cannot count: use others.")
    elif not checked:
        steps.append("If that was done elsewhere, name its file under `validations` in the policy.")
    return " ".join(steps)


def _no_observations(rule: Rule, metric: Metric, situation: Situation) -> str:
    if rule.is_by_people:
        return (
            "No output of this run has a label under its rubric. Label a sample with "
            f"{_review(metric, situation)}, and gate again."
        )
    if not metric.n_missing:
        return f"{metric.criterion} applies to no case. Add cases that it applies to."
    lacking = "No pair has both its verdicts" if rule.compares else "Every case lacks a verdict"
    if metric.kind in _MEASURED:
        lacking = f'No case has a value of "{metric.criterion}"'
    return f"{lacking}. {_mend_missing(rule, metric, situation)}"


def _mend_missing(rule: Rule, metric: Metric, situation: Situation) -> str:
    if rule.is_by_people:
        return f"The rate is {metric.note}. Label what was skipped, and settle any split."
    cases, steps = situation.metrics.cases, []
    if cases.run.record.status is not Status.FINISHED:
        return f"The run is not finished: go on with `--resume {cases.run.id}`."
    changed = [*cases.pairing.removed, *cases.pairing.edited]
    lost = [case_id for case_id in changed if not situation.policy.allows_removing(case_id)]
    if lost:
        steps.append(
            f"A case that was removed or edited counts as missing: {listing(lost)}. Restore it, or "
            "accept the change under `allow_removed_cases` in the policy."
        )
    if metric.n_missing <= len(lost):
        return " ".join(steps)

    if isinstance(rule, MaxBroken):
        again = situation.command("run --resume {run} --baseline RUN")
        steps.append(f"Some cases need more tries, which {again} makes under this policy.")
        steps.append("Where the baseline has no verdict on a case, make a new baseline.")
    elif metric.kind in _MEASURED:
        steps.append(
            "A crash, a timeout, a call without usage or an unknown price leaves a value missing: "
            "see the run's errors and notes."
        )
    else:
        commands = [situation.command("inspect {run} --missing")]
        before = [each for case in _pairs(rule, situation) for each in case.baseline or ()]
        if rule.compares and any(
            v.with_errors_missing().missing or None in v.parts for v in before
        ):
            commands.append(situation.command("inspect {run} --missing", cases.baseline))
        steps.append(f"{' or '.join(commands)} shows why. Remove the cause, and run again.")
    return " ".join(steps)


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
    if rule.is_missed(metric):
        return (
            "Alone this rule would fail, but `family_wise_fail` asks for more evidence of that. "
            "It is unlikely ever to pass: improve the system."
        )
    if situation.metrics.record.stopped_after:
        return "The run stopped early, before this rule was decided. Run without early_stop."

    steps = []
    if metric.n_missing:
        mend = _mend_missing(rule, metric, situation)
        steps.append(f"The interval allows for the worst of {metric.n_missing} missing. {mend}")
    more = _more_evidence(rule, estimate, situation)
    if more:
        steps.append(more)
    elif not steps:
        have, unit = units_of(rule, metric)
        steps.append(f"It is close. Add more {unit}: try {2 * have:,}.")
    return " ".join(steps)


def _more_evidence(rule: Rule, estimate: Estimate, situation: Situation) -> str | None:
    """What more cases or labels could do, if anything can be said."""
    metric, level = estimate.metric, situation.metrics.level
    floor, ceiling = rule.accepts
    value = metric.estimate or 0
    have, unit = units_of(rule, metric)
    if (floor is not None and value <= floor) or (ceiling is not None and value >= ceiling):
        return (
            f"The estimate itself does not clear the bar, so if it holds, no number of {unit} "
            "will pass. Improve the system."
        )
    if rule.is_by_people:
        return (
            "The labels are too few to tell. Extend the review with a larger `--sample` or, "
            "if every case is labelled, add cases."
        )
    judge = situation.metrics.judges.get(metric.criterion)
    if judge and estimate.with_more:
        return more_needed(rule, estimate, judge.agreement.n).advice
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
