"""What a reader of a run or of a comparison should know beside its metrics."""

from oloproof_core.analysis.measures import CORRECTED
from oloproof_core.contracts.data import as_text
from oloproof_core.contracts.records import RunRecord
from oloproof_core.contracts.statistics import Metric
from oloproof_core.errors import count, listing
from oloproof_core.gate.assessment import Assessment
from oloproof_core.gate.comparable import how_to_mend
from oloproof_core.gate.metadata import as_where


def run_notes(assessment: Assessment, metrics: dict[str, Metric]) -> list[str]:
    """Those on the run itself, which also hold wherever it is the candidate."""
    record = assessment.run.record
    notes = recorded_notes(record)
    if record.stopped_after:
        total = record.suite.n_cases
        saved = total - record.usage.get("cases_run", total)
        notes.append(
            f"stopped early: the first {record.stopped_after} of {total} shuffled cases "
            f"decided the gate, which saved {saved} cases ({saved / total:.0%})"
        )
    elif record.early_stop_seed is not None:
        level = assessment.metrics.level
        notes.append(f"early stopping was on, so intervals are at {level:.4g} to pay for it")
    if record.n_candidates > 1:
        notes.append(
            f"{record.n_candidates} candidates share the chance of an error, so intervals are at "
            f"{assessment.metrics.level:.4g}"
        )

    for info in record.evaluators:
        judged = metrics.get(info.criterion)
        by_people = metrics.get(f"{info.criterion}.{CORRECTED}")
        if judged and by_people and _apart(judged, by_people):
            notes.append(
                f"this run's labels contradict the judge of {judged.name}, whatever its validation "
                f"says. Put the rule on {by_people.name}"
            )
        if assessment.policy.min_failure_recall and info.uses_model and not info.has_passes:
            notes.append(
                f"min_failure_recall does not apply to {info.criterion}, which has no fails"
            )
        if judged and judged.n_observed:
            for pattern in assessment.metrics.unmatched_patterns(info):
                notes.append(f'{info.criterion}: "{pattern}" matches nothing in the whole run')
    return notes + _unmatched_choices(assessment)


def _unmatched_choices(assessment: Assessment) -> list[str]:
    """A `where` that matches no case is refused. One of its several values may still be a slip."""
    notes = []
    for rule in assessment.rules:
        for key, choices in rule.where.items():
            if not isinstance(choices, list | tuple) or len(choices) < 2:
                continue
            for choice in choices:
                if not any(assessment.evidence.new.selected(as_where({key: choice}))):
                    notes.append(f'rule "{rule.id}": no case has {key} {as_text(choice)}')
    return notes


def recorded_notes(record: RunRecord) -> list[str]:
    notes = [*record.suite.notes, *record.notes]
    rerun = record.usage.get("errors_rerun")
    if rerun:
        notes.append(
            f"resuming gave cases that had ended in an error another try, {rerun} in all. "
            "If the system was at fault, the results flatter it"
        )
    return notes


def comparison_notes(assessment: Assessment, baseline: RunRecord) -> list[str]:
    """Those on how the two runs differ."""
    candidate, pairing = assessment.run.record, assessment.evidence.pairing
    notes = []
    if pairing.added:
        notes.append(f"{_cases(pairing.added, 'added')}. An added case counts in no difference")
    for how, ids in (("removed", pairing.removed), ("edited", pairing.edited)):
        accepted = [case_id for case_id in ids if assessment.policy.allows_removing(case_id)]
        others = [case_id for case_id in ids if not assessment.policy.allows_removing(case_id)]
        if accepted:
            notes.append(f"{_cases(accepted, how)}. The policy accepts that")
        if others:
            notes.append(
                f"{_cases(others, how)}. Such a case is missing in differences and checklists"
            )
    is_guarded = any(rule.compares or rule.is_checklist for rule in assessment.rules)
    if (pairing.removed or pairing.edited) and assessment.rules and not is_guarded:
        notes.append("no rule guards against removing or editing a case. Add `max_regressions`")
    if pairing.retagged:
        notes.append(f"{_cases(pairing.retagged, 'with other metadata')}. `where` matches either")

    compared = {info.criterion for info in assessment.metrics.compared}
    uncompared = [name for name in candidate.criteria if name not in compared]
    if uncompared:
        notes.append(
            f"not compared, as the baseline was not judged alike: {listing(uncompared)}. "
            + how_to_mend(baseline).rstrip(".")
        )
    dropped = [name for name, info in baseline.criteria.items() if not info.pairwise]
    dropped = [name for name in dropped if name not in candidate.criteria]
    if dropped:
        notes.append(f"only the baseline was judged on {listing(dropped)}")
    if candidate.repeats != baseline.repeats:
        notes.append(
            f"the candidate has {count(candidate.repeats, 'repeat')} and the baseline "
            f"{baseline.repeats}. With more, a case has more chances to fail"
        )
    if len({candidate.concurrency, baseline.concurrency} - {None}) == 2:
        notes.append(
            f"the candidate ran at a concurrency of {candidate.concurrency} and the baseline at "
            f"{baseline.concurrency}, which can change latency"
        )
    return notes


def _apart(one: Metric, other: Metric) -> bool:
    return one.upper < other.lower or other.upper < one.lower


def _cases(ids: list[str], how: str) -> str:
    return f"{count(len(ids), 'case')} {how}: {listing(ids, 10)}"
