"""`oloproof inspect`."""

from collections.abc import Callable, Iterable
from dataclasses import asdict

import click

from oloproof_core.api.run import Run, load_run
from oloproof_core.cli.cases import show_case, show_judgments, verdict
from oloproof_core.cli.options import json_option, run_argument, slice_option, store_option
from oloproof_core.cli.summary import show
from oloproof_core.cli.terminal import one_line, print_json, say
from oloproof_core.contracts.case import CaseResult, Judgment
from oloproof_core.errors import ConfigError, count


@click.command()
@run_argument
@click.option("--case", "case_id", metavar="ID", help="One case in full.")
@click.option("--failures", is_flag=True, help="List the cases that failed a criterion.")
@click.option("--missing", is_flag=True, help="List the cases that lack a judgment, and why.")
@click.option("--flaky", is_flag=True, help="List the cases whose repeats disagree.")
@click.option("--all", "everything", is_flag=True, help="List every case.")
@slice_option
@store_option
@json_option
def inspect(
    run_id: str,
    case_id: str | None,
    failures: bool,
    missing: bool,
    flaky: bool,
    everything: bool,
    slices: list[str],
    store: str | None,
    as_json: bool,
) -> None:
    """Read a stored run: its summary, a list of its cases, or one case."""
    if sum([case_id is not None, failures, missing, flaky, everything]) > 1:
        raise ConfigError("give one of --case, --failures, --missing, --flaky and --all.")
    run = load_run(run_id, store=store)
    if case_id is not None:
        _case(run, case_id, as_json)
    elif failures:
        failed = (case for case in run.iter_cases() if case.failed)
        _list(run, failed, "failing", as_json, lambda judgment: judgment.passed is False)
    elif missing:
        lacking = (case for case in run.iter_cases() if case.missing)
        _list(run, lacking, "missing", as_json, lambda judgment: bool(judgment.missing))
    elif flaky:
        ids = {case_id for found in run.flaky().values() for case_id in found}
        _list(run, (case for case in run.iter_cases() if case.id in ids), "flaky", as_json, bool)
    elif everything:
        _list(run, run.iter_cases(), "stored", as_json, bool)
    else:
        show(run, as_json, slices)


def _case(run: Run, case_id: str, as_json: bool) -> None:
    repeats = [run.case(case_id, repeat) for repeat in range(1, run.repeats + 1)]
    if as_json:
        print_json(asdict(repeats[0]) | {"later_repeats": [asdict(case) for case in repeats[1:]]})
        return
    for case in repeats:
        say(f"case {_name(run, case)} of {run.id}", "bold")
        show_case(case)
        show_judgments(case, run.evaluators)


def _name(run: Run, case: CaseResult) -> str:
    return one_line(case.id) + (f" (repeat {case.repeat})" if run.repeats > 1 else "")


def _list(
    run: Run,
    cases: Iterable[CaseResult],
    kind: str,
    as_json: bool,
    tell: Callable[[Judgment], bool],
) -> None:
    if as_json:
        print_json([asdict(case) for case in cases])
        return
    ids = set()
    for case in cases:
        ids.add(case.id)
        told = (
            f"{name}: {verdict(found)}" for name, found in case.judgments.items() if tell(found)
        )
        say(f"{_name(run, case)}  {'; '.join(told)}")
    hint = f" Read one with `oloproof inspect {run.id} --case ID`." if ids else ""
    say(f"{count(len(ids), f'{kind} case')} of {run.n_cases:,}.{hint}", "bold")
