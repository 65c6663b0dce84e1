"""Reading a folder that `oloproof export` wrote. Anyone may have edited it, so all is checked."""

import hashlib
import json
import re
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import zip_longest
from pathlib import Path
from shutil import rmtree
from typing import Any, NoReturn

from pydantic import TypeAdapter, ValidationError

from oloproof_core.contracts.case import Judgment
from oloproof_core.contracts.data import digest, printable, to_json
from oloproof_core.contracts.measurements import check_recorded
from oloproof_core.contracts.options import Options, explain, located, mapping
from oloproof_core.contracts.records import EvaluatorInfo, RunRecord, Status
from oloproof_core.contracts.scale import is_number
from oloproof_core.errors import CaseError, ConfigError
from oloproof_core.inputs.records import JSON, Record, json_records
from oloproof_core.inputs.text import open_text, read_text
from oloproof_core.limits import MAX_REPEATS, MAX_VALUE_SIZE
from oloproof_core.store.rows import StoredCase, StoredJudgment, malformed_data, storable
from oloproof_core.store.store import Store
from oloproof_core.store.stored_run import StoredRun, find_stored_run

FORMAT = 1
RUN_FILE = "run.json"
CASES_FILE = "cases.jsonl"
MEASUREMENTS_FILE = "measurements.jsonl"
LABELS_FILE = "labels.jsonl"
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
    malformed: str | None = None


def read_export(folder: Path) -> StoredRun:
    """The folder's run, in a temporary store that lasts as long as it is used."""
    record, attachments = _read_run_file(folder)
    scratch = tempfile.mkdtemp(prefix="oloproof-")
    store = Store(scratch, create=True)
    store.is_temporary = True
    weakref.finalize(store, rmtree, scratch, ignore_errors=True)
    store.add_whole_run(record, _read_cases(folder, record))
    return _with_attachments(StoredRun(store, record), attachments)


def bring_into(store: Store, run: StoredRun) -> StoredRun:
    """Keep an exported run in a store. Its id is made from its content, so it is kept once."""
    content = hashlib.sha256(run.record.model_dump_json().encode())
    for case in run.cases():
        content.update(repr(case).encode())
    record = run.record.changed(id=f"run_{content.hexdigest()[:12]}")
    if find_stored_run(store, record.id) is None:
        store.add_whole_run(record, run.cases())
    return _with_attachments(StoredRun(store, record), run.attachments())


def _with_attachments(run: StoredRun, attachments: dict[str, Any]) -> StoredRun:
    for name, data in attachments.items():
        run.attach(printable(name), data)
    return run


def _read_run_file(folder: Path) -> tuple[RunRecord, dict[str, Any]]:
    """The run's record, and what plugins had attached to it."""
    path = folder / RUN_FILE
    if not path.is_file():
        raise ConfigError(f"{folder} has no {RUN_FILE}, so it is no export. {_AGAIN}")
    try:
        written = JSON.decode(read_text(path, MAX_VALUE_SIZE))
        to_json(written, RUN_FILE)
    except (ValueError, RecursionError, CaseError) as error:
        raise ConfigError(f"{path}: not valid JSON: {error}. {_AGAIN}") from None
    if not isinstance(written, dict) or "format" not in written:
        raise ConfigError(
            f"{folder} was exported by an earlier Oloproof, and lacks what a baseline needs. Where "
            f"its run is stored, export it again: `oloproof export RUN --out {folder}`."
        )
    if type(written["format"]) is not int or written["format"] < FORMAT:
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
    with located(f"{path}, attachments"):
        attachments = mapping(written.get("attachments", {}))
    return record.changed(imported_from=str(folder), status=status, baseline_id=None), attachments


def _check_record(record: RunRecord) -> None:
    datetime.fromisoformat(record.created)
    names = [info.criterion for info in record.evaluators]
    words = [*names, *(info.parts for info in record.evaluators if info.parts)]
    validations = (record.policy or {}).get("validations", [])
    for is_sound, what in (
        (re.fullmatch(r"run_[0-9a-f]{12}", record.id), "id"),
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


def _read_cases(folder: Path, record: RunRecord) -> Iterator[StoredCase]:
    path = folder / CASES_FILE
    digests: dict[str, str] = {}
    groups: set[str | None] = set()
    n_lines = n_ungrouped = 0
    first: StoredCase | None = None
    for line, measured in zip_longest(_lines(path), _lines(folder / MEASUREMENTS_FILE)):
        if line is None or measured is None:
            raise ConfigError(f"{path} and {MEASUREMENTS_FILE} differ in length. {_AGAIN}")
        position, repeat = divmod(n_lines, record.repeats)
        n_lines += 1
        try:
            case = _case(_Line(**mapping(line.data)), mapping(measured.data), position, record)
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


def _lines(path: Path) -> Iterator[Record]:
    def reject(where: str, problem: str) -> NoReturn:
        raise ConfigError(f"{path}, {where}: {problem} {_AGAIN}")

    with open_text(path) as file:
        yield from json_records(file, str(path), reject)


def _case(line: _Line, measured: dict[str, Any], position: int, record: RunRecord) -> StoredCase:
    if not line.id or storable(line.id) != line.id or storable(line.group_id) != line.group_id:
        raise ConfigError("its id or its group is not text.")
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
            judgments[criterion] = StoredJudgment.of(_judgment(line.judgments[criterion], info))

    content = {"input": line.input, "expected": line.expected, "metadata": line.metadata}
    output = None
    if line.malformed is not None:
        data, case_digest = malformed_data(line.malformed), digest([line.id, "malformed"])
    elif record.has_text:
        data, case_digest = to_json(content, "the case"), digest([line.id, line.group_id, content])
        output = to_json({"output": line.output, "artifacts": line.artifacts}, "the case")
    elif line.digest and line.content and re.fullmatch(r"[0-9a-f]{48}", line.digest + line.content):
        data, case_digest = to_json(content | {"content": line.content}, "the case"), line.digest
    else:
        raise ConfigError('it lacks its "digest" or its "content".')
    return StoredCase(
        position=position,
        repeat=line.repeat,
        id=line.id,
        group_id=line.group_id,
        digest=case_digest,
        data=data,
        output=output,
        error=line.error,
        measurements=json.dumps(measurements),
        judgments=judgments,
    )


def _judgment(written: dict[str, Any], info: EvaluatorInfo) -> Judgment:
    try:
        judgment: Judgment = _adapter(Judgment).validate_python(written)
    except ValidationError as error:
        raise ConfigError(explain(error)) from None
    if any(is_number(part) and not 0 <= float(part or 0) <= 1 for part in judgment.parts):
        raise ConfigError("a part lies outside 0 to 1.")
    if judgment.value is None:
        if judgment.applicable and not judgment.missing:
            raise ConfigError("it has no value, and does not say why.")
        return replace(judgment, passed=None)
    if judgment.missing or not judgment.applicable or not info.scale.holds(judgment.value):
        raise ConfigError(f"its value should be {info.scale}, and it not be missing as well.")
    return replace(judgment, passed=info.scale.passes(judgment.value))
