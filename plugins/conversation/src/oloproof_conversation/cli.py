"""`oloproof scripts`."""

from pathlib import Path

import click

from oloproof import load_run
from oloproof.plugin import printable, run_argument, store_option
from oloproof_conversation.saved_scripts import save

CHECKLIST = (
    "This suite is a checklist, and no sample of traffic: its pass rate says nothing of other "
    "conversations. Gate it with `max_failures: 0`."
)


@click.command()
@run_argument
@click.option("--out", required=True, metavar="FILE", help="The JSONL or YAML dataset to write.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@click.option("--failures", is_flag=True, help="Save only the conversations that failed.")
@click.option(
    "--case", "case_ids", multiple=True, metavar="ID", help="Save only this case. Repeatable."
)
@click.option("--append", is_flag=True, help="Add those that the file does not hold yet.")
@store_option
def scripts(
    run_id: str,
    out: str,
    force: bool,
    failures: bool,
    case_ids: tuple[str, ...],
    append: bool,
    store: str | None,
) -> None:
    """Save the user's side of a run's conversations as scripts."""
    run = load_run(run_id, store=store)
    counts = save(
        run, Path(out), overwrite=force, failures=failures, append=append, case_ids=case_ids
    )
    click.echo(printable(f"scripts saved to {out}: {counts.saved}"))
    if counts.unplayable:
        click.echo(f"left out, with an error or with no turn by the user: {counts.unplayable}")
    if counts.duplicates:
        click.echo(f"left out, as duplicates: {counts.duplicates}")
    if failures and counts.saved + counts.duplicates + counts.unplayable == 0:
        click.echo(f"{run.id} has no failures, so nothing was written.")
    elif failures:
        click.echo(CHECKLIST)
