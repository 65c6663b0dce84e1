"""Which paired cases got better or worse."""

from functools import cache
from statistics import fmean

from oloproof_core.analysis.bad_side import BadSide
from oloproof_core.analysis.counts import regression
from oloproof_core.analysis.tally import Judged
from oloproof_core.contracts.scale import PREFERENCE
from oloproof_core.contracts.verdict import Verdict
from oloproof_core.gate.evidence import Evidence
from oloproof_core.gate.lineup import Fate
from oloproof_core.gate.max_broken import MaxBroken
from oloproof_core.store.rows import read_verdicts

_PREFERRED = {"candidate": 1.0, "baseline": -1.0}


def changes_by_position(evidence: Evidence, criterion: str) -> list[str | None]:
    """For each of the candidate's cases: "regressed", "improved", "missing" or None."""
    cases, baseline, side = evidence.cases, evidence.baseline, evidence.sides[criterion]
    assert baseline is not None

    @cache
    def change_of(new: str | None, old: str | None) -> str | None:
        now = read_verdicts(new, evidence.run.record.repeats)
        return _change(side, now, read_verdicts(old, baseline.record.repeats))

    own = cases.lineup.only(~cases.lineup.has(Fate.REMOVED))
    texts = cases.both_sides(own, lambda columns: columns.verdicts(criterion))
    rows = zip(own.has(Fate.PAIRED).tolist(), *texts, strict=True)
    changes = [change_of(new, old) if is_paired else None for is_paired, new, old in rows]
    for position in _failed_by_chance(evidence, criterion):
        changes[position] = None
    return changes


def _failed_by_chance(evidence: Evidence, criterion: str) -> set[int]:
    """The cases that `max_broken` has cleared, unless another rule holds them against the run."""
    rules = [rule for rule in evidence.rules if rule.compares and rule.spec.criterion == criterion]
    lenient = [rule for rule in rules if isinstance(rule, MaxBroken)]
    if len(lenient) < len(rules):
        return set()
    suspects = [each for rule in lenient for each in rule.suspects(evidence.cases).items()]
    return {at for at, _ in suspects} - {at for at, is_cleared in suspects if not is_cleared}


def _change(side: BadSide, now: tuple[Verdict, ...], before: tuple[Verdict, ...]) -> str | None:
    is_pairwise = side.scale == PREFERENCE
    if not any(verdict.applicable for verdict in (now if is_pairwise else now + before)):
        return None
    after = _merit(side, now)
    earlier = 0.0 if is_pairwise else _merit(side, before)
    if after is None or earlier is None:
        return "missing"
    if after == earlier:
        is_worse = not is_pairwise and regression(side, Judged(None, now, before)) == "fail"
        return "regressed" if is_worse else None
    was_flaky = {"pass", "fail"} <= {side.standing(verdict) for verdict in before}
    if after > earlier and was_flaky and len(now) < len(before):
        return None  # It has had fewer chances to fail.
    return "improved" if after > earlier else "regressed"


def _merit(side: BadSide, verdicts: tuple[Verdict, ...]) -> float | None:
    """A number that is higher for a better case, or None if that cannot be told."""
    values = [each.value for each in map(side.read, verdicts) if each.value is not None]
    standing = side.overall(verdicts)
    if standing == "fail":
        return -1.0
    if not values or standing == "missing":
        return None
    if side.scale == PREFERENCE:
        return fmean(_PREFERRED.get(str(value), 0.0) for value in values)
    if side.scale.score_range:
        return (-1 if side.high_is_bad else 1) * fmean(map(float, values))
    return 0.0
