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
from oloproof_core.errors import ConfigError, count, listing
from oloproof_core.gate.assessment import agreement_under
from oloproof_core.gate.policy import Policy, load_policy
from oloproof_core.inputs.text import create_text
from oloproof_core.labels.agreement import Agreement
from oloproof_core.labels.validation import Measured, evaluators_of, find_evaluator, measure
from oloproof_core.store.labels import save_validation
from oloproof_core.store.store import Store


@click.group()
def evaluators() -> None:
    """List judges, or validate one against labels."""


@evaluators.command("list")
@store_option
@json_option
def list_(store: str | None, as_json: bool) -> None:
    """Every evaluator that a run used, newest first, with its status under its last policy."""
    opened = Store(store)
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for run, info in evaluators_of(opened.runs()):
        if (info.id, info.criterion) in rows:
            continue
        found = Run(run).judges.get(info.criterion)
        status = "validated" if found and found.validated else "not validated"
        rows[info.id, info.criterion] = {
            "id": info.id,
            "criterion": info.criterion,
            "status": status if info.uses_model else "needs no validation",
            "last_run": run.id,
            "agreement": found,
        }
    if as_json:
        print_json(
            [r | {"agreement": r["agreement"] and asdict(r["agreement"])} for r in rows.values()]
        )
    else:
        lines = ((r | {"agreement": _words(r["agreement"])}).values() for r in rows.values())
        print_table(["id", "criterion", "status", "last run", "agreement"], map(list, lines))


def _words(found: Agreement | None) -> str:
    if found is None:
        return ""
    return (
        f"{found.estimate:.3f} [{found.lower:.3f}, {found.upper:.3f}] on {count(found.n, 'label')}"
    )


@evaluators.command()
@click.argument("reference", metavar="EVALUATOR_ID")
@by_option
@click.option("--run", "run_ids", metavar="RUN", multiple=True, help="Use only this run's outputs.")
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
    if out and out.is_file() and b"evaluator_id:" not in out.read_bytes():
        raise ConfigError(f"{out} exists, and is not a validation. Choose another --out.")
    opened = Store(store)
    runs = [opened.find(run_id) for run_id in run_ids] or opened.runs()
    run, judge = find_evaluator(runs, reference)
    rules = (
        load_policy(policy, run.record.evaluators, run.record.repeats, True)
        if policy
        else Policy(**run.record.policy or {})
    )
    measured = measure(opened, runs, judge, by)
    record = measured.validation.model_dump(mode="json", exclude_none=True)
    found = agreement_under(rules, measured.validation)
    save_validation(opened, measured.validation)
    if out:
        with create_text(out) as file:
            yaml.safe_dump(record, file, sort_keys=False, allow_unicode=True)
    if as_json:
        cases = [each._asdict() for each in measured.disagreements]
        print_json(record | asdict(found) | {"disagreements": cases, "notes": measured.notes})
        return
    _show(measured, found)
    if out:
        then = " Commit it, and name it under `validations` in the policy."
        say(f"wrote {out}.{then if found.validated else ''}")


def _show(measured: Measured, found: Agreement) -> None:
    validation, table = measured.validation, measured.validation.table
    say(f"{validation.evaluator_id} ({validation.criterion})", "bold")
    say(f"labels by {listing(validation.labelled_by)}, on outputs of {listing(validation.systems)}")
    kappa = "undefined" if found.kappa is None else f"{found.kappa:.3f}"
    say(f"agreement {_words(found)}, kappa {kappa}\n")
    verdicts = sorted({*table, *(verdict for row in table.values() for verdict in row)})
    print_table(
        ["", *(f"judge: {verdict}" for verdict in verdicts)],
        ([f"label: {label}", *(row.get(v, 0) for v in verdicts)] for label, row in table.items()),
    )
    if measured.disagreements:
        say(f"\n{count(len(measured.disagreements), 'disagreement')}", "bold")
        print_table(["run", "case", "label", "judge"], measured.disagreements)
    say()
    for note in measured.notes:
        say(f"note: {note}")
    if found.validated:
        say(f"validated: the lower limit of agreement meets the bar of {found.bar:g}.", "green")
    else:
        say(one_line(f"not validated at the bar of {found.bar:g}: {found.advice}"), "yellow")
