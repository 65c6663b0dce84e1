"""The metrics that a criterion gives, and what one case contributes to each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import comb, fsum
from typing import NamedTuple

from oloproof_core.contracts.records import EvaluatorInfo
from oloproof_core.contracts.verdict import Verdict

CORRECTED = "corrected"


class Reading(NamedTuple):
    """A case's mean if all that is missing went worst, and best; and of what was seen.

    `observed` and `missing` count the case or, for a metric of parts, these. `size` is its weight,
    and `seen_size` that of `value`.
    """

    worst: float
    best: float
    value: float | None
    observed: int
    missing: int
    size: float = 1
    seen_size: float = 1

    def minus(self, other: "Reading") -> "Reading":
        return Reading(
            worst=self.worst - other.best,
            best=self.best - other.worst,
            value=None if self.value is None or other.value is None else self.value - other.value,
            observed=min(self.observed, other.observed),
            missing=max(self.missing, other.missing),
            size=(self.size + other.size) / 2,
            seen_size=(self.seen_size + other.seen_size) / 2,
        )


@dataclass(frozen=True)
class Measure:
    """`read` takes the verdicts that apply, one for each repeat, and a size for unseen parts."""

    name: str
    criterion: str
    read: Callable[[Sequence[Verdict], int], Reading | None]
    low: float = 0.0
    high: float = 1.0
    binary: bool = False
    of_parts: bool = False
    of_passes: bool = True


def measures(info: EvaluatorInfo, repeats: int) -> list[Measure]:
    """Every metric of a criterion, but for the corrected one, which needs labels."""
    name, scale, once = info.criterion, info.scale, repeats == 1
    if scale.score_range:
        low, high = scale.score_range
        score = partial(_mean, lambda v: v.value, low, high)
        return [Measure(name, name, score, low, high, of_passes=False)]
    found = []
    if scale.pass_fail or scale.passing:
        found.append(Measure(name, name, partial(_mean, lambda v: v.passed, 0, 1), binary=once))
        for k in range(2, repeats + 1):
            found.append(Measure(f"{name}^{k}", name, partial(_power, k), binary=k == repeats))
    for category in scale.categories:
        share = partial(_mean, partial(_is, category), 0, 1)
        found.append(Measure(f"{name}.{category}", name, share, binary=once, of_passes=False))
    if info.parts:
        found.append(Measure(f"{name}.{info.parts}", name, _parts, of_parts=True))
    return found


def can_correct(info: EvaluatorInfo) -> bool:
    return info.uses_model and (info.scale.pass_fail or bool(info.scale.passing))


def _is(category: str, verdict: Verdict) -> bool:
    return verdict.value == category


def _mean(
    score: Callable[[Verdict], object], low: float, high: float, verdicts: Sequence[Verdict], _: int
) -> Reading:
    seen = [float(score(v)) for v in verdicts if v.value is not None]  # type: ignore[arg-type]
    total, n, gaps = fsum(seen), len(verdicts), len(verdicts) - len(seen)
    value = total / len(seen) if seen else None
    return Reading((total + gaps * low) / n, (total + gaps * high) / n, value, not gaps, gaps > 0)


def _power(k: int, verdicts: Sequence[Verdict], _: int) -> Reading | None:
    """The chance that k of the repeats, drawn at random, all pass."""
    if len(verdicts) < k:
        return None
    passes, gaps = sum(v.passed is True for v in verdicts), sum(v.value is None for v in verdicts)
    worst, best = (comb(count, k) / comb(len(verdicts), k) for count in (passes, passes + gaps))
    return Reading(worst, best, None if gaps else worst, not gaps, gaps > 0)


def counted_parts(verdict: Verdict) -> list[object]:
    """Those that had something to judge."""
    return [part for part in verdict.parts if part != "n/a"]


def _parts(verdicts: Sequence[Verdict], longest: int) -> Reading | None:
    """A case that never ran has an unknown number of parts: allow for the most there can be."""
    parts = [part for v in verdicts for part in (counted_parts(v) if v.parts else [None] * longest)]
    if not parts:
        return None
    passes, gaps, n = parts.count(True), parts.count(None), len(parts)
    value = passes / (n - gaps) if gaps < n else None
    size, seen_size = n / len(verdicts), (n - gaps) / len(verdicts)  # Repeats add no weight.
    return Reading(passes / n, (passes + gaps) / n, value, n - gaps, gaps, size, seen_size)
