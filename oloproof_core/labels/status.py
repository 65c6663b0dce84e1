"""Whether a judge is validated now."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from oloproof_core.contracts.records import EvaluatorInfo, Validation
from oloproof_core.labels.agreement import BLANK, Agreement, Bars, Table, agreement
from oloproof_core.labels.answers import failing_classes
from oloproof_core.labels.validation import Output, blank_outputs, labelled_outputs, tabulate
from oloproof_core.store.database import Database
from oloproof_core.store.labels import load_labels, load_validations
from oloproof_core.store.stored_run import stored_runs


def latest_validations(store: Database, from_files: Iterable[Validation]) -> dict[str, Validation]:
    """By evaluator id. The newest counts, whether it is in the store or in a policy's files."""
    known = sorted([*load_validations(store), *from_files], key=lambda each: each.created)
    return {validation.evaluator_id: validation for validation in known}


def recorded_agreement(judge: EvaluatorInfo, validation: Validation, bars: Bars) -> Agreement:
    """As it was when the validation was made."""
    by_case = validation.by_case or validation.table
    repeated = round(_total(validation.table)) - round(_total(by_case))
    groups = validation.by_group or ()
    return agreement(by_case, bars, repeated, groups, failing_classes(judge.scale))


def current_agreement(
    store: Database, judge: EvaluatorInfo, validation: Validation, bars: Bars
) -> Agreement:
    """The recorded agreement, unless labels that were given since then undo it."""
    recorded = recorded_agreement(judge, validation, bars)
    labels = load_labels(store, judge.criterion)
    if not recorded.validated or all(label.created <= validation.created for label in labels):
        return recorded

    outputs = labelled_outputs(stored_runs(store), judge)
    newer = [output for output in outputs if _is_newer(output, validation)]
    if not newer:
        return recorded
    run_ids = validation.run_ids
    older = [output for output in outputs if not _is_newer(output, validation)]
    older = [output for output in older if not run_ids or output.run.id in run_ids]
    # Its blanks still count. Any more belong to a sample that is still being labelled.
    n_blank = sum(validation.table.get(BLANK, {}).values())
    if n_blank:
        older += blank_outputs(older + newer, judge)[:n_blank]
    if len(older) + len(newer) >= _total(validation.table) and (older or run_ids):
        updated = tabulate(older + newer, judge, validation.by)
    else:  # Its own labels are in another store, or their runs have been deleted.
        updated = _pooled(validation, tabulate(newer, judge, validation.by))
    now = recorded_agreement(judge, updated, bars)
    if now.validated:
        return recorded
    again = f"`oloproof evaluators validate {judge.criterion} --by NAME`"
    advice = f"labels that were given after its validation have undone it. Run {again} again."
    return replace(now, advice=advice)


def _is_newer(output: Output, validation: Validation) -> bool:
    return any(label.created > validation.created for label in output.labelled.labels)


def _total(table: Table) -> float:
    return sum(sum(row.values()) for row in table.values())


def _pooled(first: Validation, second: Validation) -> Validation:
    by_group = None
    if first.by_group or second.by_group:
        by_group = (*_groups(first), *_groups(second))
    return first.changed(
        table=_sum(first.table, second.table),
        by_case=_sum(first.by_case or first.table, second.by_case or second.table),
        by_group=by_group,
    )


def _groups(validation: Validation) -> list[Table]:
    """Where no cases share a group, each is one."""
    if validation.by_group:
        return list(validation.by_group)
    groups: list[Table] = []
    table: Table = validation.by_case or validation.table
    for label, row in table.items():
        for verdict, number in row.items():
            groups += [{label: {verdict: 1}}] * round(number)
    return groups


def _sum(*tables: Mapping[str, Mapping[str, float]]) -> Table:
    total: dict[str, dict[str, float]] = {}
    for table in tables:
        for label, row in table.items():
            for verdict, number in row.items():
                cells = total.setdefault(label, {})
                cells[verdict] = cells.get(verdict, 0) + number
    return total
