"""Saving the user's side of a run's conversations as a dataset of scripts."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from oloproof import CaseResult, ConfigError, Run, load_dataset
from oloproof.plugin import create_text, read_text
from oloproof_conversation.artifact import CONVERSATION

Row = dict[str, Any]


@dataclass
class SavedCounts:
    """What became of the conversations that were chosen for saving."""

    saved: int = 0
    unplayable: int = 0
    duplicates: int = 0


def save_scripts(
    run: Run,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    failures: bool = False,
    append: bool = False,
) -> int:
    """Write the user's side of a run's conversations as a dataset, and return their number.

    A conversation that broke off in an error is left out. With `failures` or `append`, so is one
    whose input is already in the file, and each row's metadata gains its `source` and any `cause`.

    Args:
        run: The run whose conversations are saved.
        path: The file to write: JSON Lines or, by its suffix, YAML.
        overwrite: Replace the file if it exists.
        failures: Save only the conversations that failed. Such a suite is a checklist, and no
            sample of traffic.
        append: Add to the file if it exists.

    Example:
        save_scripts(load_run("latest"), "regressions.jsonl", failures=True, append=True)
    """
    return save(run, Path(path), overwrite=overwrite, failures=failures, append=append).saved


def save(
    run: Run,
    file: Path,
    *,
    overwrite: bool,
    failures: bool,
    append: bool,
    case_ids: Collection[str] = (),
) -> SavedCounts:
    """As `save_scripts`, but also counting what was left out. A failure leaves the file whole."""
    if overwrite and append:
        raise ConfigError("--force replaces the file, and --append adds to it. Give one of them.")
    if not any(_said(case) for case in run.iter_cases()):
        raise ConfigError(
            f"{run.id} has no finished conversation to save. See `oloproof inspect {run.id}`."
        )
    counts = SavedCounts()
    cases: Iterable[CaseResult] = run.failures() if failures else run.iter_cases()
    if case_ids:
        chosen = {run.case(each).id for each in case_ids}
        cases = (case for case in cases if case.id in chosen)
    try:
        if file.is_file() and not overwrite and not append:
            raise ConfigError(
                f"cannot write {file}: it exists. Choose another path, add to it with --append, or "
                "replace it with --force (in Python, append=True or overwrite=True)."
            )
        earlier = file if append and _has_rows(file) else None
        rows = _rows(run, cases, counts, tagged=failures or append)
        if failures or append:
            rows = _without_duplicates(rows, _Seen(earlier), counts)
        counts.saved = _write(file, rows, earlier)
    except OSError as error:
        raise ConfigError(f"cannot write {file}: {error.strerror}. Choose another path.") from None
    return counts


def _said(case: CaseResult) -> list[str]:
    """The script that plays this case again. It is empty if the case ended in an error."""
    conversation = case.artifacts.get(CONVERSATION)
    if case.error or conversation is None:
        return []
    said = [turn["asked"] for turn in conversation["turns"] if turn["asked"] is not None]
    script = case.input.get("turns") if isinstance(case.input, dict) else None
    # The assistant may have ended a script early. A simulation declares only what it played.
    if not isinstance(script, list) or len(script) != conversation["declared_turns"]:
        return said
    if said and script[: len(said)] == said:
        return script
    return said


def _rows(
    run: Run, cases: Iterable[CaseResult], counts: SavedCounts, tagged: bool
) -> Iterator[Row]:
    causes = _causes(run) if tagged else {}
    for case in cases:
        turns = _said(case)
        if not turns:
            counts.unplayable += 1
            continue
        given = case.input if isinstance(case.input, dict) else {}
        row: Row = {"id": case.id, "input": given | {"turns": turns}}
        if case.expected is not None:
            row["expected"] = case.expected
        metadata = dict(case.metadata)
        if tagged:
            metadata["source"] = f"{run.id}/{case.id}"
        if case.id in causes:
            metadata["cause"] = causes[case.id]
        if metadata:
            row["metadata"] = metadata
        if case.group_id:
            row["group_id"] = case.group_id
        if run.repeats > 1:
            row["id"] = f"{case.id}-{case.repeat}"
            # Repeats of one case are not independent evidence, so they stay one cluster.
            row.setdefault("group_id", case.id)
        yield row


def _causes(run: Run) -> dict[str, str]:
    """The cause of each case that was assigned one. Of several, it is the first criterion's."""
    by_criterion = run.attachment("causes") or {}
    causes: dict[str, str] = {}
    for criterion in run.evaluators:
        assigned = by_criterion.get(criterion, {}).get("assigned", {})
        for case_id, cause in assigned.items():
            if cause is not None:
                causes.setdefault(case_id, cause)
    return causes


class _Seen:
    """The ids and inputs that a suite holds so far."""

    def __init__(self, file: Path | None) -> None:
        self.ids: set[str] = set()
        self.inputs: set[bytes] = set()
        if file is not None:
            for case in load_dataset(file):
                self.ids.add(case.id)
                self.inputs.add(_digest(case.input))


def _without_duplicates(rows: Iterable[Row], seen: _Seen, counts: SavedCounts) -> Iterator[Row]:
    """Only the input makes a duplicate, since people go on to edit a saved case's `expected`."""
    for row in rows:
        digest = _digest(row["input"])
        if digest in seen.inputs:
            counts.duplicates += 1
            continue
        free_id = row["id"]
        number = 1
        while free_id in seen.ids:  # Each day's log may number its conversations from 1.
            number += 1
            free_id = f"{row['id']}-{number}"
        seen.inputs.add(digest)
        seen.ids.add(free_id)
        yield row | {"id": free_id}


def _digest(input: Any) -> bytes:
    return hashlib.sha256(json.dumps(input, sort_keys=True).encode()).digest()


def _has_rows(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        return any(line.strip() for line in lines)


def _write(file: Path, rows: Iterator[Row], earlier: Path | None) -> int:
    """Write `rows` after those of `earlier`, and count them. With no rows, nothing changes."""
    first = next(rows, None)
    if first is None:
        return 0
    count = 0
    is_yaml = file.suffix.lower() in (".yaml", ".yml")
    with create_text(file, replacing_input=earlier is not None) as stream:
        if earlier is not None:
            stream.writelines([_yaml_list(earlier)] if is_yaml else _json_lines(earlier))
        for row in chain([first], rows):
            if is_yaml:
                yaml.safe_dump([row], stream, allow_unicode=True, sort_keys=False)
            else:
                stream.write(json.dumps(row, ensure_ascii=False) + "\n")
            count += 1
    return count


def _yaml_list(file: Path) -> str:
    """The file's text, if a case can follow it."""
    text = read_text(file).removesuffix("\n") + "\n"
    try:
        yaml.compose(f"{text}- more: 1\n", yaml.CSafeLoader)
    except yaml.YAMLError:
        raise ConfigError(
            f'cannot add to {file}: its cases do not each start with "- " at the margin. It was '
            "left as it is. Write it so, or choose another path."
        ) from None
    return text


def _json_lines(file: Path) -> Iterator[str]:
    """The file's lines as they are. A file in another form, such as CSV, is refused."""
    refusal = ConfigError(
        f"cannot add to {file}: only JSON Lines in UTF-8, or YAML, can be added to. It was left as "
        "it is. Save it in that form, or choose another path."
    )
    with file.open(encoding="utf-8-sig", newline="") as lines:
        try:
            for line in lines:
                if line.strip() and not isinstance(json.loads(line), dict):
                    raise refusal
                yield line if line.endswith(("\n", "\r")) else f"{line}\n"
        except ValueError:
            raise refusal from None
