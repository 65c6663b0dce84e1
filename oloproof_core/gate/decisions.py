"""The gate: one small function from intervals and a policy to a decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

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
    rule: Rule, metric: Metric, policy: Policy, trusted: bool, for_fail: Metric
) -> tuple[State, tuple[str, ...]]:
    """`trusted` is false for a judge that is not validated. FAIL is read from `for_fail`."""
    review = {
        "policy_requires_review": rule.requires_manual_review,
        "approximate_method_not_permitted": not (metric.exact or policy.allow_approximate_methods),
    }
    lacking = {
        "evaluator_not_validated": not trusted and policy.require_validated_evaluators,
        "no_observations": metric.estimate is None,
        "insufficient_clusters": metric.too_few_groups and metric.estimate is not None,
    }
    for state, checks in ((State.MANUAL_REVIEW, review), (State.INSUFFICIENT_EVIDENCE, lacking)):
        if reasons := tuple(reason for reason, applies in checks.items() if applies):
            return state, reasons

    floor, ceiling = rule.accepts
    passed, failed = _REASONS[rule.kind, ceiling is None]
    gaps = [] if floor is None else [metric.lower - floor]
    gaps += [] if ceiling is None else [ceiling - metric.upper]
    if min(gaps) > 0 or (min(gaps) == 0 and rule.kind is None):
        return State.PASS, (passed,)
    if (floor is not None and for_fail.upper < floor) or (
        ceiling is not None and for_fail.lower > ceiling
    ):
        return State.FAIL, (failed,)
    return State.INSUFFICIENT_EVIDENCE, (_OVERLAPS.get(rule.kind, "interval_overlaps_margin"),)


def gate_of(decisions: Sequence[Decision], finished: bool) -> Gate:
    codes = [_EXIT_CODES[d.state] for d in decisions if d.blocks]
    codes += [] if finished else [UNFINISHED]
    if codes:
        return Gate(Action.BLOCK, min(codes, key=_PRECEDENCE.index), tuple(decisions))
    clean = all(decision.state is State.PASS for decision in decisions)
    return Gate(Action.ALLOW if clean else Action.WARN, 0, tuple(decisions))
