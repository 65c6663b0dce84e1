"""Writing a run as a folder, which serves wherever a run is read.

Timings change with every run, so they have a file of their own. In git, a new baseline then shows
only the cases whose verdicts or outputs changed.
"""

import json
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from oloproof_core.api.run import Run, assessment_of
from oloproof_core.contracts.case import CaseResult, Judgment
from oloproof_core.contracts.data import as_data, lookup, printable
from oloproof_core.contracts.records import RunRecord
from oloproof_core.errors import ConfigError
from oloproof_core.gate.policy import Policy
from oloproof_core.inputs import exported
from oloproof_core.inputs.text import create_text
from oloproof_core.labels.matching import labelled_cases
from oloproof_core.store.rows import StoredCase, read_json
from oloproof_core.store.stored_run import StoredRun

_LEFT_OUT = "(left out of the export)"
_LABEL_FIELDS = {"case_id", "criterion", "by", "value", "comment", "turn", "origin", "created"}


def export_run(run: Run, folder: Path, with_text: bool) -> list[Path]:
    """Give the files that were written. Earlier ones are replaced only once all are complete."""
    assessment = assessment_of(run)
    stored, policy = assessment.run, assessment.policy
    run_file, cases_file = folder / exported.RUN_FILE, folder / exported.CASES_FILE
    if cases_file.exists() and not run_file.exists():
        raise ConfigError(f"{cases_file} exists, and is not from an export. Choose another --out.")

    with_text = with_text and stored.record.has_text
    record = stored.record.changed(policy=policy.as_stored() if policy.rules else None)
    summary = run.to_dict()
    summary["attachments"] = stored.attachments()
    if not with_text:
        record = _without_text(record, policy)
        summary = {"id": run.id, "metrics": summary["metrics"]}
    summary |= {"format": exported.FORMAT, "record": record.model_dump(mode="json")}
    labels = _labels(stored) if with_text else []

    measurements_file, labels_file = (
        folder / exported.MEASUREMENTS_FILE,
        folder / exported.LABELS_FILE,
    )
    paths = [run_file, cases_file, measurements_file, *([labels_file] if labels else [])]
    with ExitStack() as stack:
        files = {path: stack.enter_context(create_text(path)) for path in paths}
        files[run_file].write(as_data(summary) + "\n")
        for case in stored.cases():
            result = case.read(list(record.criteria))
            line = _whole(result) if with_text else _bare(case, result, record)
            if case.malformed:
                line["malformed"] = read_json(case.data)["malformed"]
            files[cases_file].write(_line(line))
            measured = {"id": case.id, "repeat": case.repeat, "measurements": result.measurements}
            files[measurements_file].write(_line(measured))
        for label in labels:
            files[labels_file].write(_line(label))
        for file in files.values():
            file.flush()
    if not labels:  # Those of an earlier export would hold comments on other outputs.
        labels_file.unlink(missing_ok=True)
    return paths


def _line(data: dict[str, Any]) -> str:
    return printable(json.dumps(data, ensure_ascii=False)) + "\n"


def _labels(run: StoredRun) -> list[dict[str, Any]]:
    found = []
    for info in run.record.evaluators:
        for _, labelled in sorted(labelled_cases(run, info).items()):
            found += [label.model_dump(include=_LABEL_FIELDS) for label in labelled.labels]
    return found


def _whole(result: CaseResult) -> dict[str, Any]:
    line = asdict(result)
    del line["measurements"]
    return line


def _without_text(record: RunRecord, policy: Policy) -> RunRecord:
    """Rubrics, examples, notes and messages can all quote what was said."""
    keys = {*record.slices, *(key for rule in policy.rules for key in rule.where)}
    if record.metadata_keys is not None:
        keys &= set(record.metadata_keys)
    evaluators = [info.changed(rubric="", identity={}) for info in record.evaluators]
    return record.changed(
        evaluators=tuple(evaluators),
        suite=record.suite.changed(notes=(), source=Path(record.suite.source).name),
        notes=(),
        stop_reason=record.stop_reason and _LEFT_OUT,
        system_options=None,
        imported_from=None,
        metadata_keys=tuple(sorted(keys)),
    )


def _bare(case: StoredCase, result: CaseResult, record: RunRecord) -> dict[str, Any]:
    metadata = {}
    for key in record.metadata_keys or ():
        try:
            metadata[key] = lookup(result.metadata, key)
        except KeyError:
            continue
    judgments = {name: _bare_judgment(judgment) for name, judgment in result.judgments.items()}
    line: dict[str, Any] = {"id": case.id, "repeat": case.repeat, "judgments": judgments}
    line |= {"group_id": case.group_id, "metadata": metadata}
    line |= {"digest": case.digest, "content": case.content}
    if case.error:
        line["error"] = _LEFT_OUT
    return line


def _bare_judgment(judgment: Judgment) -> dict[str, Any]:
    """Its verdict, with only the keys that are not at their defaults."""
    defaults = asdict(Judgment())
    found = {key: value for key, value in asdict(judgment).items() if value != defaults[key]}
    for key in ("rationale", "metadata", "passed"):
        found.pop(key, None)
    if judgment.missing:
        found["missing"] = _LEFT_OUT
    return found
