"""`oloproof history`."""

import click

from oloproof_core.api.history import HistoryPoint, list_runs, metric_history
from oloproof_core.api.result import as_json as metric_as_json
from oloproof_core.cli.config import pairs
from oloproof_core.cli.options import json_option, store_option
from oloproof_core.cli.runs import local_time
from oloproof_core.cli.tables import interval_cells
from oloproof_core.cli.terminal import one_line, print_json, print_table, say
from oloproof_core.errors import ConfigError, suggest


@click.command()
@click.argument("metric", required=False)
@click.option("--tag", "tags", metavar="KEY=VALUE", multiple=True, help="Only runs with this tag.")
@store_option
@json_option
def history(metric: str | None, tags: list[str], store: str | None, as_json: bool) -> None:
    """Show a metric over the finished runs, oldest first. By default, every metric.

    METRIC may also be a measurement, such as latency.p95.
    """
    runs = list_runs(pairs("--tag", tags, as_text=True), store)
    found = metric_history(runs, metric)
    if metric and runs and not found:
        known = [*runs[0].metrics, *runs[0].measurements]
        raise ConfigError(f'no finished run has the metric "{metric}". {suggest(metric, known)}')
    if as_json:
        print_json({name: [_as_data(point) for point in points] for name, points in found.items()})
        return
    if not found:
        say("No finished run is stored here" + (" with those tags." if tags else "."))
    headers = ["run", "started", "commit", "system", "estimate [interval]", "observed", "missing"]
    for number, (name, points) in enumerate(found.items()):
        say(("\n" if number else "") + one_line(name), "bold")
        print_table([*headers, "changed"], [_row(point) for point in points])


def _row(point: HistoryPoint) -> list[object]:
    run = point.run
    changed = []
    if point.suite_changed:
        changed.append("suite")
    if point.evaluator_changed:
        changed.append("evaluator")
    about = [run.id, local_time(run.created), run.tags.get("commit", "")[:7], run.system]
    interval = interval_cells(point.metric, signed=point.metric.kind == "preference")
    return [*about, *interval, ", ".join(changed)]


def _as_data(point: HistoryPoint) -> dict[str, object]:
    return {
        "run": point.run.id,
        "created": point.run.created,
        "tags": point.run.tags,
        "metric": metric_as_json(point.metric),
        "suite_changed": point.suite_changed,
        "evaluator_changed": point.evaluator_changed,
    }
