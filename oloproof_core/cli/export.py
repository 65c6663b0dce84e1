"""`oloproof export`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from oloproof_core.api.run import load_run
from oloproof_core.cli.options import policy_option, run_argument, store_option
from oloproof_core.cli.terminal import say
from oloproof_core.contracts.data import as_data, printable
from oloproof_core.errors import ConfigError
from oloproof_core.inputs.text import create_text


@click.command()
@run_argument
@click.option("--out", metavar="DIR", help="The folder to write.  [default: the run's id]")
@policy_option
@store_option
def export(run_id: str, out: str | None, policy: str | None, store: str | None) -> None:
    """Write run.json, with metrics and the gate, and cases.jsonl, with a case a line."""
    run = load_run(run_id, policy, store)
    summary, cases = (Path(out or run.id, name) for name in ("run.json", "cases.jsonl"))
    if cases.exists() and not summary.exists():
        raise ConfigError(f"{cases} exists, and is not from an export. Choose another --out.")
    text = as_data(run.to_dict())
    with create_text(summary) as file:
        file.write(text + "\n")
    with create_text(cases) as file:
        for case in run.iter_cases():
            file.write(printable(json.dumps(asdict(case), ensure_ascii=False)) + "\n")
    say(f"wrote {summary} and {cases}")
