"""`oloproof run`."""

from pathlib import Path
from typing import Any

import click

from oloproof_core.api.dry_run import forecast
from oloproof_core.cli.config import configured
from oloproof_core.cli.evaluation import judging_flags, plan_project, result_of, running
from oloproof_core.cli.flags import flags_for, pairs
from oloproof_core.cli.report_files import check_reports, prepare_reports, write_reports
from oloproof_core.cli.summary import conclude, show_forecast
from oloproof_core.contracts.doubt import NO_BASELINE
from oloproof_core.contracts.records import RunRecord
from oloproof_core.errors import ConfigError
from oloproof_core.gate.policy import Policy, read_policy, stored_policy
from oloproof_core.inputs.dataset_spec import as_suite
from oloproof_core.inputs.text import kind_of
from oloproof_core.running.options import declared
from oloproof_core.running.run_plan import RunPlan
from oloproof_core.running.threads import run_blocking
from oloproof_core.store.store import Store


@click.command()
@click.argument("config", required=False)
@click.option("--dataset", metavar="FILE", help="Cases, or a log of conversations.")
@click.option("--format", metavar="NAME", help="The dataset's format, such as chat or otlp.")
@click.option("--field", "fields", metavar="KEY=COLUMN", multiple=True, help="Map a column.")
@click.option("--encoding", metavar="NAME", help="The dataset's encoding, if not UTF-8.")
@click.option("--skip-malformed", is_flag=True, help="Count malformed rows as missing cases.")
@click.option("--dataset-option", metavar="KEY=VALUE", multiple=True, help="A format's option.")
@click.option("--system", metavar="MODULE:NAME", help="A system in Python, or '{TYPE: ...}'.")
@flags_for((key, option) for key, option in declared().items() if option.needs_system)
@click.option(
    "--dry-run", is_flag=True, help="Check everything and estimate the work. Run nothing."
)
@judging_flags
def run(
    config: str | None,
    reports: list[Path],
    as_json: bool,
    dry_run: bool,
    no_policy: bool,
    **flags: Any,
) -> None:
    """Run a system on its cases, judge them and gate the result.

    CONFIG is oloproof.yaml by default. Each flag overrides one of its keys, and the others hold.

    \b
        oloproof run --baseline baseline/ --report report.html
        oloproof run --dataset log.jsonl --format chat --judge conversation_completeness
    """
    if config and kind_of(Path(config)) in (".jsonl", ".json", ".csv"):
        flags["dataset"] = flags["dataset"] or config
        config = None
    reading = _take_reading_flags(flags)
    stands_alone = bool(flags["dataset"] and flags["evaluators"]) and config is None
    reporters = prepare_reports(reports)

    with running(flags["store"]), configured(config, flags, needed=not stands_alone) as keys:
        dataset = keys["dataset"]
        if reading and dataset is not None:
            keys["dataset"] = (
                dataset if isinstance(dataset, dict) else {"path": dataset}
            ) | reading
        if stands_alone and not flags["system"]:
            # The command names recordings and how to judge them, so it is not about the system.
            keys["dataset"] = as_suite(keys["dataset"])
            if keys["dataset"].has_recordings:
                keys |= {"system": None, "systems": None, "baseline": flags["baseline"]}
                keys["repeats"] = flags["repeats"]
        keys |= {"policy": None} if no_policy else {}
        if flags["resume"]:
            earlier = Store(flags["store"]).find(flags["resume"]).record
            keys["repeats"] = flags["repeats"] or earlier.repeats
            if keys["policy"] and not flags["policy"]:
                keys["policy"] = _the_same_policy(read_policy(keys["policy"]), earlier)
        planned = plan_project(keys, dry_run)
        check_reports(reporters)
        forecasts = run_blocking(forecast(planned)) if dry_run else []
        result = None if dry_run else result_of(planned, keys)
    if result is None:
        show_forecast(forecasts, as_json)
        return
    write_reports(result, reporters)
    plans = [side for side in planned.candidates.values() if isinstance(side, RunPlan)]
    conclude(result, as_json, chosen=plans[0].chosen if plans else None)


def _the_same_policy(policy: Policy, earlier: RunRecord) -> Policy:
    """The project's policy does not quietly replace one that --policy gave, nor an earlier text."""
    then = stored_policy(earlier)
    is_moot = {NO_BASELINE} if earlier.baseline_id else set()
    accepts_more = set(policy.accept) - is_moot - set(then.accept)
    differs = policy.model_dump(exclude={"accept"}) != then.model_dump(exclude={"accept"})
    if then.rules and (accepts_more or differs):
        raise ConfigError(
            f"{earlier.id} began under another policy than what is now in {policy.name}. "
            "Say which is to decide it, with --policy."
        )
    return policy.accepting(then.accept)


def _take_reading_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """Remove the flags that say how the dataset is read, and give those that were set."""
    reading = {key: flags.pop(key) for key in ("format", "encoding", "skip_malformed")}
    reading["fields"] = pairs("--field", flags.pop("fields"))
    given = {key: value for key, value in reading.items() if value}
    return given | pairs("--dataset-option", flags.pop("dataset_option"))
