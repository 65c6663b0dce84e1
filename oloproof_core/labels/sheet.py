"""A sample as a CSV file for a spreadsheet, and the labels that come back in a file.

Only two columns of our sheet are needed. `item` ties a row to one exact output and rubric, in text
that no spreadsheet takes for a number or a date, so a mangled cell elsewhere does no harm.
"""

import csv
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from oloproof_core.contracts.data import digest, printable
from oloproof_core.contracts.options import located
from oloproof_core.contracts.records import EvaluatorInfo, Label, Origin
from oloproof_core.contracts.scale import Scale
from oloproof_core.errors import ConfigError
from oloproof_core.inputs.csv_file import csv_records
from oloproof_core.inputs.text import create_text, open_text
from oloproof_core.labels.answers import answer_of, answer_scale, read_answer, wanted
from oloproof_core.labels.giving import as_blocks, make_label, shown_cases
from oloproof_core.labels.matching import label_digest
from oloproof_core.labels.sampling import Draw
from oloproof_core.store.rows import StoredCase
from oloproof_core.store.stored_run import StoredRun

CELL_SIZE = 16_000  # Excel cuts a cell at 32,767 UTF-16 units.
_ITEM = re.compile(
    r"(?P<run>run_\w+):(?P<criterion>[\w-]+):(?P<size>\d{1,12}):(?P<seed>\d{1,12})(?P<spread>g?)"
    r":(?P<position>\d{1,12}):(?P<seen>\w{12})"
)

_UNKNOWN_ITEM = (
    'its "item" names no stored output. Leave that column as `oloproof labels export` wrote it.'
)
_WHOSE = Scale(categories=("candidate", "baseline", "tie"))

Row = dict[str, str]


def write_sheet(
    path: Path, run: StoredRun, info: EvaluatorInfo, draw: Draw, cases: Sequence[StoredCase]
) -> None:
    if path.exists():
        raise ConfigError(f"{path} exists, and may hold labels. Move it, or choose another name.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ConfigError(
            f"{path}: the sheet is CSV, which spreadsheets open. End its name in .csv."
        )
    question = f"{info.rubric}\n\nAnswer with {wanted(answer_scale(info))}."
    texts = _transcripts(info, cases)
    starts = range(0, max(map(len, texts)), CELL_SIZE)
    more_columns = [f"transcript_{number}" for number in range(2, len(starts) + 1)]
    sample = f"{run.id}:{info.criterion}:{draw.size}:{draw.seed}{'g' if draw.spread else ''}"

    with create_text(path, "utf-8-sig") as file:  # Without the mark, Excel guesses the encoding.
        writer = csv.writer(file)
        writer.writerow(
            ["item", "case_id", "label", "rubric", "transcript", *more_columns, "comment"]
        )
        for case, text in zip(cases, texts, strict=True):
            item = f"{sample}:{case.position}:{_seen(info, case)}"
            pieces = [text[start : start + CELL_SIZE] for start in starts]
            writer.writerow([item, *map(_inert, [case.id, "", question, *pieces, ""])])


def _transcripts(info: EvaluatorInfo, cases: Sequence[StoredCase]) -> list[str]:
    """A system prompt is written out once, and the later rows point to it."""
    first_with: dict[str, str] = {}
    texts = []
    for case in cases:
        blocks = as_blocks(shown_cases(info, case))
        is_chat = any(block.part for block in blocks)
        lines = []
        for block in blocks:
            text = block.text
            if is_chat and block.style == "detail" and block.label.endswith(("input", "output")):
                continue  # The chat shows both, and the input holds the system prompt again.
            if block.kind == "system" and first_with.setdefault(text, case.id) != case.id:
                text = f"(as in case {first_with[text]})"
            lines.append(f"{block.label}: {text}".replace("\n", "\n    "))
        texts.append(printable("\n".join(lines)))
    return texts


def _inert(cell: str) -> str:
    """With an apostrophe first, a spreadsheet does not run a cell as a formula."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _seen(info: EvaluatorInfo, case: StoredCase) -> str:
    return digest([info.question, label_digest(info, case)])[:12]


class Sheet(NamedTuple):
    labels: list[Label]
    blanks: list[str]
    """Where the rows without a label are."""


def read_sheet(path: Path, encoding: str, label_in: Callable[[Row], Label]) -> Sheet:
    """Every label of a file, or a ConfigError."""

    def reject(where: str, problem: str) -> NoReturn:
        raise ConfigError(f"{path}, {where}: {problem}")

    found: dict[tuple[str, str], tuple[str, Label]] = {}
    blanks = []
    with open_text(path, encoding) as file:
        for where, cells in csv_records(file, str(path), reject, allow_short_rows=True):
            row = {_column(column): cell.strip() for column, cell in cells.items()}
            if "label" not in row:
                blanks.append(where)
                continue
            with located(f"{path}, {where}"):
                label = label_in(row)
            key = label.criterion, label.output_digest
            first_place, first = found.setdefault(key, (where, label))
            if first.value != label.value:
                reject(where, f'"{label.case_id}" has another label at {first_place}. Keep one.')
    if not found:
        raise ConfigError(
            f'{path}: no labels. Fill in the column "label", and keep the header as the first row.'
        )
    return Sheet([label for _, label in found.values()], blanks)


def _column(name: str) -> str:
    return re.sub(r"[ -]", "_", name.lower().lstrip("\ufeff"))


def label_in_our_sheet(runs: list[StoredRun], by: str, row: Row) -> Label:
    """Any run with that very output and question will do, as the sheet's own may be deleted."""
    if "item" not in row and "case_id" in row:
        raise ConfigError(
            'it has no "item", as a sheet of ours has. For a file of your own, say whose outputs '
            "it is about with --run and --criterion."
        )
    item = _ITEM.fullmatch(row.get("item", ""))
    if item is None:
        raise ConfigError(_UNKNOWN_ITEM)
    for run in sorted(runs, key=lambda run: run.id != item["run"]):
        info = run.record.criteria.get(item["criterion"])
        repeats = run.case_at(int(item["position"]))
        if info is None or not repeats or _seen(info, repeats[0]) != item["seen"]:
            continue
        case = repeats[0]
        named = row.get("case_id", case.id)
        if named != case.id and run.case(named):
            raise ConfigError(
                f'its "item" is of case "{case.id}", not "{named}". Were the other columns sorted '
                'without it? If not, delete the column "case_id".'
            )
        draw = Draw(int(item["size"]), int(item["seed"]), bool(item["spread"]))
        return make_label(run, info, case, by, row["label"], draw, row.get("comment"))
    raise ConfigError(_UNKNOWN_ITEM)


def label_in_their_file(
    run: StoredRun, info: EvaluatorInfo, by: str, is_random: bool, row: Row
) -> Label:
    """A row of `case_id,label,comment`, about the outputs of this run."""
    if "case_id" not in row:
        raise ConfigError('it has no "case_id". The columns are case_id, label and comment.')
    repeats = run.case(row["case_id"])
    if not repeats:
        raise ConfigError(
            f'{run.id} has no case "{row["case_id"]}". See `oloproof inspect {run.id} --all`.'
        )
    case = repeats[0]
    if case.error or case.output is None or (info.pairwise and not case.rival()):
        raise ConfigError(f'"{case.id}" has no output in {run.id} to label. Remove the row.')
    answer = row["label"]
    if info.pairwise:  # Whoever made the file did not see our A and B.
        answer = answer_of(read_answer(answer, _WHOSE), info, case)
    origin: Origin = "declared" if is_random else "given"
    return make_label(run, info, case, by, answer, origin, row.get("comment"))
