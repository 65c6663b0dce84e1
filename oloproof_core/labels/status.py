"""Whether a judge is validated for a run now, and how it is known to err."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from oloproof_core.analysis.judge_errors import Noticed, ScoreErrors, ShareErrors
from oloproof_core.analysis.measures import Measure
from oloproof_core.contracts.records import EvaluatorInfo, Validation, now
from oloproof_core.contracts.scale import INCONSISTENT
from oloproof_core.errors import ConfigError
from oloproof_core.labels.agreement import BLANK, Agreement, Bars, Table, agreement, caught
from oloproof_core.labels.answers import failing_classes
from oloproof_core.labels.validation import (
    Output,
    blank_outputs,
    dataset_names,
    labelled_outputs,
    tabulate,
)
from oloproof_core.store.database import Database
from oloproof_core.store.labels import load_labels, load_validations, save_validation
from oloproof_core.store.stored_run import StoredRun, find_stored_run, stored_runs

_PREFERENCE_AS_SCORE = {"candidate": 1.0, "tie": 0.5, INCONSISTENT: 0.5, "baseline": 0.0}


@dataclass(frozen=True)
class JudgeStatus:
    """A judge with the validation that counts, including the labels that were given since."""

    info: EvaluatorInfo
    validation: Validation
    agreement: Agreement

    def __str__(self) -> str:
        failing = failing_classes(self.info.scale)
        if not failing:
            return f"it agreed with {self.agreement.estimate:.0%} of {self.agreement.n} labels"
        noticed, total, _ = self._noticed(failing)
        return f"it caught {noticed:.4g} of the {total:.4g} outputs that people failed"

    def errors_about(self, measure: Measure) -> ShareErrors | ScoreErrors:
        scale = self.info.scale
        if self.info.pairwise:
            return ScoreErrors(self._preferences())
        if scale.score_range:
            return ScoreErrors(self.validation.scores)
        classes = {"pass", "fail"} if scale.pass_fail else set(scale.categories)
        inside = {measure.name.partition(".")[2]} & classes
        if measure.of_passes or not inside:
            inside = classes - set(failing_classes(scale))
        return ShareErrors(self._noticed(inside), self._noticed(classes - inside))

    def _noticed(self, classes: Iterable[str]) -> Noticed:
        validation, wanted = self.validation, tuple(classes)
        counts = [caught(wanted, group) for group in validation.by_group or ()]
        shares = tuple(min(1.0, noticed / total) for noticed, total in counts if total > 0)
        whole = caught(wanted, validation.by_case or validation.table)
        return Noticed(*whole, shares if validation.by_group else None)

    def _preferences(self) -> list[tuple[float | None, float | None]]:
        """Each group's mean label and verdict, as scores."""
        pairs: list[tuple[float | None, float | None]] = []
        for group in _groups(self.validation):
            cells = [(label, said, n) for label, row in group.items() for said, n in row.items()]
            total = sum(n for _, _, n in cells)
            means: list[float | None] = [None, None]
            for side in (0, 1):
                if total and all(cell[side] in _PREFERENCE_AS_SCORE for cell in cells):
                    scores = (_PREFERENCE_AS_SCORE[str(cell[side])] * cell[2] for cell in cells)
                    means[side] = sum(scores) / total
            pairs.append((means[0], means[1]))
        return pairs


def known_validations(store: Database, from_files: Iterable[Validation]) -> list[Validation]:
    """Oldest first."""
    return sorted([*load_validations(store), *from_files], key=lambda each: each.created)


def judge_status(
    run: StoredRun, judge: EvaluatorInfo, from_files: Sequence[Validation], bars: Bars
) -> JudgeStatus | None:
    """By the validation that counts for this run, and the labels that were given since."""
    validation = _that_counts(run, judge, from_files)
    if validation is None:
        return None
    recorded = recorded_agreement(judge, validation, bars)
    updated = _with_later_labels(run.store, judge, validation) if recorded.validated else None
    if updated is None:
        return JudgeStatus(judge, validation, recorded)
    today = recorded_agreement(judge, updated, bars)
    if not today.validated:
        again = f"`oloproof evaluators validate {judge.criterion} --by NAME`"
        advice = f"labels that were given after its validation have undone it. Run {again} again."
        today = replace(today, advice=advice)
    return JudgeStatus(judge, updated, today)


def _that_counts(
    run: StoredRun, judge: EvaluatorInfo, from_files: Sequence[Validation]
) -> Validation | None:
    """The newest that a policy names, or that is of this system or this dataset."""
    record = run.record

    def counts(validation: Validation) -> bool:
        is_of_system = any(s.startswith(f"{record.system.name} (") for s in validation.systems)
        is_of_dataset = not dataset_names(record).isdisjoint(validation.datasets)
        is_relevant = is_of_system or is_of_dataset or validation in from_files
        return validation.evaluator_id == judge.id and is_relevant

    return next(filter(counts, reversed(known_validations(run.store, from_files))), None)


def record_later_labels(run: StoredRun, from_files: Sequence[Validation], bars: Bars) -> None:
    """Before a run is deleted, since its labels then have no verdicts to be held against."""
    for judge in (info for info in run.record.evaluators if info.uses_model):
        status = judge_status(run, judge, from_files, bars)
        if status and status.validation != _that_counts(run, judge, from_files):
            datasets = tuple(sorted({*status.validation.datasets, *dataset_names(run.record)}))
            systems = tuple(sorted({*status.validation.systems, str(run.record.system)}))
            kept = status.validation.changed(created=now(), datasets=datasets, systems=systems)
            save_validation(run.store, kept)


def check_nothing_is_forgotten(run: StoredRun, judge: EvaluatorInfo, bars: Bars) -> None:
    """A judge that fell short is not cleared by deleting the runs that showed it."""
    last = _that_counts(run, judge, ())
    fell_short = last and not recorded_agreement(judge, last, bars).validated
    if last and fell_short and _has_lost_runs(run.store, last):
        raise ConfigError(
            "this judge fell short on runs that are not in this store. To measure it without "
            "them, name the runs to use in a terminal: `oloproof evaluators validate --run RUN`."
        )


def _has_lost_runs(store: Database, validation: Validation) -> bool:
    return not all(find_stored_run(store, run_id) for run_id in validation.run_ids)


def recorded_agreement(judge: EvaluatorInfo, validation: Validation, bars: Bars) -> Agreement:
    """As it was when the validation was made."""
    by_case = validation.by_case or validation.table
    repeated = round(_total(validation.table)) - round(_total(by_case))
    groups = validation.by_group or ()
    return agreement(by_case, bars, repeated, groups, failing_classes(judge.scale))


def _with_later_labels(
    store: Database, judge: EvaluatorInfo, validation: Validation
) -> Validation | None:
    """None if there are none."""
    if all(label.created <= validation.created for label in load_labels(store, judge.criterion)):
        return None
    outputs = labelled_outputs(stored_runs(store), judge, validation.same_question)
    newer = [output for output in outputs if _is_newer(output, validation)]
    if not newer:
        return None

    run_ids = validation.run_ids
    older = [output for output in outputs if not _is_newer(output, validation)]
    older = [output for output in older if not run_ids or output.run.id in run_ids]
    # Its blanks still count. Any more belong to a sample that is still being labelled.
    n_blank = sum(validation.table.get(BLANK, {}).values())
    if n_blank:
        older += blank_outputs(older + newer, judge)[:n_blank]
    is_whole = len(older) + len(newer) >= _total(validation.table) and (older or run_ids)
    if is_whole and not _has_lost_runs(store, validation):
        return tabulate(older + newer, judge, validation.by)
    # Its own labels are in another store, or their runs have been deleted.
    return _pooled(validation, tabulate(newer, judge, validation.by))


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
        scores=first.scores + second.scores,
        run_ids=tuple(sorted({*first.run_ids, *second.run_ids})),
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
