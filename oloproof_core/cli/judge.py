"""`oloproof judge`."""

from pathlib import Path
from typing import Any

import click

from oloproof_core.api.run import load_run
from oloproof_core.cli.config import configured, judging_flags
from oloproof_core.cli.evaluating import evaluate_config, running
from oloproof_core.cli.options import json_option, run_argument, slice_option, store_option
from oloproof_core.cli.reporting import prepare_reports, report_option, write_reports
from oloproof_core.cli.summary import conclude


@click.command()
@run_argument
@click.argument("config", required=False)
@judging_flags
@report_option
@slice_option
@store_option
@json_option
def judge(
    run_id: str,
    config: str | None,
    resume: str | None,
    reports: list[Path],
    store: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Judge the stored outputs of RUN again, as a new run. The system is not called.

    The evaluators and the policy are those of CONFIG, by default oloproof.yaml, or of the flags.
    Without a policy, that of RUN holds if its metrics still exist.
    """
    stored = load_run(run_id, store=store)
    reporters = prepare_reports(reports)
    with running(store), configured(config, not flags["evaluators"], flags) as keys:
        keys |= {"dataset": stored, "system": None, "systems": None, "executor": None}
        keys |= {"early_stop": False, "baseline": flags["baseline"]}
        result = evaluate_config(keys, resume, store)
    write_reports(result, reporters)
    conclude(result, as_json)
