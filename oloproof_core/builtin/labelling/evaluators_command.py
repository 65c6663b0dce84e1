"""`oloproof evaluators`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import yaml

from oloproof import ConfigError, Run, list_runs, load_run
from oloproof.plugin import (
    Labelling,
    count,
    create_text,
    json_option,
    listing,
    one_line,
    print_json,
    print_table,
    say,
    store_option,
    suggest,
)
from oloproof_core.builtin.labelling.examples import make_examples
from oloproof_core.builtin.labelling.labels_command import by_option

LARGEST_FILE = 2**20  # as for any YAML file that is read

_runs_option = click.option(
    "--run", "run_ids", metavar="RUN", multiple=True, help="Use only this run's outputs."
)


@click.group()
def evaluators() -> None:
    """List judges, validate one against labels, or teach it from them."""


@evaluators.command("list")
@store_option
@json_option
def list_(store: str | None, as_json: bool) -> None:
    """Every evaluator that a run used, newest first, with its status under its last policy."""
    seen = set()
    rows: list[tuple[list[str], Any]] = []
    for run in _runs([], store):
        for criterion, info in run.evaluators.items():
            if (info.id, criterion) not in seen:
                seen.add((info.id, criterion))
                found = run.judges.get(criterion)
                status = "validated" if found and found.validated else "not validated"
                status = status if info.uses_model else "needs no validation"
                rows.append(([info.id, criterion, status, run.id], found))
    if as_json:
        keys = ("id", "criterion", "status", "last_run", "agreement")
        values = [[*cells, found and asdict(found)] for cells, found in rows]
        print_json([dict(zip(keys, row, strict=True)) for row in values])
    else:
        headers = ["id", "criterion", "status", "last run", "agreement"]
        print_table(headers, [[*cells, _in_words(found) if found else ""] for cells, found in rows])


def _runs(run_ids: list[str], store: str | None) -> list[Run]:
    """Those that are named, or else all. With no store, `load_run` says so."""
    named = [load_run(run_id, store=store) for run_id in run_ids]
    return named or list_runs(store=store) or [load_run(store=store)]


def _find(runs: list[Run], reference: str) -> tuple[Run, str]:
    """By a criterion, an id or a prefix of one: the newest run that used it, and its criterion."""
    known = [(run, name, info.id) for run in runs for name, info in run.evaluators.items()]
    found = [each for each in known if each[1] == reference][:1]
    found = found or [each for each in known if each[2].startswith(reference)]
    ids = sorted({evaluator_id for _, _, evaluator_id in found})
    if len(ids) > 1:
        raise ConfigError(f'"{reference}" fits {listing(ids)}. Give more of the id.')
    if not found:
        hint = suggest(reference, sorted({name for _, name, _ in known}))
        raise ConfigError(f'no evaluator "{reference}" in the stored runs. {hint}')
    return found[0][:2]


def _in_words(found: Any) -> str:
    interval = f"{found.estimate:.3f} [{found.lower:.3f}, {found.upper:.3f}]"
    return f"{interval} on {count(found.n, 'label')}"


@evaluators.command()
@click.argument("reference", metavar="EVALUATOR_ID")
@by_option
@_runs_option
@click.option("--out", metavar="FILE", type=Path, help="Also write a file for a policy to name.")
@click.option("--policy", metavar="FILE", help="Sets the bar.  [default: its last run's]")
@click.option("--same-question", is_flag=True, help="Count labels given under another rubric too.")
@store_option
@json_option
def validate(
    reference: str,
    by: str,
    run_ids: list[str],
    out: Path | None,
    policy: str | None,
    same_question: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Measure a judge against the labels on its runs, and record the result.

    A criterion will do for the id, and means its newest judge. It exits 1 if the judge falls short.
    """
    _refuse_to_overwrite(out, "evaluator_id", "a validation")
    runs = _runs(run_ids, store)
    run, criterion = _find(runs, reference)
    labelling = Labelling(load_run(run.id, policy, store), criterion)
    report = labelling.validate(by=by, runs=runs if run_ids else (), same_question=same_question)
    is_validated = report.agreement.validated
    if out:
        _write_yaml(out, report.record)
    if as_json:
        more = {
            "disagreements": [each._asdict() for each in report.disagreements],
            "labellers": report.labellers and asdict(report.labellers),
            "notes": report.notes,
        }
        print_json(report.record | asdict(report.agreement) | more)
    else:
        _show(report)
        if out:
            then = " Commit it, and name it under `validations` in the policy."
            say(f"wrote {out}.{then if is_validated else ''}")
    raise click.exceptions.Exit(0 if is_validated else 1)


def _show(measured: Any) -> None:
    record, found, labellers = measured.record, measured.agreement, measured.labellers
    say(f"{record['evaluator_id']} ({record['criterion']})", "bold")
    say(f"labels by {listing(record['labelled_by'])}, on outputs of {listing(record['systems'])}")
    kappa = "undefined" if found.kappa is None else f"{found.kappa:.3f}"
    say(f"agreement {_in_words(found)}, kappa {kappa}")
    if found.failure_recall is not None:
        caught = f"{found.failure_recall:.3f} (at least {found.failure_recall_lower:.3f})"
        say(f"of people's fails, it catches {caught}")
    if labellers:
        say(str(labellers))
    say()
    _show_table(record["table"])
    if measured.disagreements:
        say(f"\n{count(len(measured.disagreements), 'disagreement')}", "bold")
        rows = [
            [*each[:4], one_line("; ".join(each.comments), 160)] for each in measured.disagreements
        ]
        print_table(["run", "case", "label", "judge", "comments"], rows)
    say()
    for note in measured.notes:
        say(f"note: {note}")
    if found.validated:
        say(f"validated: the lower limit of agreement meets the bar of {found.bar:g}.", "green")
    else:
        say(one_line(f"not validated at the bar of {found.bar:g}: {found.advice}"), "yellow")


def _show_table(table: dict[str, dict[str, int]]) -> None:
    verdicts = {label for label in table if not label.startswith("(")}
    for row in table.values():
        verdicts.update(row)
    columns = sorted(verdicts)
    rows = []
    for label, row in table.items():
        rows.append([f"label: {label}", *(row.get(verdict, 0) for verdict in columns)])
    print_table(["", *(f"judge: {verdict}" for verdict in columns)], rows)


@evaluators.command()
@click.argument("reference", metavar="EVALUATOR_ID")
@click.option("--out", metavar="FILE", type=Path, required=True, help="The YAML file to write.")
@click.option(
    "--most",
    metavar="N",
    type=click.IntRange(1),
    default=8,
    show_default=True,
    help="How many examples to take. Those with comments come first.",
)
@_runs_option
@store_option
def examples(reference: str, out: Path, most: int, run_ids: list[str], store: str | None) -> None:
    """Write the cases where a judge differs from people, for its option `examples`.

    The whole sample that they came from is then spent. The new judge is validated, and its rate
    corrected, only by labels on other cases.
    """
    _refuse_to_overwrite(out, "spent_cases", "a file of examples")
    runs = _runs(run_ids, store)
    run, criterion = _find(runs, reference)
    judge = run.evaluators[criterion]
    if not judge.uses_model:
        raise ConfigError(f"{judge.criterion} is judged by code, which takes no examples.")
    its_runs = [each for each in runs if each.evaluators.get(criterion) == judge]
    content = make_examples(its_runs, criterion, most)
    _write_yaml(out, content)
    spent = count(len(content["spent_cases"]), "case")
    say(f"wrote {count(len(content['examples']), 'example')} to {out}. {spent} are now spent.")
    say(f"Next: give the judge `examples: {out}`, run it, and label a fresh draw of other cases.")


def _refuse_to_overwrite(out: Path | None, key: str, what: str) -> None:
    if out and out.is_file() and f"{key}:".encode() not in out.read_bytes():
        raise ConfigError(f"{out} exists, and is not {what}. Choose another --out.")


def _write_yaml(path: Path, content: dict[str, Any]) -> None:
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
    if len(text) > LARGEST_FILE:
        raise ConfigError(f"{path} would be too large to read again. Use fewer cases for it.")
    with create_text(path) as file:
        file.write(text)
