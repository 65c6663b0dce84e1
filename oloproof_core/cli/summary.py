"""A result on the terminal: the decision and what failed, then metrics, then what to know."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any, NoReturn

import click

from oloproof_core.api.comparison import Comparison
from oloproof_core.api.result import metrics_as_json, unexplained
from oloproof_core.api.run import Run
from oloproof_core.api.variants import Variants
from oloproof_core.cli import tables
from oloproof_core.cli.cases import told
from oloproof_core.cli.decisions import colour_of, show_decision, show_gate
from oloproof_core.cli.terminal import one_line, print_json, print_table, say
from oloproof_core.contracts.case import CaseResult
from oloproof_core.contracts.records import Status
from oloproof_core.errors import ConfigError, count, listing
from oloproof_core.gate.policy import State

MOST_CAUSES = 10
MOST_FAILURES = 5


def conclude(
    result: Run | Comparison | Variants,
    as_json: bool,
    slices: Sequence[str] = (),
    chosen: Collection[str] | None = None,
) -> NoReturn:
    """Print a result, and exit with its code. `chosen` has the only cases that were run."""
    if isinstance(result, Variants):
        if slices:
            raise ConfigError("--slice is for one candidate. Compare each with the baseline.")
        if as_json:
            print_json(result.to_dict())
        else:
            _show_variants(result)
    elif chosen is None or as_json:
        show(result, as_json, slices)
    else:
        _show_chosen(result, chosen)
    raise click.exceptions.Exit(result.exit_code)


def show(result: Run | Comparison, as_json: bool, slices: Sequence[str]) -> None:
    run = result if isinstance(result, Run) else result.candidate
    sliced = {key: result.slices(key) for key in slices or run.slice_keys}
    if as_json:
        as_data = {}
        for key, by_value in sliced.items():
            as_data[key] = {value: metrics_as_json(found) for value, found in by_value.items()}
        print_json(result.to_dict() | {"slices": as_data})
        return

    if isinstance(result, Run):
        say(f"run {_title(run)}\n", "bold")
    else:
        say(f"candidate {_title(run)}\nbaseline  {_title(result.baseline)}\n", "bold")
    show_gate(result.gate)
    _doubts(result)
    _failures(result)
    if isinstance(result, Run):
        _show_run(result)
    else:
        tables.show_metrics(result.differences, signed=True)
        tables.show_ratios(result.measurements)
    for key, by_value in sliced.items():
        tables.show_slices(key, by_value, signed=isinstance(result, Comparison))
    for table in result.tables():
        tables.show_table(table)

    say()
    if isinstance(result, Run):
        _facts(run)
    else:
        _facts(run, "candidate: ")
        _facts(result.baseline, "baseline: ")
    _judges(run)
    _notes(result.notes)


def _doubts(result: Run | Comparison) -> None:
    for doubt in unexplained(result.doubts, result.gate):
        say(f"doubt {one_line(doubt)}", "yellow")


def _failures(result: Run | Comparison) -> None:
    """The first few, on the criteria of the rules that did not pass. Regressions come first."""
    run = result if isinstance(result, Run) else result.candidate
    regressed: list[str] = []
    for criterion in [] if isinstance(result, Run) else result.criteria:
        assert isinstance(result, Comparison)
        changes = result.changes(criterion)
        worse, better = changes["regressed"], changes["improved"]
        which = f" ({listing(worse, 10)})" if worse else ""
        say(one_line(f"{criterion}: {len(worse)} regressed{which}, {len(better)} improved"))
        regressed += worse[:MOST_FAILURES]
    held = [each for each in run.gate.decisions if each.state != "PASS"] if run.gate else []
    shown: dict[str, CaseResult] = {}
    for decision in held:
        criterion = decision.metric.criterion
        if criterion not in run.evaluators or not decision.metric.n_observed:
            continue
        first = (run.case(case_id) for case_id in decision.case_ids or regressed)
        failing = (case for _, case in run.find_cases(criterion=criterion, outcome="fail"))
        cases = islice(first if decision.compares else failing, 1000)
        theirs = (c for c in cases if criterion in c.failed_on and decision.selects(c.metadata))
        shown |= {case.id: case for case in islice(theirs, MOST_FAILURES)}
    if shown:
        say("\nfailed, among others:" if len(shown) >= MOST_FAILURES else "\nfailed:", "bold")
    for case in islice(shown.values(), MOST_FAILURES):
        say(f"  {one_line(case.id)}  {told(case, case.failed_on)}")


def _show_chosen(result: Run | Comparison, chosen: Collection[str]) -> None:
    run = result if isinstance(result, Run) else result.candidate
    say(f"run {_title(run)}, {len(chosen):,} chosen\n", "bold")
    for case_id in sorted(chosen):
        for case in (run.case(case_id, repeat) for repeat in range(1, run.repeats + 1)):
            bad = [name for name, each in case.judgments.items() if each.missing]
            word = "FAIL" if case.failed else "MISSING" if bad else "PASS"
            names = dict.fromkeys([*case.failed_on, *bad]) or case.judgments
            about = told(case, names, with_why=word != "PASS")
            say(f"{word} {one_line(case.id)}  {about}", colour_of(word))
    say()
    if run.status is Status.FINISHED:
        show_gate(result.gate)
    else:
        for decision in result.gate.decisions if result.gate else ():
            if decision.state is State.FAIL:  # The other cases cannot undo that.
                show_decision(decision)
        why = str(run.stop_reason).rstrip(".")
        say(f"This allows no release (exit {result.exit_code}): {one_line(why)}.")
        say(f"Read one with `oloproof inspect {run.id} --case ID`, or `--resume {run.id}`.")


def show_forecast(runs: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json({"runs": runs})
        return
    say("The dataset, the system, the evaluators and the policy are in order. Nothing was run.")
    for each in runs:
        work = f"{count(each['cases'], 'case')}, {each['tries']:,} to run"
        say(f"{one_line(each['system'])}: {work}", "bold")
        if each["based_on"] is None:
            say("  There is no earlier run of it to estimate from. Try a few cases with --case.")
            continue
        cost = "an unknown cost" if each["cost"] is None else f"about ${each['cost']:.3g}"
        time = "an unknown time" if each["seconds"] is None else f"about {each['seconds']:,g} s"
        calls = f"about {count(each['model_calls'], 'call')} to models besides the system's own"
        say(f"  Going by {each['based_on']}: {calls}, {cost} and {time}.")


def _show_run(run: Run) -> None:
    tables.show_metrics(run.metrics, signed=False)
    for criterion, info in run.evaluators.items():
        rates = run.by_position(criterion)
        if rates and info.parts:
            tables.show_positions(criterion, info.parts, rates)
    tables.show_measurements(run.measurements)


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
        _doubts(comparison)
    colour = colour_of("ALLOW" if variants.allowed else "BLOCK")
    allowed = one_line(", ".join(variants.allowed)) or "none"
    say(f"\nmay ship: {allowed} (exit {variants.exit_code})", f"bold {colour}")


def _title(run: Run) -> str:
    repeats = f", {run.repeats} repeats each" if run.repeats > 1 else ""
    cases = count(run.n_cases, "case")
    return one_line(
        f"{run.imported_from or run.id}: {run.system}, {cases} of {run.suite.source}{repeats}"
    )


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
    if run.spent:
        say(f"{side}counted towards max_cost: ${run.spent:.4g}")
    if run.usage.get("extra_tries"):
        say(f"{side}suspect cases were given {run.usage['extra_tries']:,} more tries")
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
