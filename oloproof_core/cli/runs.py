"""`oloproof runs`."""

from datetime import UTC, datetime

import click

from oloproof_core.api.run import Run, evidence_of
from oloproof_core.api.store import delete_run, list_runs
from oloproof_core.cli.options import json_option, store_option
from oloproof_core.cli.terminal import local_time, print_json, print_table, say
from oloproof_core.contracts.records import Status
from oloproof_core.errors import ConfigError, count
from oloproof_core.store.housekeeping import clear_judge_cache, compact
from oloproof_core.store.store import Store

_IN_JSON = {"id", "created", "status", "stop_reason", "system", "suite", "judged_from", "tags"}


@click.group(invoke_without_command=True)
@store_option
@json_option
@click.pass_context
def runs(context: click.Context, store: str | None, as_json: bool) -> None:
    """List stored runs with their decisions, newest first."""
    context.obj = store
    if context.invoked_subcommand:
        return
    found = list_runs(store=store)
    if as_json:
        print_json([_as_data(run) for run in found])
    elif found:
        headers = ["id", "started", "status", "system", "cases", "dataset", "decision", "tags"]
        print_table(headers, [_row(run) for run in found])
    else:
        say("No runs are stored here. Start one with `oloproof run`.")


def _decision(run: Run) -> str | None:
    """As it is today, with the labels and validations that exist now."""
    if run.status is Status.RUNNING:
        return None
    try:
        gate = run.gate
    except ConfigError:  # Such as a plugin that is gone. `oloproof gate` says which.
        return "unknown"
    return f"{gate.action} (exit {gate.exit_code})" if gate else None


def _as_data(run: Run) -> dict[str, object]:
    record = evidence_of(run).run.record
    return record.model_dump(mode="json", include=_IN_JSON) | {"decision": _decision(run)}


def _row(run: Run) -> list[object]:
    record = evidence_of(run).run.record
    system = str(run.system)
    if record.imported_from:
        system += f", from {record.imported_from}"
    elif record.judged_from:
        system += ", judged again"
    tags = run.tags | ({"commit": run.tags["commit"][:7]} if "commit" in run.tags else {})
    about = [run.id, local_time(run.created), run.status, system, run.n_cases, run.suite.source]
    return [*about, _decision(run) or "", " ".join(f"{key}={tags[key]}" for key in tags)]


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
    """Delete runs, with their judges' cached replies. Labels and validations are kept.

    With both --keep and --older-than, a run goes only if both say so. They spare the baseline of
    a run that stays.
    """
    by_rule = keep is not None or older_than is not None
    if (references and by_rule) or not (references or by_rule or judge_cache):
        raise ConfigError("say what to delete: either runs, or --keep and --older-than.")
    opened = Store(store or outer_store)
    doomed = {opened.find_id(reference) for reference in references}
    if by_rule:
        for run in opened.runs()[keep:]:
            age = datetime.now(UTC) - datetime.fromisoformat(run.record.created)
            is_old = age.total_seconds() / 86400 >= (older_than or 0)
            if is_old and run.record.status is not Status.RUNNING:
                doomed.add(run.id)
        staying = [run.record for run in opened.runs() if run.id not in doomed]
        doomed -= {record.baseline_id for record in staying}
    for run_id in sorted(doomed):
        delete_run(run_id, opened.folder)
    if judge_cache:
        clear_judge_cache(opened)
    compact(opened)
    say(f"deleted {count(len(doomed), 'run')}" + (" and the judge cache" if judge_cache else ""))
