"""Which paired cases got better or worse."""

from statistics import fmean

from oloproof_core.contracts.records import EvaluatorInfo
from oloproof_core.contracts.verdict import Verdict
from oloproof_core.gate.assessment import Assessment
from oloproof_core.store.rows import read_verdicts

_PREFERRED = {"candidate": 1.0, "baseline": -1.0}


def changed_cases(assessment: Assessment, criterion: str) -> dict[str, list[str]]:
    """By "regressed", "improved" and "missing". With repeats, a case fails if any repeat does."""
    baseline = assessment.baseline
    assert baseline is not None
    info = assessment.run.evaluator(criterion)
    found: dict[str, list[str]] = {"regressed": [], "improved": [], "missing": []}
    known: dict[tuple[str | None, str | None], str | None] = {}
    for fate, new, old in assessment.evidence.join(lambda run: run.verdicts(criterion)):
        if fate != "paired" or new is None or old is None:
            continue
        key = new.values, old.values
        if key not in known:
            now = read_verdicts(new.values, assessment.run.record.repeats)
            before = read_verdicts(old.values, baseline.record.repeats)
            known[key] = _change(assessment, info, now, before)
        change = known[key]
        if change:
            found[change].append(new.id)
    return found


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
