"""A run or a comparison on the terminal: metrics, then what to know, then the gate."""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import click

from oloproof_core.api.comparison import Comparison
from oloproof_core.api.reporting import format_interval
from oloproof_core.api.run import Run
from oloproof_core.cli.terminal import one_line, print_json, print_table, say
from oloproof_core.contracts.records import Status
from oloproof_core.contracts.statistics import Metric
from oloproof_core.errors import count, listing
from oloproof_core.gate.decisions import Decision, Gate

BAR_WIDTH = 31
_COLOURS = {"PASS": "green", "ALLOW": "green", "FAIL": "red", "BLOCK": "red"}


def conclude(result: Run | Comparison, as_json: bool, slices: Sequence[str] = ()) -> NoReturn:
    """Print a result, and exit with its code."""
    show(result, as_json, slices)
    raise click.exceptions.Exit(result.exit_code)


def show(result: Run | Comparison, as_json: bool, slices: Sequence[str] = ()) -> None:
    run = result if isinstance(result, Run) else result.candidate
    sliced = {key: result.slices(key) for key in slices or run.slice_keys}
    if as_json:
        print_json(result.to_dict() | {"slices": _as_data(sliced)})
        return
    if isinstance(result, Run):
        say(f"run {_title(run)}", "bold")
        _metrics(result.metrics, False)
        _positions(run)
    else:
        say(f"candidate {_title(run)}\nbaseline  {_title(result.baseline)}", "bold")
        _metrics(result.differences, True)
    for key, by_value in sliced.items():
        say(f"\nby {one_line(key)} (descriptive: no rule rests on a slice)", "bold")
        print_table(
            ["value", "metric", "estimate [interval]", "observed", "missing"],
            (
                [value, m.name, format_interval(m, run is not result), m.n_observed, m.n_missing]
                for value, metrics in by_value.items()
                for m in metrics.values()
            ),
        )
    say()
    if isinstance(result, Run):
        _facts(run)
    else:
        _facts(run, "candidate: ")
        _facts(result.baseline, "baseline: ")
    _judges(run)
    for note in result.notes:
        say(f"note: {one_line(note)}")
    _gate(result.gate)


def _as_data(sliced: Mapping[str, Mapping[str, Mapping[str, Metric]]]) -> dict[str, Any]:
    return {
        key: {value: {n: vars(m) for n, m in metrics.items()} for value, metrics in values.items()}
        for key, values in sliced.items()
    }


def _title(run: Run) -> str:
    repeats = f", {run.repeats} repeats each" if run.repeats > 1 else ""
    cases = count(run.n_cases, "case")
    return one_line(f"{run.id}: {run.system}, {cases} of {run.suite.source}{repeats}")


def _metrics(metrics: Mapping[str, Metric], signed: bool) -> None:
    say()
    print_table(
        [
            "difference" if signed else "metric",
            "estimate [interval]",
            "observed",
            "missing",
            "method",
        ],
        (
            [m.name, format_interval(m, signed), m.n_observed, m.n_missing, _method(m)]
            for m in metrics.values()
        ),
    )


def _method(metric: Metric) -> str:
    remarks = [
        metric.method + ("" if metric.exact else " (approximate)"),
        metric.n_groups and count(metric.n_groups, "group"),
        metric.too_few_groups and "too few for an interval",
        metric.n_not_applicable and f"{metric.n_not_applicable} not applicable",
        metric.note,
    ]
    return ", ".join(str(remark) for remark in remarks if remark)


def _positions(run: Run) -> None:
    for criterion, info in run.evaluators.items():
        if info.parts and (rates := run.by_position(criterion)):
            say(f"\n{criterion}, by position of the {info.parts}", "bold")
            print_table(
                ["position", "estimate [interval]", "observed", "missing"],
                ([at, format_interval(m), m.n_observed, m.n_missing] for at, m in rates.items()),
            )


def _facts(run: Run, side: str = "") -> None:
    if run.status is not Status.FINISHED:
        why = f": {run.stop_reason}" if run.stop_reason else ""
        say(one_line(f"{side}{run.id} is {run.status}{why}"), "bold red")
    for cause, cases in list(run.errors.items())[:10]:
        say(f"{side}missing in {count(cases, 'case')}: {one_line(cause)}", "yellow")
    if len(run.errors) > 10:
        say(f"{side}for {len(run.errors) - 10} more causes: `oloproof inspect {run.id} --missing`")
    for criterion, ids in run.flaky().items():
        say(one_line(f"{side}flaky on {criterion}, {count(len(ids), 'case')}: {listing(ids, 10)}"))
    usage = run.usage
    for role in (key.removesuffix("_calls") for key in sorted(usage) if key.endswith("_calls")):
        tokens = (usage.get(f"{role}_{way}_tokens", 0) for way in ("input", "output"))
        used = "{:,} tokens in, {:,} out".format(*tokens)
        say(f"{side}{role} model: {count(usage[f'{role}_calls'], 'call')}, {used}")
    if hits := usage.get("cache_hits"):
        say(f"{side}judge cache: {count(hits, 'hit')}")


def _judges(run: Run) -> None:
    if unchecked := [criterion for criterion, found in run.judges.items() if not found]:
        judges = "judges of {} are" if unchecked[1:] else "judge of {} is"
        say(f"the {judges.format(', '.join(unchecked))} not validated")
    for criterion, found in run.judges.items():
        if found:
            status = "validated" if found.validated else "not validated"
            measured = f"agreement {found.estimate:.3f} on {found.n} labels"
            say(f"the judge of {criterion} is {status}: {measured}")


def _gate(gate: Gate | None) -> None:
    if gate is None:
        say("no policy, so no decision. Give one with --policy.")
        return
    say(
        f"gate {gate.action} (exit {gate.exit_code})", f"bold {_COLOURS.get(gate.action, 'yellow')}"
    )
    for decision in gate.decisions:
        say(f"  {one_line(decision)}", _COLOURS.get(decision.state, "yellow"))
        interval = format_interval(decision.metric, decision.compares)
        needs = f"{decision.metric.name} {interval}, needs to be {decision.requirement}"
        say(f"    {_bar(decision)}  {one_line(needs)}")
        if decision.next_step:
            say(f"    {one_line(decision.next_step)}")


def _bar(decision: Decision) -> str:
    """The interval (=), its estimate (o) and the rule's bars (|), along the metric's range."""
    metric, bars = decision.metric, [bar for bar in decision.accepts if bar is not None]
    low, high = metric.value_range
    if decision.compares:  # Differences are small beside their range, so zoom in around zero.
        high = 1.1 * max(map(abs, [metric.lower, metric.upper, *bars])) or high
        low = -high

    def at(value: float) -> int:
        return round((value - low) / (high - low) * (BAR_WIDTH - 1))

    cells = ["=" if at(metric.lower) <= n <= at(metric.upper) else "." for n in range(BAR_WIDTH)]
    if metric.estimate is not None:
        cells[at(metric.estimate)] = "o"
    for bar in bars:
        cells[at(bar)] = "|"
    return "".join(cells)
