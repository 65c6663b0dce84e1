"""`oloproof runs`."""

from datetime import UTC, datetime

import click

from oloproof_core.cli.options import json_option, store_option
from oloproof_core.cli.terminal import print_json, print_table, say
from oloproof_core.contracts.records import RunRecord, Status
from oloproof_core.errors import ConfigError, count
from oloproof_core.store.housekeeping import clear_judge_cache, compact
from oloproof_core.store.store import NoStore, Store


@click.group(invoke_without_command=True)
@store_option
@json_option
@click.pass_context
def runs(context: click.Context, store: str | None, as_json: bool) -> None:
    """List stored runs, newest first."""
    context.obj = store
    if context.invoked_subcommand:
        return
    try:
        records = [run.record for run in Store(store).runs()]
    except NoStore:
        records = []
    if as_json:
        shown = {"id", "created", "status", "stop_reason", "system", "suite", "judged_from"}
        print_json([record.model_dump(mode="json", include=shown) for record in records])
    elif records:
        print_table(["id", "started", "status", "system", "cases", "dataset"], map(_row, records))
    else:
        say("No runs are stored here. Start one with `oloproof run`.")


def _row(run: RunRecord) -> list[object]:
    started = f"{datetime.fromisoformat(run.created).astimezone():%Y-%m-%d %H:%M}"
    system = f"{run.system}, judged again" if run.judged_from else run.system
    return [run.id, started, run.status, system, run.n_cases, run.suite.source]


@runs.command()
@click.argument("references", metavar="[RUN]...", nargs=-1)
@click.option("--keep", metavar="N", type=click.IntRange(0), help="All but the newest N.")
@click.option("--older-than", metavar="DAYS", type=click.FloatRange(0), help="Those this old.")
@click.option("--judge-cache", is_flag=True, help="Judges' cached replies.")
@store_option
@click.pass_obj
def delete(
    outer_store: str | None,
    references: list[str],
    keep: int | None,
    older_than: float | None,
    judge_cache: bool,
    store: str | None,
) -> None:
    """Delete runs. Labels and validations are kept.

    With both --keep and --older-than, a run goes only if both say so.
    """
    by_rule = keep is not None or older_than is not None
    if not (references or by_rule or judge_cache) or (references and by_rule):
        raise ConfigError("say what to delete: either runs, or --keep and --older-than.")
    opened, now = Store(store or outer_store), datetime.now(UTC)
    doomed = {opened.find_id(reference) for reference in references}
    for stored in opened.runs()[keep:] if by_rule else ():
        run = stored.record
        days = (now - datetime.fromisoformat(run.created)).total_seconds() / 86400
        if days >= (older_than or 0) and run.status is not Status.RUNNING:
            doomed.add(run.id)
    for run_id in sorted(doomed):
        opened.delete_run(run_id)
    if judge_cache:
        clear_judge_cache(opened)
    compact(opened)
    say(f"deleted {count(len(doomed), 'run')}{' and the judge cache' * judge_cache}")
