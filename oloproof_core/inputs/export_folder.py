"""Reading a folder that `oloproof export` wrote. Anyone may have edited it, so all is checked."""

import hashlib
import json
import re
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import chain, zip_longest
from pathlib import Path
from shutil import rmtree
from typing import Any, NoReturn

from pydantic import TypeAdapter, ValidationError

from oloproof_core.contracts.case import Judgment
from oloproof_core.contracts.data import digest, printable, to_json
from oloproof_core.contracts.measurements import check_recorded
from oloproof_core.contracts.options import Options, explain, located, mapping
from oloproof_core.contracts.records import EvaluatorInfo, Label, RunRecord, Status, Validation
from oloproof_core.contracts.scale import is_number
from oloproof_core.errors import CaseError, ConfigError
from oloproof_core.inputs.records import JSON, Record, json_records
from oloproof_core.inputs.text import open_text, read_text
from oloproof_core.limits import MAX_REPEATS, MAX_VALUE_SIZE
from oloproof_core.store.labels import load_labels, merge_labels
from oloproof_core.store.rows import (
    NOT_RUN,
    History,
    StoredCase,
    StoredJudgment,
    malformed_data,
    storable,
)
from oloproof_core.store.store import Store
from oloproof_core.store.stored_run import StoredRun, find_stored_run

FORMAT = 2
RUN_FILE = "run.json"
CASES_FILE = "cases.jsonl"
MEASUREMENTS_FILE = "measurements.jsonl"
LABELS_FILE = "labels.jsonl"
TRIES_FILE = "tries.jsonl"
BASELINE_FOLDER = "compared-with"
_AGAIN = "Restore the folder, or write it again with `oloproof export RUN --out FOLDER`."
_adapter = cache(TypeAdapter)  # Making one is slow, and most commands read no export.


class _Line(Options):
    """One line of cases.jsonl."""

    id: str
    repeat: int = 1
    group_id: str | None = None
    input: Any = None
    expected: Any = None
    metadata: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies it
    output: Any = None
    artifacts: dict[str, Any] = {}  # noqa: RUF012
    error: str | None = None
    judgments: dict[str, dict[str, Any]]
    digest: str | None = None
    """With `content`, it stands in for the text where that was left out."""
    content: str | None = None
    labelled: bool = False
    """Without the text, it marks the outputs that the case's labels are on."""
    malformed: str | None = None
    copy_of: str | None = None
    history: History | None = None
    baseline: dict[str, Any] | None = None
    """What a pairwise judge saw beside it."""
    doubts: Any = None
    filters: Any = None


def read_export(folder: Path) -> StoredRun:
    """The folder's run, in a temporary store that lasts as long as it is used."""
    scratch = tempfile.mkdtemp(prefix="oloproof-")
    store = Store(scratch, create=True)
    store.is_temporary = True
    weakref.finalize(store, rmtree, scratch, ignore_errors=True)
    run = _read_into(store, folder)
    if run.record.baseline_id and (folder / BASELINE_FOLDER).is_dir():
        _read_into(store, folder / BASELINE_FOLDER)
    return run


def _read_into(store: Store, folder: Path) -> StoredRun:
    record, written = _read_run_file(folder)
    run = StoredRun(store, record)
    if find_stored_run(store, record.id):
        raise ConfigError(f"{folder} holds the very run that it is the baseline of. {_AGAIN}")
    cases = _read_cases(folder, record, written.get("is_measured", True))
    store.add_whole_run(record, chain(cases, _read_tries(folder, run)))
    try:
        for name, data in mapping(written.get("attachments", {})).items():
            run.attach(printable(name), data)
        validations = [Validation.model_validate(v) for v in _listed(written, "validations")]
        merge_labels(store, list(_read_labels(folder, written, run)), validations)
    except (ValueError, CaseError) as error:
        problem = explain(error) if isinstance(error, ValidationError) else error
        raise ConfigError(f"{folder}, attachments and labels: {problem} {_AGAIN}") from None
    return run


def bring_into(store: Store, run: StoredRun, with_baseline: bool) -> StoredRun:
    """Keep a copy of a run from elsewhere. Its id is made from its content, so it is kept once."""
    record = run.record.changed(imported_from=run.record.imported_from or str(run.store.folder))
    baseline = run.baseline() if with_baseline else None
    if baseline:
        record = record.changed(baseline_id=bring_into(store, baseline, with_baseline=False).id)
    content = hashlib.sha256(record.model_dump_json().encode())
    for case in chain(run.cases(), run.extra_tries()):
        content.update(repr(case).encode())
    return copy_into(store, run, record.changed(id=f"run_{content.hexdigest()[:12]}"))


def copy_into(store: Store, run: StoredRun, record: RunRecord) -> StoredRun:
    """Under this record, with its labels. One that is there stays, unless it lacks its text."""
    there = find_stored_run(store, record.id)
    if there and record.has_text and not there.record.has_text:
        store.delete_run(record.id)
        there = None
    if there is None:
        store.add_whole_run(record, chain(run.cases(), run.extra_tries()))
        there = StoredRun(store, record)
    for name, data in (run.attachments() | there.attachments()).items():
        there.attach(name, data)
    is_own = run.store.is_temporary
    labels = [each for each in load_labels(run.store) if is_own or each.run_id == run.id]
    merge_labels(store, labels, ())
    return there


def read_shared_labels(records: Iterable[Any]) -> tuple[list[Label], list[Validation]]:
    """As `export_labels` gives them."""
    labels, validations = [], []
    try:
        for record in records:
            if isinstance(record, Mapping) and "label" in record:
                labels.append(Label.model_validate(record["label"]))
            else:
                is_one = isinstance(record, Mapping) and "validation" in record
                validations.append(
                    Validation.model_validate(record["validation"] if is_one else None)
                )
    except ValidationError as error:
        raise ConfigError(f"not a label or a validation: {explain(error)}") from None
    return labels, validations


def _read_run_file(folder: Path) -> tuple[RunRecord, dict[str, Any]]:
    """The run's record, and all that the file holds."""
    path = folder / RUN_FILE
    if not path.is_file():
        raise ConfigError(f"{folder} has no {RUN_FILE}, so it is no export. {_AGAIN}")
    try:
        written = JSON.decode(read_text(path, MAX_VALUE_SIZE))
        to_json(written, RUN_FILE)
    except (ValueError, RecursionError, CaseError) as error:
        raise ConfigError(f"{path}: not valid JSON: {error}. {_AGAIN}") from None
    if not isinstance(written, dict):
        raise ConfigError(f"{path}: it should be an object. {_AGAIN}")
    if not written.keys() & {"format", "record"}:  # The first release wrote only a record.
        written = {"format": 1, "record": written, "is_measured": False}
    if type(written.get("format")) is not int or written["format"] < 1:
        raise ConfigError(f'{path}: its "format" cannot be right. {_AGAIN}')
    if written["format"] > FORMAT:
        raise ConfigError(f"{folder} was exported by a newer Oloproof. Upgrade to read it.")
    try:
        record = RunRecord.model_validate(written.get("record"))
        record.model_dump_json()  # It refuses text that cannot be stored.
        _check_record(record)
    except ValidationError as error:
        raise ConfigError(f"{path}, record: {explain(error)} {_AGAIN}") from None
    except ValueError as error:
        raise ConfigError(f"{path}, record: {error}. {_AGAIN}") from None
    status = Status.FINISHED if record.status is Status.FINISHED else Status.UNFINISHED
    return record.changed(imported_from=str(folder), status=status), written


def _check_record(record: RunRecord) -> None:
    datetime.fromisoformat(record.created)
    names = [info.criterion for info in record.evaluators]
    words = [*names, *(info.parts for info in record.evaluators if info.parts)]
    validations = (record.policy or {}).get("validations", [])
    for is_sound, what in (
        (re.fullmatch(r"run_[0-9a-f]{12}", record.id), "id"),
        (record.baseline_id != record.id, "baseline"),
        (1 <= record.repeats <= MAX_REPEATS, "number of repeats"),
        (1 <= record.n_cases <= record.suite.n_cases, "number of cases"),
        (1 <= record.n_candidates <= 10_000, "number of candidates"),
        (names and len(set(names)) == len(names), "list of evaluators"),
        (all(re.fullmatch(r"[\w-]+", word) for word in words), "name of a criterion"),
        # A policy that named a file would have us read it.
        (isinstance(validations, list) and all(isinstance(v, dict) for v in validations), "policy"),
    ):
        if not is_sound:
            raise ValueError(f"its {what} cannot be right")


def _read_cases(folder: Path, record: RunRecord, is_measured: bool) -> Iterator[StoredCase]:
    path = folder / CASES_FILE
    digests: dict[str, str] = {}
    groups: set[str | None] = set()
    n_lines = n_ungrouped = 0
    first: StoredCase | None = None
    measurements = _lines(folder / MEASUREMENTS_FILE) if is_measured else ()
    for line, measured in zip_longest(_lines(path), measurements):
        if line is None or (is_measured and measured is None):
            raise ConfigError(f"{path} and {MEASUREMENTS_FILE} differ in length. {_AGAIN}")
        position, repeat = divmod(n_lines, record.repeats)
        n_lines += 1
        try:
            case = _case(
                _Line(**mapping(line.data)), measured and mapping(measured.data), position, record
            )
            first = case if repeat == 0 else first
            if case.repeat != repeat + 1 or first is None or first.digest != case.digest:
                raise ConfigError("it is out of order.")
            if repeat == 0 and case.id in digests:
                raise ConfigError(f'"{case.id}" is given twice.')
        except (ConfigError, CaseError) as error:
            raise ConfigError(f"{path}, {line.where}: {error} {_AGAIN}") from None
        digests[case.id] = case.digest
        groups.add(case.group_id)
        n_ungrouped += case.group_id is None and repeat == 0
        yield case

    if n_lines != record.n_cases * record.repeats:
        expected = record.n_cases * record.repeats
        raise ConfigError(f"{path} has {n_lines} lines, and its run had {expected}. {_AGAIN}")
    named = len(groups - {None})
    n_groups = named + n_ungrouped if named else 0
    suite = "".join(digests[case_id] for case_id in sorted(digests))
    found = hashlib.sha256(suite.encode()).hexdigest()[:24], n_groups
    if not record.stopped_after and found != (record.suite.digest, record.suite.n_groups):
        raise ConfigError(f"{path}: its cases are not those that were exported. {_AGAIN}")


def _read_tries(folder: Path, run: StoredRun) -> Iterator[StoredCase]:
    path = folder / TRIES_FILE
    for where, data in _lines(path) if path.exists() else ():
        try:
            line = _Line(**mapping(data))
            repeats = run.case(line.id)
            if not repeats or not run.record.repeats < line.repeat <= MAX_REPEATS:
                raise ConfigError("it is no further try of a case of this run.")
            yield _case(line, None, repeats[0].position, run.record)
        except (ConfigError, CaseError) as error:
            raise ConfigError(f"{path}, {where}: {error} {_AGAIN}") from None


def _read_labels(folder: Path, written: dict[str, Any], run: StoredRun) -> Iterator[Label]:
    """Each is tied again to the output that the folder holds."""
    path = folder / LABELS_FILE
    lines = (line.data for line in _lines(path)) if path.exists() else ()
    for given in chain(_listed(written, "labels"), lines):
        fields = {"run_id": run.id, "seed": 0, "sample": 0} | mapping(given)
        label = Label.model_validate(fields | {"question": "", "output_digest": ""})
        info, repeats = run.evaluator(label.criterion), run.case(label.case_id)
        if not repeats or not info.scale.holds(label.value):
            raise ConfigError(f'the label on "{label.case_id}" fits no case of the run.')
        # A label that does not say which sample it was drawn in cannot show that it was drawn.
        is_unsure = not label.sample and label.origin in ("draw", "spread")
        yield label.changed(
            question=info.question,
            output_digest=repeats[0].label_digest(info.pairwise),
            origin="given" if is_unsure else label.origin,
        )


def _listed(written: dict[str, Any], key: str) -> list[Any]:
    found = written.get(key, [])
    if not isinstance(found, list):
        raise ConfigError(f'"{key}" should be a list.')
    return found


def _lines(path: Path) -> Iterator[Record]:
    def reject(where: str, problem: str) -> NoReturn:
        raise ConfigError(f"{path}, {where}: {problem} {_AGAIN}")

    with open_text(path) as file:
        yield from json_records(file, str(path), reject)


def _case(
    line: _Line, measured: dict[str, Any] | None, position: int, record: RunRecord
) -> StoredCase:
    if not line.id or storable(line.id) != line.id or storable(line.group_id) != line.group_id:
        raise ConfigError("its id or its group is not text.")
    if measured is None:
        measured = {"id": line.id, "repeat": line.repeat, "measurements": {}}
    if (measured.get("id"), measured.get("repeat")) != (line.id, line.repeat):
        raise ConfigError(f"its line in {MEASUREMENTS_FILE} is of another case.")
    with located(f"its line in {MEASUREMENTS_FILE}"):
        measurements = check_recorded(measured.get("measurements"))
    if "usage" in measurements:
        raise ConfigError('"usage" is no measurement.')
    if line.judgments.keys() != record.criteria.keys():
        raise ConfigError("it has other criteria than the run.")
    judgments = {}
    for criterion, info in record.criteria.items():
        with located(criterion):
            judgment = _judgment(line.judgments[criterion], info)
        if judgment.missing != NOT_RUN:
            judgments[criterion] = StoredJudgment.of(judgment)
    was_run = judgments or line.error or line.output is not None or line.artifacts

    content = {"input": line.input, "expected": line.expected, "metadata": line.metadata}
    ours = {"copy_of": line.copy_of} if line.copy_of else {}
    output = None
    if line.malformed is not None:
        data, case_digest = malformed_data(line.malformed), digest([line.id, "malformed"])
    elif record.has_text:
        case_digest = digest([line.id, line.group_id, content])
        data = to_json(content | ours, "the case")
        history = {"history": line.history._asdict()} if line.history else {}
        output = to_json({"output": line.output, "artifacts": line.artifacts} | history, "the case")
    elif line.digest and line.content and re.fullmatch(r"[0-9a-f]{48}", line.digest + line.content):
        data, case_digest = (
            to_json(content | ours | {"content": line.content}, "the case"),
            line.digest,
        )
        output = '{"output":null,"artifacts":{},"labelled":true}' if line.labelled else None
    else:
        raise ConfigError('it lacks its "digest" or its "content".')
    return StoredCase(
        position=position,
        repeat=line.repeat,
        id=line.id,
        group_id=line.group_id,
        digest=case_digest,
        data=data,
        output=output if was_run else None,
        error=line.error,
        measurements=json.dumps(measurements),
        judgments=judgments,
        has_rival=line.baseline is not None,
        rival_output=to_json(_made(line.baseline), "the case") if line.baseline else None,
    )


def _made(written: dict[str, Any]) -> dict[str, Any]:
    return {"output": written.get("output"), "artifacts": mapping(written.get("artifacts", {}))}


def _judgment(written: dict[str, Any], info: EvaluatorInfo) -> Judgment:
    try:
        judgment: Judgment = _adapter(Judgment).validate_python(written)
    except ValidationError as error:
        raise ConfigError(explain(error)) from None
    judgment = replace(judgment, label=None)
    if any(is_number(part) and not 0 <= float(part or 0) <= 1 for part in judgment.parts):
        raise ConfigError("a part lies outside 0 to 1.")
    if judgment.value is None:
        if judgment.applicable and not judgment.missing:
            raise ConfigError("it has no value, and does not say why.")
        return replace(judgment, passed=None)
    if judgment.missing or not judgment.applicable or not info.scale.holds(judgment.value):
        raise ConfigError(f"its value should be {info.scale}, and it not be missing as well.")
    return replace(judgment, passed=info.scale.passes(judgment.value))
