"""The gate: one small function from intervals and a policy to a decision."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from oloproof_core.analysis.sequential import spend
from oloproof_core.contracts.statistics import Metric
from oloproof_core.errors import UNFINISHED
from oloproof_core.gate.policy import Policy, Rule, State


class Action(StrEnum):
    ALLOW = "ALLOW"
    WARN = "WARN"
    BLOCK = "BLOCK"


_EXIT_CODES = {State.FAIL: 1, State.MANUAL_REVIEW: 4, State.INSUFFICIENT_EVIDENCE: 3}
_PRECEDENCE = (1, UNFINISHED, 4, 3)

# The reasons for PASS and for FAIL, by the rule's kind and whether higher is better.
_REASONS = {
    (None, True): ("lower_bound_meets_minimum", "upper_bound_below_minimum"),
    (None, False): ("upper_bound_meets_maximum", "lower_bound_above_maximum"),
    ("superiority", True): ("difference_above_zero", "difference_below_zero"),
    ("superiority", False): ("difference_below_zero", "difference_above_zero"),
    ("non_inferiority", True): ("lower_bound_above_margin", "upper_bound_below_margin"),
    ("non_inferiority", False): ("upper_bound_below_margin", "lower_bound_above_margin"),
    ("equivalence", False): ("interval_within_margins", "interval_outside_margins"),
}
_OVERLAPS = {None: "interval_overlaps_threshold", "superiority": "interval_overlaps_zero"}


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What one rule found. For a rule that compares runs, `metric` is the difference.

    `requirement` is the rule in words, and `accepts` the range that meets it, open where None.
    `blocks` is whether the policy's `block_on` holds its state.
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

    def __str__(self) -> str:
        return f"{self.rule}: {self.state} ({', '.join(self.reasons)})"


@dataclass(frozen=True)
class Gate:
    action: Action
    exit_code: int
    decisions: tuple[Decision, ...]

    def __str__(self) -> str:
        lines = [f"gate {self.action} (exit {self.exit_code})"]
        for decision in self.decisions:
            lines += [str(decision), *([f"  {decision.next_step}"] if decision.next_step else [])]
        return "\n".join(lines)


def decide(
    rule: Rule,
    metric_at: Callable[[float], Metric],
    level: float,
    policy: Policy,
    trusted: bool,
    n_rules: int,
) -> tuple[State, tuple[str, ...]]:
    """A rule's state and the reasons for it. Nothing else decides a rule.

    `metric_at` gives the rule's metric at a confidence level, and `trusted` is false for a judge
    that needs validating and lacks it.
    """
    metric = metric_at(level)
    for_review = []
    if rule.requires_manual_review:
        for_review.append("policy_requires_review")
    if not metric.exact and not policy.allow_approximate_methods:
        for_review.append("approximate_method_not_permitted")
    if for_review:
        return State.MANUAL_REVIEW, tuple(for_review)

    lacking = []
    if not trusted:
        lacking.append("evaluator_not_validated")
    if metric.estimate is None:
        lacking.append("no_observations")
    elif metric.too_few_groups:
        lacking.append("insufficient_clusters")
    if lacking:
        return State.INSUFFICIENT_EVIDENCE, tuple(lacking)

    higher_is_better = rule.accepts[1] is None
    passed, failed = _REASONS[rule.kind, higher_is_better]
    if _all_inside(rule, metric):
        return State.PASS, (passed,)
    if policy.family_wise_fail and all_outside(rule, metric):
        metric = metric_at(spend(level, 1 / n_rules))
    if all_outside(rule, metric):
        return State.FAIL, (failed,)
    return State.INSUFFICIENT_EVIDENCE, (_OVERLAPS.get(rule.kind, "interval_overlaps_margin"),)


def _all_inside(rule: Rule, metric: Metric) -> bool:
    """Whether the whole interval meets the rule. In a comparison, touching the bar does not."""
    floor, ceiling = rule.accepts
    room = math.inf
    if floor is not None:
        room = min(room, metric.lower - floor)
    if ceiling is not None:
        room = min(room, ceiling - metric.upper)
    return room > 0 if rule.kind else room >= 0


def all_outside(rule: Rule, metric: Metric) -> bool:
    floor, ceiling = rule.accepts
    too_low = floor is not None and metric.upper < floor
    too_high = ceiling is not None and metric.lower > ceiling
    return too_low or too_high


def gate_of(decisions: Sequence[Decision], finished: bool) -> Gate:
    codes = [_EXIT_CODES[d.state] for d in decisions if d.blocks]
    codes += [] if finished else [UNFINISHED]
    if codes:
        return Gate(Action.BLOCK, min(codes, key=_PRECEDENCE.index), tuple(decisions))
    clean = all(decision.state is State.PASS for decision in decisions)
    return Gate(Action.ALLOW if clean else Action.WARN, 0, tuple(decisions))
