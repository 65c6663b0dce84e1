"""The tables by which the terminal, reports and the viewer show causes."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from oloproof import Comparison, Metric, Run
from oloproof.plugin import Table, TableSource, format_interval, share_of_cases
from oloproof_triage.causes.assignments import Assignments, load_assignments
from oloproof_triage.causes.causes_file import MOST_CAUSES, OTHER
from oloproof_triage.causes.code_causes import gist
from oloproof_triage.causes.outcomes import Failure, Outcomes, clipped, outcomes_of

_MOST_ROWS = MOST_CAUSES + 1
_EXAMPLES = 2
_BY_CODE = "Grouped by what the checks say, without a model."
CauseByCase = Mapping[str, str | None]


class CauseTables(TableSource):
    """Shows a run's causes, or how they changed between two runs."""

    def tables(self, result: Run | Comparison) -> list[Table]:
        """The tables for each criterion whose failures were given causes."""
        if isinstance(result, Comparison):
            return _comparison_tables(result)
        by_criterion = load_assignments(result)
        if not by_criterion:
            return []
        tables = []
        for criterion, outcomes in outcomes_of(result, list(by_criterion)).items():
            tables += run_tables(result, criterion, by_criterion[criterion], outcomes)
        return tables


def run_tables(
    run: Run, criterion: str, assignments: Assignments, outcomes: Outcomes
) -> list[Table]:
    """One criterion's causes, examples of them, and the cases whose cause is not known."""
    causes = assignments.cause_by_case(outcomes)
    groups: defaultdict[str, list[Failure]] = defaultdict(list)
    for case_id, cause in causes.items():
        if cause is not None:
            groups[cause].append(outcomes.failures[case_id])
    names = _ranked(Counter({name: len(group) for name, group in groups.items()}))

    shares = []
    cases = []
    examples = []
    for name in names[:_MOST_ROWS]:
        share = format_interval(share_of_cases(run, _has_cause(causes, name)))
        shares.append([name, str(len(groups[name])), share, _usual_turn(groups[name])])
        cases.append([failure.id for failure in groups[name]])
        for failure in groups[name][:_EXAMPLES]:
            examples.append([name, failure.id, clipped(failure.judgment.rationale or "", 160)])

    tables = []
    if shares:
        note = _account(assignments.model) + _left_out(names)
        if assignments.model is None and run.evaluators[criterion].uses_model:
            note += " To group a judge's rationales, name a model with --provider and --model."
        headers = ["cause", "cases", "share of failures [interval]", "usual turn"]
        title = f"Causes of {criterion} failures"
        tables.append(Table(title=title, headers=headers, rows=shares, note=note, case_ids=cases))
        title = f"Examples of {criterion} failures"
        tables.append(
            Table(
                title=title,
                headers=["cause", "case", "rationale"],
                rows=examples,
                case_ids=[[row[1]] for row in examples],
            )
        )
    reasons = assignments.reason_by_case(outcomes)
    if reasons:
        tables.append(_unknown_table(criterion, reasons))
    return tables


def _unknown_table(criterion: str, reasons: Mapping[str, str]) -> Table:
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for case_id, reason in reasons.items():
        alike[gist(reason)].append(case_id)
    kinds = _ranked(Counter({kind: len(ids) for kind, ids in alike.items()}))
    rows = []
    for kind in kinds[:_MOST_ROWS]:
        ids = alike[kind]
        rows.append([str(len(ids)), ids[0], clipped(reasons[ids[0]], 240)])
    return Table(
        title=f"Cases without a cause for {criterion}",
        headers=["cases", "such as", "why"],
        rows=rows,
        note="Any of these could have any cause, so they widen every interval." + _left_out(kinds),
        case_ids=[alike[kind] for kind in kinds[:_MOST_ROWS]],
    )


def _comparison_tables(comparison: Comparison) -> list[Table]:
    new_assignments = load_assignments(comparison.candidate)
    old_assignments = load_assignments(comparison.baseline)
    criteria = [name for name in comparison.criteria if name in new_assignments]
    if not criteria:
        return []
    new_outcomes = outcomes_of(comparison.candidate, criteria)
    old_outcomes = outcomes_of(comparison.baseline, criteria)
    tables = []
    for criterion in criteria:
        new, old = new_assignments[criterion], old_assignments.get(criterion)
        now, before = new_outcomes[criterion], old_outcomes[criterion]
        title = f"Changes in the causes of {criterion} failures"
        if not before.failures:  # With nothing to assign, any causes suit it.
            old = new
        if old is None or (now.failures and old.descriptions != new.descriptions):
            advice = "Run `oloproof causes` on both runs, with the same file of causes."
            tables.append(Table(title=title, headers=["not compared"], rows=[[advice]]))
            continue
        now_causes, before_causes = _of_all_cases(new, now), _of_all_cases(old, before)
        if any(now_causes.values()) or any(before_causes.values()):
            models = dict.fromkeys(filter(None, (new.model, old.model)))
            account = _account(" and ".join(models) or None)
            tables.append(_changes(comparison, title, account, now_causes, before_causes))
    return tables


def _changes(
    comparison: Comparison, title: str, account: str, now: CauseByCase, before: CauseByCase
) -> Table:
    unpaired = {*comparison.added, *comparison.edited}
    now_counts = _counts(now, leaving_out=unpaired)
    before_counts = _counts(before, leaving_out={*comparison.removed, *comparison.edited})
    names = _ranked(now_counts + before_counts)
    rows = []
    n_missing = 0
    for name in names[:_MOST_ROWS]:
        change = share_of_cases(comparison, _has_cause(now, name), _has_cause(before, name))
        n_missing = change.n_missing
        counts = [str(before_counts[name]), str(now_counts[name])]
        rows.append([name, *counts, format_interval(change, signed=True), _direction(change)])
    note = account + _left_out(names)
    if n_missing:
        note += f" Pairs that are missing or lack a cause, and widen the intervals: {n_missing}."
    headers = ["cause", "baseline", "candidate", "change in share of all cases [interval]", "trend"]
    cases = [
        [id for id in now if now[id] == name and id not in unpaired] for name in names[:_MOST_ROWS]
    ]
    return Table(title=title, headers=headers, rows=rows, note=note, case_ids=cases)


def _of_all_cases(assignments: Assignments, outcomes: Outcomes) -> CauseByCase:
    """With "" for a case that did not fail. Shares of failures would rise as others were fixed."""
    return dict.fromkeys(outcomes.cleared, "") | assignments.cause_by_case(outcomes)


def _counts(causes: CauseByCase, leaving_out: set[str]) -> Counter[str]:
    return Counter(cause for id, cause in causes.items() if cause and id not in leaving_out)


def _has_cause(causes: CauseByCase, name: str) -> dict[str, bool | None]:
    return {id: None if cause is None else cause == name for id, cause in causes.items()}


def _ranked(counts: Counter[str]) -> list[str]:
    """The commonest first, and "other" last."""
    return sorted(counts, key=lambda name: (name == OTHER, -counts[name], name))


def _usual_turn(failures: list[Failure]) -> str:
    """The commonest turn at fault, and of several the earliest, if half the cases name it."""
    turns = Counter(failure.turn for failure in failures if failure.turn is not None)
    if not turns:
        return "-"
    usual = min(turns, key=lambda turn: (-turns[turn], turn))
    if turns[usual] < len(failures) / 2:
        return "-"
    return f"{usual} ({turns[usual]} of {len(failures)})"


def _direction(change: Metric) -> str:
    if change.lower > 0:
        return "grew"
    return "shrank" if change.upper < 0 else "unclear"


def _account(model: str | None) -> str:
    if model is None:
        return _BY_CODE
    return f"This is a model's account ({model}). The intervals do not cover its own mistakes."


def _left_out(names: list[str]) -> str:
    extra = len(names) - _MOST_ROWS
    return f" Rarer ones that are not shown: {extra}." if extra > 0 else ""
