"""`oloproof write-back`."""

import json

import click

from oloproof import load_run
from oloproof.plugin import printable, run_argument, store_option
from oloproof_traces.feedback import write_back


@click.command("write-back")
@run_argument
@click.option("--tracking-uri", metavar="URI", help="MLflow's.  [default: $MLFLOW_TRACKING_URI]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@store_option
def command(run_id: str, tracking_uri: str | None, as_json: bool, store: str | None) -> None:
    """Send a run's judgments to MLflow, as feedback on each session's first trace."""
    run = load_run(run_id, store=store)
    written = write_back(run, tracking_uri)
    if as_json:
        click.echo(json.dumps(written._asdict()))
        return
    click.echo(f"judgments written to MLflow: {written.added} added, {written.updated} updated")
    for session in written.not_found:
        click.echo(printable(f"not written, as MLflow lacks its first trace: {session}"))
