"""`oloproof run`."""

from pathlib import Path
from typing import Any

import click

from oloproof_core.cli.config import configured, judging_flags, pairs
from oloproof_core.cli.evaluating import evaluate_config, running
from oloproof_core.cli.options import json_option, slice_option, store_option
from oloproof_core.cli.reporting import prepare_reports, report_option, write_reports
from oloproof_core.cli.summary import conclude
from oloproof_core.errors import ConfigError


@click.command()
@click.argument("config", required=False)
@click.option("--dataset", metavar="FILE", help="Cases, or a log of conversations.")
@click.option("--format", metavar="NAME", help="The dataset's format, such as chat or otlp.")
@click.option("--field", "fields", metavar="KEY=COLUMN", multiple=True, help="Map a column.")
@click.option("--encoding", metavar="NAME", help="The dataset's encoding, if not UTF-8.")
@click.option("--skip-malformed", is_flag=True, help="Count malformed rows as missing cases.")
@click.option("--dataset-option", metavar="KEY=VALUE", multiple=True, help="A format's option.")
@click.option("--system", metavar="MODULE:NAME", help="A system in Python, or '{TYPE: ...}'.")
@judging_flags
@click.option("--repeats", type=int, help="Run each case this often.")
@click.option("--executor", metavar="NAME", help="Such as dask, or '{dask: ADDRESS}'.")
@click.option("--early-stop/--no-early-stop", default=None, help="Stop once the gate is decided.")
@click.option("--seed", type=int, help="Shuffles the cases for --early-stop.")
@report_option
@slice_option
@store_option
@json_option
def run(
    config: str | None,
    resume: str | None,
    reports: list[Path],
    store: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Run a system on its cases, judge them and gate the result.

    CONFIG is oloproof.yaml by default, and flags override its keys. With both --dataset and
    --judge, no such file is read unless it is named.

    \b
        oloproof run --baseline baseline/ --report report.html
        oloproof run --dataset log.jsonl --format chat --judge conversation_completeness
    """
    if config and Path(config).suffix.lower() in (".jsonl", ".json", ".csv"):
        flags["dataset"] = flags["dataset"] or config
        config = None
    reading = _take_reading_flags(flags)
    needs_config = not (flags["dataset"] and flags["evaluators"])
    if flags["dataset"] and (config or needs_config):
        flags["dataset"] = Path(flags["dataset"]).absolute()
    reporters = prepare_reports(reports)

    with running(store), configured(config, needs_config, flags) as keys:
        dataset = keys["dataset"]
        if dataset is None:
            raise ConfigError('give it a "dataset".')
        if reading:
            written = dataset if isinstance(dataset, dict) else {"path": dataset}
            keys["dataset"] = written | reading
        result = evaluate_config(keys, resume, store)
    write_reports(result, reporters)
    conclude(result, as_json)


def _take_reading_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """Remove the flags that say how the dataset is read, and give those that were set."""
    reading = {key: flags.pop(key) for key in ("format", "encoding", "skip_malformed")}
    reading["fields"] = pairs("--field", flags.pop("fields"))
    given = {key: value for key, value in reading.items() if value}
    return given | pairs("--dataset-option", flags.pop("dataset_option"))
