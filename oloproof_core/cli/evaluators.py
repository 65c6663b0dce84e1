"""`oloproof evaluators`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import yaml

from oloproof_core.api.run import Run
from oloproof_core.cli.labels import by_option
from oloproof_core.cli.options import json_option, store_option
from oloproof_core.cli.terminal import one_line, print_json, print_table, say
from oloproof_core.contracts.records import EvaluatorInfo
from oloproof_core.errors import ConfigError, count, listing
from oloproof_core.gate.checking import load_policy
from oloproof_core.gate.metadata import metadata_of
from oloproof_core.gate.policy import stored_policy
from oloproof_core.inputs.text import create_text
from oloproof_core.labels.agreement import Agreement
from oloproof_core.labels.examples import make_examples
from oloproof_core.labels.labellers import LabellerAgreement, labeller_agreement
from oloproof_core.labels.status import recorded_agreement
from oloproof_core.labels.validation import Measured, evaluators_of, find_evaluator, measure
from oloproof_core.limits import MAX_YAML_SIZE
from oloproof_core.store.labels import save_validation
from oloproof_core.store.store import Store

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
    rows: list[tuple[list[str], Agreement | None]] = []
    for run, info in evaluators_of(Store(store).runs()):
        if (info.id, info.criterion) not in seen:
            seen.add((info.id, info.criterion))
            found = Run(run).judges.get(info.criterion)
            rows.append(([info.id, info.criterion, _status(info, found), run.id], found))
    if as_json:
        keys = ("id", "criterion", "status", "last_run", "agreement")
        values = [[*cells, found and asdict(found)] for cells, found in rows]
        print_json([dict(zip(keys, row, strict=True)) for row in values])
    else:
        headers = ["id", "criterion", "status", "last run", "agreement"]
        print_table(headers, [[*cells, _in_words(found) if found else ""] for cells, found in rows])


def _status(info: EvaluatorInfo, found: Agreement | None) -> str:
    if not info.uses_model:
        return "needs no validation"
    return "validated" if found and found.validated else "not validated"


def _in_words(found: Agreement) -> str:
    interval = f"{found.estimate:.3f} [{found.lower:.3f}, {found.upper:.3f}]"
    return f"{interval} on {count(found.n, 'label')}"


@evaluators.command()
@click.argument("reference", metavar="EVALUATOR_ID")
@by_option
@_runs_option
@click.option("--out", metavar="FILE", type=Path, help="Also write a file for a policy to name.")
@click.option("--policy", metavar="FILE", help="Sets the bar.  [default: its last run's]")
@store_option
@json_option
def validate(
    reference: str,
    by: str,
    run_ids: list[str],
    out: Path | None,
    policy: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Measure a judge against the labels on its runs, and record the result.

    A criterion will do for the id, and means its newest judge. It exits 0 whatever the result:
    the gate is what blocks.
    """
    _refuse_to_overwrite(out, "evaluator_id", "a validation")
    opened = Store(store)
    runs = [opened.find(run_id) for run_id in run_ids] or opened.runs()
    run, judge = find_evaluator(runs, reference)
    chosen = stored_policy(run.record)
    if policy:
        chosen = load_policy(policy, run.record, lambda: metadata_of(run), may_compare=True)

    measured = measure(runs, judge, by)
    found = recorded_agreement(judge, measured.validation, chosen.bars)
    classes = [output.labelled.classes(judge.scale) for output in measured.outputs]
    labellers = labeller_agreement(classes, chosen.confidence_level)
    save_validation(opened, measured.validation)
    record = measured.validation.model_dump(mode="json", exclude_none=True)
    if out:
        _write_yaml(out, record)

    if as_json:
        more = {
            "disagreements": [each._asdict() for each in measured.disagreements],
            "labellers": labellers and asdict(labellers),
            "notes": measured.notes,
        }
        print_json(record | asdict(found) | more)
        return
    _show(measured, found, labellers)
    if out:
        then = " Commit it, and name it under `validations` in the policy."
        say(f"wrote {out}.{then if found.validated else ''}")


def _show(measured: Measured, found: Agreement, labellers: LabellerAgreement | None) -> None:
    validation = measured.validation
    say(f"{validation.evaluator_id} ({validation.criterion})", "bold")
    say(f"labels by {listing(validation.labelled_by)}, on outputs of {listing(validation.systems)}")
    kappa = "undefined" if found.kappa is None else f"{found.kappa:.3f}"
    say(f"agreement {_in_words(found)}, kappa {kappa}")
    if found.failure_recall is not None:
        caught = f"{found.failure_recall:.3f} (at least {found.failure_recall_lower:.3f})"
        say(f"of people's fails, it catches {caught}")
    if labellers:
        say(str(labellers))
    say()
    _show_table(validation.table)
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
    opened = Store(store)
    runs = [opened.find(run_id) for run_id in run_ids] or opened.runs()
    _, judge = find_evaluator(runs, reference)
    if not judge.uses_model:
        raise ConfigError(f"{judge.criterion} is judged by code, which takes no examples.")
    content = make_examples(runs, judge, most)
    _write_yaml(out, content)
    spent = count(len(content["spent_cases"]), "case")
    say(f"wrote {count(len(content['examples']), 'example')} to {out}. {spent} are now spent.")
    say(f"Next: give the judge `examples: {out}`, run it, and label a fresh draw of other cases.")


def _refuse_to_overwrite(out: Path | None, key: str, what: str) -> None:
    if out and out.is_file() and f"{key}:".encode() not in out.read_bytes():
        raise ConfigError(f"{out} exists, and is not {what}. Choose another --out.")


def _write_yaml(path: Path, content: dict[str, Any]) -> None:
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
    if len(text) > MAX_YAML_SIZE:
        raise ConfigError(f"{path} would be too large to read again. Use fewer cases for it.")
    with create_text(path) as file:
        file.write(text)
