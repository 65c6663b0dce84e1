"""A sample as a CSV file for a spreadsheet, and the labels that come back in it.

Only two columns are needed. `item` ties a row to one exact output and rubric, in text that no
spreadsheet takes for a number or a date, so a mangled cell elsewhere does no harm.
"""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from oloproof_core.contracts.data import digest, printable
from oloproof_core.contracts.options import located
from oloproof_core.contracts.records import EvaluatorInfo, Label
from oloproof_core.errors import ConfigError
from oloproof_core.extensions.artifacts import transcript
from oloproof_core.inputs.csv_file import csv_records
from oloproof_core.inputs.text import create_text, open_text
from oloproof_core.labels.sampling import Draw, label_of, read_label, wanted
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.store import Store
from oloproof_core.store.stored_run import StoredRun

CELL_SIZE = 16_000  # Excel cuts a cell at 32,767 UTF-16 units.
_ITEM = re.compile(r"(run_\w+):([\w-]+):(\d{1,12}):(\d{1,12}):(\d{1,12}):(\w{12})")


def write_sheet(path: Path, run: StoredRun, sample: Draw, cases: Sequence[StoredCase]) -> None:
    if path.exists():
        raise ConfigError(f"{path} exists, and may hold labels. Move it, or choose another name.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ConfigError(
            f"{path}: the sheet is CSV, which spreadsheets open. End its name in .csv."
        )
    info = run.record.criteria[sample.criterion]
    question = f"{info.rubric}\n\nAnswer with {wanted(info.scale)}."
    texts = [_text(case) for case in cases]
    starts = range(0, max(map(len, texts)), CELL_SIZE)
    more = [f"transcript_{n}" for n in range(2, len(starts) + 1)]
    with create_text(path, "utf-8-sig") as file:  # Without the mark, Excel guesses the encoding.
        writer = csv.writer(file)
        writer.writerow(["item", "case_id", "label", "rubric", "transcript", *more])
        for case, text in zip(cases, texts, strict=True):
            item = ":".join(map(str, (run.id, *sample, case.position, _seen(info, case))))
            cells = [case.id, "", question, *(text[at : at + CELL_SIZE] for at in starts)]
            writer.writerow([item, *map(_inert, cells)])


def _text(case: StoredCase) -> str:
    blocks = transcript(case.read([]))
    return printable("\n".join(f"{b.label}: {b.text}".replace("\n", "\n    ") for b in blocks))


def _inert(cell: str) -> str:
    """With an apostrophe first, a spreadsheet does not run a cell as a formula."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


class Sheet(NamedTuple):
    labels: list[Label]
    blanks: int


def read_sheet(path: Path, store: Store, by: str, encoding: str) -> Sheet:
    def reject(where: str, problem: str) -> NoReturn:
        raise ConfigError(f"{path}, {where}: {problem}")

    runs = store.runs()
    found: dict[tuple[str, str], tuple[str, Label]] = {}
    blanks = 0
    with open_text(path, encoding) as file:
        for where, cells in csv_records(file, str(path), reject, allow_short_rows=True):
            row = {column.lower().lstrip("\ufeff"): cell.strip() for column, cell in cells.items()}
            if "label" not in row:
                blanks += 1
                continue
            with located(f"{path}, {where}"):
                label = _label(row, by, runs)
            first, earlier = found.setdefault(
                (label.criterion, label.output_digest), (where, label)
            )
            if earlier.value != label.value:
                reject(where, f'"{label.case_id}" has another label at {first}. Keep one.')
    if not found:
        raise ConfigError(
            f'{path}: no labels. Fill in the column "label", and keep the header as the first row.'
        )
    return Sheet([label for _, label in found.values()], blanks)


def _label(row: dict[str, str], by: str, runs: list[StoredRun]) -> Label:
    """Any run with that very output and question will do, as the sheet's own may be deleted."""
    if match := _ITEM.fullmatch(row.get("item", "")):
        run_id, criterion, size, seed, position, seen = match.groups()
        for run in sorted(runs, key=lambda run: run.id != run_id):
            info = run.record.criteria.get(criterion)
            for case in run.case_at(int(position))[:1]:
                if info and _seen(info, case) == seen:
                    named = row.get("case_id", case.id)
                    if named != case.id and run.case(named):
                        raise ConfigError(
                            f'its "item" is of case "{case.id}", not "{named}". Were the other '
                            'columns sorted without it? If not, delete the column "case_id".'
                        )
                    value = read_label(row["label"], info.scale)
                    return label_of(run, Draw(criterion, int(size), int(seed)), case, by, value)
    raise ConfigError(
        'its "item" names no stored output. Leave that column as `oloproof labels export` wrote it.'
    )


def _seen(info: EvaluatorInfo, case: StoredCase) -> str:
    return digest([info.question, case.output_digest])[:12]
