"""Writing a run as a folder, which serves wherever a run is read.

Timings change with every run, so they have a file of their own. In git, a new baseline then shows
only the cases whose verdicts or outputs changed.
"""

import json
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

from oloproof_core.contracts.case import Judgment
from oloproof_core.contracts.data import as_data, digest, printable
from oloproof_core.contracts.doubt import Doubt
from oloproof_core.contracts.records import RunRecord, Validation
from oloproof_core.errors import ConfigError, is_slip
from oloproof_core.gate.doubts import carried_doubts
from oloproof_core.gate.evidence import Evidence
from oloproof_core.gate.metadata import metadata_of, only_keys
from oloproof_core.gate.policy import Policy
from oloproof_core.inputs.export_folder import (
    BASELINE_FOLDER,
    CASES_FILE,
    FORMAT,
    LABELS_FILE,
    MEASUREMENTS_FILE,
    RUN_FILE,
    TRIES_FILE,
)
from oloproof_core.inputs.text import check_not_an_input, create_text
from oloproof_core.labels.labelled import labelled_cases
from oloproof_core.store.labels import load_labels
from oloproof_core.store.rows import NOT_RUN, History, StoredCase, read_json
from oloproof_core.store.stored_run import StoredRun

_LEFT_OUT = "(left out of the export)"
_DEFAULTS = asdict(Judgment())


def export_run(
    evidence: Evidence, summary: dict[str, Any], folder: Path, with_text: bool
) -> list[Path]:
    """With all that its decision rests on: its labels, its validations and its baseline."""
    if (folder / CASES_FILE).exists() and not (folder / RUN_FILE).exists():
        raise ConfigError(
            f"{folder / CASES_FILE} exists, and is not from an export. Choose another --out."
        )
    if not evidence.is_finished and (folder / RUN_FILE).exists():
        raise ConfigError(
            f"{evidence.run.id} is not finished, and would replace the run in {folder}. Finish it "
            f"with {evidence.command('run --resume {run}')}, or choose another --out."
        )
    check_not_an_input(folder / RUN_FILE)
    if evidence.baseline:
        _write(evidence.of_baseline(), {}, folder / BASELINE_FOLDER, False, evidence.policy)
    elif (folder / BASELINE_FOLDER / RUN_FILE).exists():
        _remove_others(folder / BASELINE_FOLDER, keep=[])
        with suppress(OSError):
            (folder / BASELINE_FOLDER).rmdir()
    return _write(
        evidence, summary, folder, with_text and evidence.run.record.has_text, evidence.policy
    )


def _write(
    evidence: Evidence, summary: dict[str, Any], folder: Path, with_text: bool, keys_from: Policy
) -> list[Path]:
    """Earlier files are replaced only once all are complete."""
    run, policy = evidence.run, evidence.policy
    record = run.record.changed(policy=policy.as_stored() if policy.rules else None)
    if evidence.baseline:
        record = record.changed(baseline_id=evidence.baseline.id)
    labels, validations = _labels(run), _validations(evidence)
    summary = summary | {"attachments": run.attachments()}
    if not with_text:
        record = _without_text(record, keys_from, run)
        summary = {"id": run.id, "metrics": summary.get("metrics"), "labels": _nameless(labels)}
        validations = [each.changed(by="", labelled_by=()) for each in validations]
    summary["validations"] = [each.model_dump(mode="json") for each in validations]
    summary |= {"format": FORMAT, "record": record.model_dump(mode="json")}
    tries = list(run.extra_tries())
    names = [RUN_FILE, CASES_FILE, MEASUREMENTS_FILE]
    names += [LABELS_FILE] * bool(labels and with_text) + [TRIES_FILE] * bool(tries)
    doubts = [asdict(doubt) for doubt in carried_doubts(evidence.cases)]

    def line(case: StoredCase) -> str:
        found = _whole(case, record, doubts) if with_text else _bare(case, record, evidence)
        ours = read_json(case.data) if case.malformed or record.suite.n_copies else {}
        return _line(found | {key: ours[key] for key in ("malformed", "copy_of") if key in ours})

    with ExitStack() as stack:
        files = {name: stack.enter_context(create_text(folder / name)) for name in names}
        files[RUN_FILE].write(as_data(summary) + "\n")
        for case in run.cases():
            files[CASES_FILE].write(line(case))
            measured = read_json(case.measurements) if case.measurements else {}
            about = {"id": case.id, "repeat": case.repeat, "measurements": measured}
            files[MEASUREMENTS_FILE].write(_line(about))
        for case in tries:
            files[TRIES_FILE].write(line(case))
        for label in labels if with_text else ():
            files[LABELS_FILE].write(_line(label))
        for file in files.values():
            file.flush()
    _remove_others(folder, keep=names)
    return [folder / name for name in names]


def _remove_others(folder: Path, keep: list[str]) -> None:
    """What an earlier export left, finished or killed, would hold other text."""
    ours = [RUN_FILE, CASES_FILE, MEASUREMENTS_FILE, LABELS_FILE, TRIES_FILE]
    stale = [folder / name for name in ours if name not in keep]
    for path in [*stale, *folder.glob(f".oloproof-{'[0-9a-f]' * 12}")]:
        path.unlink(missing_ok=True)


def _line(data: dict[str, Any]) -> str:
    return printable(json.dumps(data, ensure_ascii=False)) + "\n"


def _labels(run: StoredRun) -> list[dict[str, Any]]:
    found = []
    for info in run.record.evaluators:
        spent = info.spent
        for _, (case, labels) in sorted(labelled_cases(run, info).items()):
            for label in labels:
                if spent and case.input_digest in spent and label.origin != "settled":
                    label = label.changed(origin="given")  # They stand, but measure nothing.
                found.append(label.model_dump(exclude={"question", "output_digest"}))
    return found


def _nameless(labels: list[dict[str, Any]]) -> list[dict[str, Any]]:
    numbers = {name: n for n, name in enumerate(dict.fromkeys(each["by"] for each in labels), 1)}
    return [each | {"by": f"labeller {numbers[each['by']]}", "comment": None} for each in labels]


def _validations(evidence: Evidence) -> list[Validation]:
    """Those that count now, as of its newest label, so that they count alike in the folder."""
    run, found = evidence.run, []
    for criterion, status in evidence.metrics.judges.items():
        if status:
            times = [label.created for label in load_labels(run.store, criterion)]
            created = max([status.validation.created, *times])
            datasets = (*status.validation.datasets, run.record.suite.digest)
            found.append(status.validation.changed(created=created, datasets=datasets))
    return found


def _whole(case: StoredCase, record: RunRecord, doubts: list[dict[str, Any]]) -> dict[str, Any]:
    line = asdict(case.read(case.judged(record.criteria), (), ()))
    for key in ("measurements", "failed_on", "doubts", "filters"):
        del line[key]
    if case.history != History():
        line["history"] = case.history._asdict()
    if case.has_rival:
        line["baseline"] = read_json(case.rival_output or "{}")
    # Read as a dataset, the lines have no run.json to tell of these.
    carried = {"doubts": doubts, "filters": record.suite.filters}
    return line | {key: value for key, value in carried.items() if value}


def _without_text(record: RunRecord, policy: Policy, run: StoredRun) -> RunRecord:
    """Rubrics, examples, notes and messages can all quote what was said."""
    named = {key for rule in policy.rules for key in rule.where}
    found = set(chain.from_iterable(metadata_of(run))) if named else set()
    slips = {key for key in found for name in named if is_slip(name, key)}  # They raise a doubt.
    keys = {*record.slices, *named, *slips}
    if record.metadata_keys is not None:
        keys &= set(record.metadata_keys)

    def bare(doubts: tuple[Doubt, ...]) -> tuple[Doubt, ...]:
        return tuple(replace(doubt, text=f"{_LEFT_OUT}.", next_step="") for doubt in doubts)

    evaluators = [
        info.changed(rubric="", identity={}, withheld_question=digest([record.id, info.criterion]))
        for info in record.evaluators
    ]
    suite = record.suite
    return record.changed(
        evaluators=tuple(evaluators),
        suite=suite.changed(notes=(), doubts=bare(suite.doubts), source=Path(suite.source).name),
        notes=(),
        doubts=bare(record.doubts),
        stop_reason=record.stop_reason and _LEFT_OUT,
        system_options=None,
        imported_from=None,
        metadata_keys=tuple(sorted(keys)),
    )


def _bare(case: StoredCase, record: RunRecord, evidence: Evidence) -> dict[str, Any]:
    metadata = only_keys(read_json(case.data)["metadata"], record.metadata_keys or ())
    judged = case.judged(record.criteria)
    judgments = {name: _bare_judgment(judgment) for name, judgment in judged.items()}
    line: dict[str, Any] = {"id": case.id, "repeat": case.repeat, "judgments": judgments}
    line |= {"group_id": case.group_id, "metadata": metadata}
    line |= {"digest": case.digest, "content": case.content}
    labelled = (evidence.cases.new.labelled(name).get(case.position, ()) for name in judged)
    if any(case.repeat in repeats for repeats in labelled):
        line["labelled"] = True
    if case.error:
        line["error"] = _LEFT_OUT
    return line


def _bare_judgment(judgment: Judgment) -> dict[str, Any]:
    """Its verdict, with only the keys that are not at their defaults."""
    found = {key: value for key, value in asdict(judgment).items() if value != _DEFAULTS[key]}
    for key in ("rationale", "metadata", "passed"):
        found.pop(key, None)
    if judgment.missing and judgment.missing != NOT_RUN:
        found["missing"] = _LEFT_OUT
    return found
