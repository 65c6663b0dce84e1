"""A gate on the terminal."""

import math

from oloproof_core.cli.terminal import one_line, say
from oloproof_core.contracts.data import as_text
from oloproof_core.contracts.doubt import NO_BASELINE
from oloproof_core.contracts.reporter import format_interval
from oloproof_core.errors import count
from oloproof_core.gate.decisions import Decision, Gate

BAR_WIDTH = 31
_COLOURS = {"PASS": "green", "ALLOW": "green", "FAIL": "red", "BLOCK": "red"}


def show_gate(gate: Gate | None) -> None:
    if gate is None:
        say("no policy, so no decision. Give one with --policy.")
        return
    say(f"gate {gate.action} (exit {gate.exit_code})", f"bold {colour_of(gate.action)}")
    for decision in gate.decisions:
        show_decision(decision)


def show_decision(decision: Decision) -> None:
    say(f"  {one_line(decision)}", colour_of(decision.state))
    if NO_BASELINE not in decision.reasons or decision.metric.n_observed:
        say(f"    {one_line(_counted(decision) if decision.counted else _measured(decision))}")
    for text in filter(None, (*decision.remarks, decision.next_step)):
        say(f"    {one_line(text)}")


def colour_of(outcome: str) -> str:
    return _COLOURS.get(outcome, "yellow")


def _subject(decision: Decision) -> str:
    conditions = [f"{key} is {as_text(value)}" for key, value in decision.where.items()]
    where = f" where {' and '.join(conditions)}" if conditions else ""
    return f"{decision.metric.name}{where}"


def _measured(decision: Decision) -> str:
    metric = decision.metric
    missing = f", {metric.n_missing} missing" if metric.n_missing else ""
    interval = format_interval(metric, decision.compares)
    needs = f"needs to be {decision.requirement}"
    return f"{_bar(decision)}  {_subject(decision)} {interval}, {needs}{missing}"


def _counted(decision: Decision) -> str:
    metric = decision.metric
    cases = count(metric.n_observed + metric.n_missing, "case")
    found = f"{metric.lower:.0f} of {cases} {decision.counted} and {metric.n_missing} missing"
    return f"{_subject(decision)}: {found}, needs to be {decision.requirement}"


def _bar(decision: Decision) -> str:
    """The interval (=), its estimate (o) and the rule's bars (|), along the metric's range."""
    metric = decision.metric
    bars = [bar for bar in decision.accepts if bar is not None]
    marks = [metric.lower, metric.upper, metric.estimate or 0, *bars]
    furthest = 1.1 * max(abs(mark) for mark in marks if math.isfinite(mark))
    low, high = metric.value_range
    if math.isinf(high):
        high = furthest or 1
    elif decision.compares:  # Differences are small beside their range, so zoom in around zero.
        high = furthest or high
        low = -high

    def at(value: float) -> int:
        return round((min(value, high) - low) / (high - low) * (BAR_WIDTH - 1))

    cells = ["."] * BAR_WIDTH
    for position in range(at(metric.lower), at(metric.upper) + 1):
        cells[position] = "="
    if metric.estimate is not None:
        cells[at(metric.estimate)] = "o"
    for bar in bars:
        cells[at(bar)] = "|"
    return "".join(cells)
