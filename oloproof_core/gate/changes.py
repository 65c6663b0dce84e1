"""Which paired cases got better or worse."""

from functools import cache
from statistics import fmean

from oloproof_core.contracts.records import EvaluatorInfo
from oloproof_core.contracts.verdict import Verdict
from oloproof_core.gate.assessment import Assessment
from oloproof_core.gate.lineup import Fate
from oloproof_core.store import columns
from oloproof_core.store.rows import read_verdicts

_PREFERRED = {"candidate": 1.0, "baseline": -1.0}


def changed_cases(assessment: Assessment, criterion: str) -> dict[str, list[str]]:
    """By "regressed", "improved" and "missing". With repeats, a case fails if any repeat does."""
    baseline = assessment.baseline
    assert baseline is not None
    info = assessment.run.evaluator(criterion)
    evidence = assessment.evidence

    @cache
    def change_of(new: str | None, old: str | None) -> str | None:
        now = read_verdicts(new, assessment.run.record.repeats)
        return _change(assessment, info, now, read_verdicts(old, baseline.record.repeats))

    own = evidence.lineup.only(~evidence.lineup.has(Fate.REMOVED))
    new, old = evidence.both_sides(own, lambda side: side.verdicts(criterion))
    cases = zip(columns.ids(assessment.run), own.has(Fate.PAIRED), new, old, strict=True)
    found: dict[str, list[str]] = {"regressed": [], "improved": [], "missing": []}
    for case_id, is_paired, new_text, old_text in cases:
        change = change_of(new_text, old_text) if is_paired else None
        if change:
            found[change].append(case_id)
    return {change: sorted(ids) for change, ids in found.items()}


def _change(
    assessment: Assessment,
    info: EvaluatorInfo,
    now: tuple[Verdict, ...],
    before: tuple[Verdict, ...],
) -> str | None:
    if not any(verdict.applicable for verdict in (now if info.pairwise else now + before)):
        return None
    after = _merit(assessment, info, now)
    earlier = 0.0 if info.pairwise else _merit(assessment, info, before)
    if after is None or earlier is None:
        return "missing"
    if after == earlier:
        return None
    return "improved" if after > earlier else "regressed"


def _merit(
    assessment: Assessment, info: EvaluatorInfo, verdicts: tuple[Verdict, ...]
) -> float | None:
    """A number that is higher for a better case, or None if that cannot be told."""
    values = [verdict.value for verdict in verdicts if verdict.value is not None]
    standings = {assessment.standing(info.criterion, verdict) for verdict in verdicts}
    if "fail" in standings:
        return -1.0
    if not values or "missing" in standings:
        return None
    if info.pairwise:
        return fmean(_PREFERRED.get(str(value), 0.0) for value in values)
    if info.scale.score_range:
        sign = -1 if info.criterion in assessment.only_capped else 1
        return sign * fmean(map(float, values))
    return 0.0
