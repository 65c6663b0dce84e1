"""The gate: the one function that decides a rule, and what the decisions add up to."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from oloproof_core.analysis.estimates import Estimate
from oloproof_core.analysis.sequential import spend
from oloproof_core.contracts.statistics import Metric
from oloproof_core.errors import UNFINISHED
from oloproof_core.gate.metadata import as_where, selects
from oloproof_core.gate.policy import Policy, State
from oloproof_core.gate.rules import Rule


class Action(StrEnum):
    """What a gate says of a release. WARN is for a rule that did not pass and does not block.

    Example:
        if run.gate.action is Action.BLOCK:
            print(run.gate)
    """

    ALLOW = "ALLOW"
    WARN = "WARN"
    BLOCK = "BLOCK"


_EXIT_CODES = {State.FAIL: 1, State.MANUAL_REVIEW: 4, State.INSUFFICIENT_EVIDENCE: 3}
_PRECEDENCE = (1, UNFINISHED, 4, 3)

# The reasons for PASS and for FAIL, by the rule's kind and whether higher is better.
_REASONS = {
    (None, True): ("lower_bound_meets_minimum", "upper_bound_below_minimum"),
    (None, False): ("upper_bound_meets_maximum", "lower_bound_above_maximum"),
    ("count", False): ("count_within_limit", "count_above_limit"),
    ("superiority", True): ("difference_above_zero", "difference_below_zero"),
    ("superiority", False): ("difference_below_zero", "difference_above_zero"),
    ("non_inferiority", True): ("lower_bound_above_margin", "upper_bound_below_margin"),
    ("non_inferiority", False): ("upper_bound_below_margin", "lower_bound_above_margin"),
    ("equivalence", False): ("interval_within_margins", "interval_outside_margins"),
}
_UNDECIDED = {
    None: "interval_overlaps_threshold",
    "count": "missing_cases_could_exceed_limit",
    "superiority": "interval_overlaps_zero",
    "non_inferiority": "interval_overlaps_margin",
    "equivalence": "interval_overlaps_margin",
}


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What one rule found.

    Args:
        rule: The rule's id.
        state: PASS, FAIL, INSUFFICIENT_EVIDENCE or MANUAL_REVIEW.
        reasons: Why, as names that programs can rely on.
        blocks: Whether the policy's `block_on` holds its state.
        metric: What the rule was held against: a metric of its cases, a difference or a count.
        requirement: The rule in words.
        accepts: The lowest and the highest value that meet it. None is no limit.
        compares: Whether the rule needs a baseline.
        next_step: What to do, unless it passed.
        scope: "traffic" if it speaks of cases like these, and "suite" if of these cases alone.
        where: The metadata of the cases that it is on. Empty for all of them.

    Example:
        for decision in run.gate.decisions:
            print(decision.rule, decision.state, decision.next_step)
    """

    rule: str
    state: State
    reasons: tuple[str, ...]
    blocks: bool
    metric: Metric
    requirement: str
    accepts: tuple[float | None, float | None]
    compares: bool
    next_step: str | None
    scope: Literal["traffic", "suite"] = "traffic"
    where: dict[str, Any] = field(default_factory=dict, hash=False)

    def selects(self, metadata: dict[str, Any]) -> bool:
        """Whether its `where` takes in a case with this metadata."""
        return selects(as_where(self.where), metadata)

    def __str__(self) -> str:
        scope = ", on these cases alone" if self.scope == "suite" else ""
        return f"{self.rule}: {self.state} ({', '.join(self.reasons)}){scope}"


@dataclass(frozen=True)
class Gate:
    """Whether a release may ship.

    Args:
        action: ALLOW, WARN or BLOCK.
        exit_code: 0 to ship, 1 for FAIL, 3 for INSUFFICIENT_EVIDENCE, 4 for MANUAL_REVIEW, and 5
            for a run that did not finish.
        decisions: One for each rule.

    Example:
        sys.exit(run.gate.exit_code)
    """

    action: Action
    exit_code: int
    decisions: tuple[Decision, ...]

    def __str__(self) -> str:
        lines = [f"gate {self.action} (exit {self.exit_code})"]
        for decision in self.decisions:
            lines.append(str(decision))
            if decision.next_step:
                lines.append(f"  {decision.next_step}")
        return "\n".join(lines)


def decide(
    rule: Rule,
    estimate_at: Callable[[float], Estimate],
    level: float,
    policy: Policy,
    trusted: bool,
    n_rules: int,
) -> tuple[State, tuple[str, ...]]:
    """A rule's state and the reasons for it. Nothing else decides a rule.

    `estimate_at` gives the rule's metric at a confidence level, and `trusted` is false for a judge
    that needs validating and lacks it.
    """
    estimate = estimate_at(level)
    metric = estimate.metric
    for_review = []
    if rule.requires_manual_review:
        for_review.append("policy_requires_review")
    if not metric.exact and not policy.allow_approximate_methods:
        for_review.append("approximate_method_not_permitted")
    if for_review:
        return State.MANUAL_REVIEW, tuple(for_review)

    doubts = (estimate.doubt,) if estimate.doubt else ()
    lacking = []
    if not trusted:
        lacking.append("evaluator_not_validated")
    if metric.estimate is None:
        lacking.append("no_observations")
    elif metric.too_few_groups:
        lacking.append("insufficient_clusters")
    if lacking:
        return State.INSUFFICIENT_EVIDENCE, (*lacking, *doubts)

    kind = "count" if rule.counts else rule.kind
    higher_is_better = rule.accepts[1] is None
    passed, failed = _REASONS[kind, higher_is_better]
    if _all_inside(rule, metric) and not doubts:
        return State.PASS, (passed,)
    if policy.family_wise_fail and all_outside(rule, metric):
        metric = estimate_at(spend(level, 1 / n_rules)).metric
    if all_outside(rule, metric):
        return State.FAIL, (failed,)
    return State.INSUFFICIENT_EVIDENCE, doubts or (_UNDECIDED[kind],)


def _all_inside(rule: Rule, metric: Metric) -> bool:
    """Whether the whole interval meets the rule."""
    floor, ceiling = rule.accepts
    room = math.inf
    if floor is not None:
        room = min(room, metric.lower - floor)
    if ceiling is not None:
        room = min(room, ceiling - metric.upper)
    must_clear_the_bar = rule.kind == "superiority" or (rule.kind and not rule.is_checklist)
    return room > 0 if must_clear_the_bar else room >= 0


def all_outside(rule: Rule, metric: Metric) -> bool:
    floor, ceiling = rule.accepts
    too_low = floor is not None and metric.upper < floor
    too_high = ceiling is not None and metric.lower > ceiling
    return too_low or too_high


def gate_of(decisions: Sequence[Decision], finished: bool) -> Gate:
    codes = [_EXIT_CODES[decision.state] for decision in decisions if decision.blocks]
    if not finished:
        codes.append(UNFINISHED)
    if codes:
        return Gate(Action.BLOCK, min(codes, key=_PRECEDENCE.index), tuple(decisions))
    all_pass = all(decision.state is State.PASS for decision in decisions)
    return Gate(Action.ALLOW if all_pass else Action.WARN, 0, tuple(decisions))
