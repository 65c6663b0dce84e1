"""The metrics that a criterion gives, and what one case contributes to each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import comb, fsum
from typing import Any, NamedTuple

from oloproof_core.contracts.case import Part
from oloproof_core.contracts.records import EvaluatorInfo
from oloproof_core.contracts.statistics import MetricKind
from oloproof_core.contracts.verdict import Verdict

CORRECTED = "corrected"


class Reading(NamedTuple):
    """Three means for one case: with missing values at their worst, at their best, and left out."""

    worst: float
    best: float
    value: float | None
    observed: int
    """1 if the case was seen whole. For a metric of parts, the number of those that were seen."""
    missing: int
    size: float = 1
    """Its weight: 1, or its number of parts."""
    seen_size: float = 1
    """The weight of `value`."""

    def minus(self, other: "Reading") -> "Reading":
        difference = None
        if self.value is not None and other.value is not None:
            difference = self.value - other.value
        return Reading(
            worst=self.worst - other.best,
            best=self.best - other.worst,
            value=difference,
            observed=min(self.observed, other.observed),
            missing=max(self.missing, other.missing),
            size=(self.size + other.size) / 2,
            seen_size=(self.seen_size + other.seen_size) / 2,
        )


@dataclass(frozen=True)
class Measure:
    """How to get one metric out of a criterion's verdicts."""

    name: str
    criterion: str
    read: Callable[[Sequence[Verdict], int], Reading | None]
    """Takes a case's verdicts that apply, one for each repeat, and a size for unseen parts."""
    low: float = 0.0
    high: float = 1.0
    binary: bool = False
    of_parts: bool = False
    of_passes: bool = True
    kind: MetricKind = "rate"


def measures(info: EvaluatorInfo, repeats: int) -> list[Measure]:
    """Every metric of a criterion, but for the corrected one, which needs labels."""
    name, scale, once = info.criterion, info.scale, repeats == 1
    if info.pairwise:
        return [Measure(name, name, _preference, -1, 1, once, of_passes=False, kind="preference")]

    found = []
    if scale.score_range:
        found.append(score_measure(name, *scale.score_range))
    if info.has_passes:
        found.append(pass_rate(name, repeats))
        for k in range(2, repeats + 1):
            found.append(Measure(f"{name}^{k}", name, partial(_all_pass, k), binary=k == repeats))
    for category in scale.categories:
        share = partial(_mean, partial(_is, category), 0, 1)
        found.append(Measure(f"{name}.{category}", name, share, binary=once, of_passes=False))
    if info.parts:
        kind: MetricKind = "score" if scale.score_range else "rate"
        name_of_parts = f"{name}.{info.parts}"
        found.append(
            Measure(
                name_of_parts, name, _parts, of_parts=True, of_passes=info.has_passes, kind=kind
            )
        )
    return found


def pass_rate(criterion: str, repeats: int) -> Measure:
    read = partial(_mean, lambda verdict: verdict.passed, 0, 1)
    return Measure(criterion, criterion, read, binary=repeats == 1)


def score_measure(name: str, low: float, high: float) -> Measure:
    read = partial(_mean, lambda verdict: verdict.value, low, high)
    return Measure(name, name, read, low, high, of_passes=False, kind="score")


def can_correct(info: EvaluatorInfo) -> bool:
    return info.uses_model and info.has_passes


def counted_parts(verdict: Verdict) -> list[Part]:
    """Those that had something to judge."""
    return [part for part in verdict.parts if part != "n/a"]


def _is(category: str, verdict: Verdict) -> bool:
    return verdict.value == category


def _mean(
    score: Callable[[Verdict], Any], low: float, high: float, verdicts: Sequence[Verdict], _: int
) -> Reading:
    seen = [float(score(verdict)) for verdict in verdicts if not verdict.missing]
    total = fsum(seen)
    gaps = len(verdicts) - len(seen)
    return Reading(
        worst=(total + gaps * low) / len(verdicts),
        best=(total + gaps * high) / len(verdicts),
        value=total / len(seen) if seen else None,
        observed=0 if gaps else 1,
        missing=1 if gaps else 0,
    )


def _all_pass(k: int, verdicts: Sequence[Verdict], _: int) -> Reading | None:
    """The chance that k of the repeats, drawn at random, all pass."""
    passes = sum(verdict.passed is True for verdict in verdicts)
    gaps = sum(verdict.missing for verdict in verdicts)
    if len(verdicts) < k:
        # Too few repeats apply to show k passes, but a failure shows that they would not all pass.
        if passes == len(verdicts):
            return None
        k = len(verdicts)
    ways = comb(len(verdicts), k)
    worst, best = comb(passes, k) / ways, comb(passes + gaps, k) / ways
    if gaps:
        return Reading(worst, best, None, observed=0, missing=1)
    return Reading(worst, best, worst, observed=1, missing=0)


def _parts(verdicts: Sequence[Verdict], longest: int) -> Reading | None:
    """A case that never ran has an unknown number of parts: allow for the most there can be."""
    parts: list[Any] = []
    for verdict in verdicts:
        parts += counted_parts(verdict) if verdict.parts else [None] * longest
    if not parts:
        return None
    seen = [float(part) for part in parts if part is not None]
    total = fsum(seen)
    gaps = len(parts) - len(seen)
    return Reading(
        worst=total / len(parts),
        best=(total + gaps) / len(parts),
        value=total / len(seen) if seen else None,
        observed=len(seen),
        missing=gaps,
        size=len(parts) / len(verdicts),  # Repeats add no weight.
        seen_size=len(seen) / len(verdicts),
    )


def _preference(verdicts: Sequence[Verdict], _: int) -> Reading:
    """+1 where the candidate won in both orders, -1 where it lost in both, and otherwise 0."""
    worst = fsum(_outcome(verdict, if_unreadable=False) for verdict in verdicts) / len(verdicts)
    best = fsum(_outcome(verdict, if_unreadable=True) for verdict in verdicts) / len(verdicts)
    if any(verdict.missing for verdict in verdicts):
        return Reading(worst, best, None, observed=0, missing=1)
    return Reading(worst, best, worst, observed=1, missing=0)


def _outcome(verdict: Verdict, if_unreadable: bool) -> int:
    """Its parts say whether the candidate won in each order, with 0.5 for a tie."""
    orders = {if_unreadable if won is None else won for won in verdict.parts or [None]}
    if orders == {True}:
        return 1
    return -1 if orders == {False} else 0
