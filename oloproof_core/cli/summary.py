"""A result on the terminal: metrics, then what to know, then the gate."""

from collections.abc import Sequence
from typing import NoReturn

import click

from oloproof_core.api.comparison import Comparison
from oloproof_core.api.result import metrics_as_json
from oloproof_core.api.run import Run
from oloproof_core.api.variants import Variants
from oloproof_core.cli import tables
from oloproof_core.cli.decisions import colour_of, show_gate
from oloproof_core.cli.terminal import one_line, print_json, print_table, say
from oloproof_core.contracts.records import Status
from oloproof_core.errors import ConfigError, count, listing

MOST_CAUSES = 10


def conclude(
    result: Run | Comparison | Variants, as_json: bool, slices: Sequence[str] = ()
) -> NoReturn:
    """Print a result, and exit with its code."""
    if not isinstance(result, Variants):
        show(result, as_json, slices)
    elif slices:
        raise ConfigError("--slice is for one candidate. Compare each with the baseline.")
    elif as_json:
        print_json(result.to_dict())
    else:
        _show_variants(result)
    raise click.exceptions.Exit(result.exit_code)


def show(
    result: Run | Comparison, as_json: bool, slices: Sequence[str], with_gate: bool = True
) -> None:
    run = result if isinstance(result, Run) else result.candidate
    sliced = {key: result.slices(key) for key in slices or run.slice_keys}
    if as_json:
        as_data = {}
        for key, by_value in sliced.items():
            as_data[key] = {value: metrics_as_json(found) for value, found in by_value.items()}
        print_json(result.to_dict() | {"slices": as_data})
        return

    if isinstance(result, Run):
        _show_run(result)
    else:
        _show_comparison(result)
    for key, by_value in sliced.items():
        tables.show_slices(key, by_value, signed=isinstance(result, Comparison))
    for table in result.tables():
        tables.show_table(table)
    say()
    if isinstance(result, Run):
        _facts(run)
    else:
        _changes(result)
        _facts(run, "candidate: ")
        _facts(result.baseline, "baseline: ")
    _judges(run)
    _notes(result.notes)
    if with_gate:
        show_gate(result.gate)


def _show_run(run: Run) -> None:
    say(f"run {_title(run)}", "bold")
    tables.show_metrics(run.metrics, signed=False)
    for criterion, info in run.evaluators.items():
        rates = run.by_position(criterion)
        if rates and info.parts:
            tables.show_positions(criterion, info.parts, rates)
    tables.show_measurements(run.measurements)


def _show_comparison(comparison: Comparison) -> None:
    candidate, baseline = comparison.candidate, comparison.baseline
    say(f"candidate {_title(candidate)}\nbaseline  {_title(baseline)}", "bold")
    tables.show_metrics(comparison.differences, signed=True)
    tables.show_ratios(comparison.measurements, candidate.measurements, baseline.measurements)


def _show_variants(variants: Variants) -> None:
    say(f"baseline {_title(variants.baseline)}\n", "bold")
    rows = []
    for name, comparison in variants.comparisons.items():
        action = comparison.gate.action if comparison.gate else "no policy"
        for metric in comparison.differences.values():
            interval = tables.interval_cells(metric, signed=True)
            rows.append([name, comparison.id, action, metric.name, *interval])
    headers = ["candidate", "run", "gate", "difference", "estimate [interval]"]
    print_table([*headers, "observed", "missing"], rows)
    say()
    _facts(variants.baseline, "baseline: ")
    for name, comparison in variants.comparisons.items():
        _facts(comparison.candidate, f"{one_line(name)}: ")
    _notes(variants.notes)
    for name, comparison in variants.comparisons.items():
        say(f"\n{one_line(name)}", "bold")
        show_gate(comparison.gate)
    colour = colour_of("ALLOW" if variants.allowed else "BLOCK")
    allowed = one_line(", ".join(variants.allowed)) or "none"
    say(f"\nmay ship: {allowed} (exit {variants.exit_code})", f"bold {colour}")


def _title(run: Run) -> str:
    repeats = f", {run.repeats} repeats each" if run.repeats > 1 else ""
    cases = count(run.n_cases, "case")
    return one_line(f"{run.id}: {run.system}, {cases} of {run.suite.source}{repeats}")


def _changes(comparison: Comparison) -> None:
    for criterion in comparison.criteria:
        changes = comparison.changes(criterion)
        regressed, improved = changes["regressed"], changes["improved"]
        which = f" ({listing(regressed, 10)})" if regressed else ""
        say(one_line(f"{criterion}: {len(regressed)} regressed{which}, {len(improved)} improved"))


def _notes(notes: list[str]) -> None:
    for note in notes:
        say(f"note: {one_line(note)}")


def _facts(run: Run, side: str = "") -> None:
    if run.status is not Status.FINISHED:
        why = f": {run.stop_reason}" if run.stop_reason else ""
        say(one_line(f"{side}{run.id} is {run.status}{why}"), "bold red")
    for cause, cases in list(run.errors.items())[:MOST_CAUSES]:
        say(f"{side}missing in {count(cases, 'case')}: {one_line(cause)}", "yellow")
    if len(run.errors) > MOST_CAUSES:
        more = len(run.errors) - MOST_CAUSES
        say(f"{side}for {more} more causes: `oloproof inspect {run.id} --missing`")
    for criterion, ids in run.flaky().items():
        say(one_line(f"{side}flaky on {criterion}, {count(len(ids), 'case')}: {listing(ids, 10)}"))

    for key, calls in sorted(run.usage.items()):
        if key.endswith("_calls"):
            role = key.removesuffix("_calls")
            tokens_in = run.usage.get(f"{role}_input_tokens", 0)
            tokens_out = run.usage.get(f"{role}_output_tokens", 0)
            used = f"{count(calls, 'call')}, {tokens_in:,} tokens in, {tokens_out:,} out"
            say(f"{side}{role} model: {used}")
    if run.usage.get("cache_hits"):
        say(f"{side}judge cache: {count(run.usage['cache_hits'], 'hit')}")


def _judges(run: Run) -> None:
    unchecked = [criterion for criterion, found in run.judges.items() if found is None]
    if len(unchecked) == 1:
        say(f"the judge of {unchecked[0]} is not validated")
    elif unchecked:
        say(f"the judges of {', '.join(unchecked)} are not validated")
    for criterion, found in run.judges.items():
        if found:
            status = "validated" if found.validated else "not validated"
            measured = f"agreement {found.estimate:.3f} on {found.n} labels"
            say(f"the judge of {criterion} is {status}: {measured}")
