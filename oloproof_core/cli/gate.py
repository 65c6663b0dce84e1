"""`oloproof gate`."""

import click

from oloproof_core.api.comparison import behind, load_result
from oloproof_core.cli.options import (
    json_option,
    policy_option,
    run_argument,
    slice_option,
    store_option,
)
from oloproof_core.cli.summary import conclude
from oloproof_core.cli.terminal import say
from oloproof_core.errors import ConfigError


@click.command()
@run_argument
@policy_option
@slice_option
@store_option
@json_option
def gate(
    run_id: str, policy: str | None, slices: list[str], store: str | None, as_json: bool
) -> None:
    """Decide on a stored run, with the labels and validations that exist now.

    A run that was made with --baseline is decided with that baseline.
    """
    run = load_result(run_id, None, policy, store)
    if run.gate is None:
        baseline_id = behind(run).run.record.baseline_id
        compare = f", or use `oloproof compare {run.id} {baseline_id}`" if baseline_id else ""
        raise ConfigError(
            f"{run.id} has no policy that decides on one run. Give --policy FILE{compare}."
        )
    if policy is None:
        say("By the policy as it was when the run began. For today's, give --policy.", err=True)
    conclude(run, as_json, slices)
