"""`oloproof export`."""

from pathlib import Path

import click

from oloproof_core.api.exporting import export_run
from oloproof_core.api.references import find_run
from oloproof_core.api.run import Run
from oloproof_core.cli.options import policy_option, run_argument, store_option
from oloproof_core.cli.terminal import say
from oloproof_core.errors import count
from oloproof_core.gate.checking import load_policy
from oloproof_core.gate.metadata import metadata_of


@click.command()
@run_argument
@click.option("--out", metavar="DIR", help="The folder to write.  [default: the run's id]")
@click.option("--no-text", is_flag=True, help="Leave out all that was said, to commit the folder.")
@policy_option
@store_option
def export(
    run_id: str, out: str | None, no_text: bool, policy: str | None, store: str | None
) -> None:
    """Write a run as a folder of JSON files, which serves wherever a RUN is read.

    With --no-text it holds only ids, digests, verdicts, measurements, groups, and the metadata
    that the policy and the run's slices name.
    """
    stored = find_run(run_id, store)
    chosen = None
    if policy is not None:  # It may be the policy that this run is to be the baseline for.
        chosen = load_policy(policy, stored.record, lambda: metadata_of(stored), may_compare=True)
    run = Run(stored, chosen)
    written = export_run(run, Path(out or stored.id), with_text=not no_text)
    *first, last = map(str, written)
    say(f"wrote {', '.join(first)} and {last}")
    if run.errors:
        lacking = count(sum(run.errors.values()), "case")
        say(f"note: it has {lacking} with no verdict, and so makes a weak baseline", "yellow")
