"""Labels go on measuring a judge after their run, and its text, have been deleted."""

from collections import defaultdict

from oloproof_core.contracts.records import (
    EvaluatorInfo,
    KeptVerdict,
    Label,
    RunRecord,
    SuiteInfo,
)
from oloproof_core.labels.labelled import Labelled
from oloproof_core.labels.validation import Output, labelled_outputs
from oloproof_core.store.database import Database
from oloproof_core.store.labels import load_labels, save_labels
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.stored_run import StoredRun


def keep_verdicts(run: StoredRun) -> None:
    """Put its judges' verdicts on its labels, before it is deleted."""
    record = run.record
    for judge in (info for info in record.evaluators if info.uses_model):
        labels = []
        for output in labelled_outputs([run], judge, any_rubric=True):
            kept = KeptVerdict(
                value=output.verdict,
                case_digest=output.case.digest,
                group_id=output.case.group_id,
                system=record.system,
                suite_digest=record.suite.digest,
            )
            for label in output.labelled.labels:
                labels.append(label.changed(verdicts=label.verdicts | {judge.id: kept}))
        save_labels(run.store, labels)


def with_deleted(
    outputs: list[Output], store: Database, judge: EvaluatorInfo, any_rubric: bool
) -> list[Output]:
    """These labelled outputs, and those that no run holds any more. The latter have no text."""
    known = {label.output_digest for output in outputs for label in output.labelled.labels}
    by_output: dict[str, list[Label]] = defaultdict(list)
    for label in load_labels(store, judge.criterion):
        counts = judge.id in label.verdicts and (any_rubric or label.question == judge.question)
        if counts and label.output_digest not in known:
            by_output[label.output_digest].append(label)
    return outputs + [_output(store, judge, labels) for labels in by_output.values()]


def _output(store: Database, judge: EvaluatorInfo, labels: list[Label]) -> Output:
    label = labels[-1]
    kept = label.verdicts[judge.id]
    suite = SuiteInfo(source="dataset", digest=kept.suite_digest, n_cases=0, n_groups=0)
    record = RunRecord(id=label.run_id, system=kept.system, suite=suite, evaluators=(judge,))
    names = label.case_id, kept.group_id, kept.case_digest
    case = StoredCase(0, 1, *names, "", output=None, error=None, measurements=None, judgments={})
    return Output(StoredRun(store, record), Labelled(case, labels), kept.value)
