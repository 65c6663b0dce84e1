"""Latency, tokens and cost: recorded unasked, missing where unknown, and shown everywhere."""

import asyncio
import json
import time
from pathlib import Path

import pytest

from oloproof import (
    ConfigError,
    TransientError,
    current_case,
    evaluate,
    evaluate_comparison,
    load_dataset,
    load_run,
)
from oloproof.evaluators import ExactMatch
from oloproof.plugin import Usage, record_usage

PRICES = {
    "ours": {"input": 2, "output": 8, "cached_input": 0.5},
    "dear": {"input": 2, "output": 8, "cache_write": 2.5},
}
CALL = {"model": "ours", "input_tokens": 1000, "output_tokens": 100}
COST = 0.0028


def calling(*calls):
    def bot(n):
        for call in calls:
            record_usage(call and Usage(**call))
        return n

    return bot


@pytest.fixture(params=["live", "recorded"])
def run_calls(request, run):
    """A run of one case that made these calls to models."""

    def run_calls(*calls):
        if request.param == "live":
            return run(calling(*calls), n=1, prices=PRICES)
        row = {"id": "c0", "input": 0, "output": 0, "measurements": {"usage": list(calls)}}
        return run(None, dataset=[row], prices=PRICES)

    return run_calls


@pytest.mark.parametrize(
    ("calls", "tokens", "cost"),
    [
        ([CALL, CALL], 2000, 2 * COST),
        ([CALL | {"cached_tokens": 800}], 1000, 0.0016),
        ([CALL | {"cache_write_tokens": 800}], 1000, None),
        ([CALL | {"model": "dear", "cache_write_tokens": 800}], 1000, COST + 0.0004),
        ([CALL | {"cost": 0.5}], 1000, 0.5),
        ([CALL, CALL | {"model": "unheard-of"}], 2000, None),
        ([CALL | {"model": None}], 1000, None),
        ([CALL | {"output_tokens": None}], 1000, None),
        ([CALL, None], None, None),
    ],
)
def test_calls_add_up_and_what_is_unknown_is_never_free(run_calls, calls, tokens, cost):
    found = run_calls(*calls).case("c0").measurements
    assert (found["input_tokens"], found["cost"]) == (tokens, pytest.approx(cost))


def test_an_unknown_price_is_named(run_calls):
    (note,) = run_calls(CALL | {"model": "unheard-of"}).notes
    assert "unheard-of" in note and "prices" in note


def test_ones_own_price_wins_over_the_list(run):
    own = {"gpt-4.1": {"input": 1, "output": 0}}
    result = run(calling(CALL | {"model": "gpt-4.1"}), n=1, prices=own)
    assert result.case("c0").measurements["cost"] == pytest.approx(0.001)


def test_latency_is_the_systems_own_time_without_the_wait_for_a_slot(run):
    spans = {}

    def bot(n):
        began = time.perf_counter()
        time.sleep(0.02)
        spans[f"c{n}"] = time.perf_counter() - began
        return n

    began = time.perf_counter()
    cases = run(bot, n=12, concurrency=1).cases()
    elapsed = time.perf_counter() - began

    assert all(case.measurements["latency"] >= spans[case.id] - 1e-4 for case in cases)
    assert sum(case.measurements["latency"] for case in cases) <= elapsed


@pytest.mark.parametrize("ending", ["crash", "timeout"])
def test_a_case_that_did_not_finish_has_no_measurement(run, ending):
    async def bot(n):
        record_usage(Usage(**CALL))
        current_case().measure("searches", 1)
        if n == 0 and ending == "crash":
            raise RuntimeError("down")
        if n == 0:
            await asyncio.Event().wait()
        return n

    rules = [{"id": "all", "metric": "latency.p95", "max": 60, "scope": "suite"}]
    result = run(bot, n=3, timeout=0.5, prices=PRICES, policy={"rules": rules})

    assert set(result.case("c0").measurements.values()) <= {None}
    for name in ("latency", "cost", "searches"):
        assert result.measurements[f"{name}.mean"].n_missing == 1
    assert result.exit_code == 3


def test_attempts_add_up(run):
    attempts = []

    def bot(n):
        attempts.append(n)
        record_usage(Usage(**CALL))
        current_case().measure("searches", 2)
        time.sleep(0.02)
        if len(attempts) == 1:
            raise TransientError("busy", retry_after=0.01)
        return n

    found = run(bot, n=1, prices=PRICES).case("c0").measurements
    assert (found["searches"], found["cost"]) == (4, pytest.approx(2 * COST))
    assert found["latency"] >= 0.04


def test_a_case_that_is_run_again_after_an_error_keeps_a_missing_latency(run):
    def bot(n):
        if n == 0 and not Path("mended").exists():
            raise RuntimeError("down")
        return n

    first = run(bot, n=2)
    Path("mended").touch()
    again = run(bot, n=2, resume=first.id)

    assert again.case("c0").output == 0
    assert again.case("c0").measurements.get("latency") is None
    assert again.case("c1").measurements == first.case("c1").measurements
    assert again.measurements["latency.p50"].n_missing == 1


@pytest.mark.parametrize("value", [-1, float("inf"), "fast", True, {"a": 1}])
def test_what_is_no_measurement_is_refused(run, value):
    with pytest.raises(ConfigError, match="row 1"):
        load_dataset([{"input": 1, "measurements": {"wait": value}}])
    result = run(lambda n: current_case().measure("wait", value), n=1)
    assert "wait" in result.case("c0").error


def test_a_rows_measurements_are_not_credited_to_a_live_system(run):
    rows = [{"id": "a", "input": 1, "expected": 1, "measurements": {"latency": 99, "cost": 0}}]
    found = run(dataset=rows).case("a").measurements
    assert found["latency"] < 99 and found.get("cost") is None


def test_a_rule_on_what_was_never_measured_does_not_pass(run):
    rules = [{"id": "cheap", "metric": "cost.mean", "max": 1, "scope": "suite"}]
    assert run(policy={"rules": rules}).exit_code == 3


def test_measurements_join_the_metrics_only_by_a_rule_and_a_criterion_wins(run):
    assert list(run().metrics) == ["same"]
    rules = [{"id": "fast", "metric": "latency.p75", "max": 60}]
    assert list(run(policy={"rules": rules}).metrics) == ["same", "latency.p75"]

    rules = [{"id": "cheap", "metric": "cost", "min": 0.5}]
    result = run(calling(CALL), evaluators=[ExactMatch(criterion="cost")], policy={"rules": rules})
    assert (result.exit_code, result.metrics["cost"].kind) == (0, "rate")


def test_no_digest_or_cached_verdict_depends_on_them(judge):
    def run_taking(seconds):
        row = {"input": 1, "output": "a", "measurements": {"latency": seconds}}
        return evaluate(dataset=[row], evaluators=[judge()])

    first, second = run_taking(1), run_taking(2)
    assert first.suite.digest == second.suite.digest
    assert (judge.calls, second.usage["cache_hits"]) == ([1], 1)
    assert "input_tokens" not in second.cases()[0].measurements


def test_a_comparison_notes_another_concurrency(run):
    def notes(concurrency):
        return evaluate_comparison(candidate=run(concurrency=concurrency), baseline=run()).notes

    assert notes(8) == []
    assert "concurrency" in notes(2)[0]


SEARCHES = """
from oloproof import current_case
from oloproof.plugin import Usage, record_usage
def bot(n):
    current_case().measure("searches", 37)
    record_usage(Usage(model="ours", input_tokens=1000, output_tokens=100))
    return n
"""


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_they_are_shown_by_every_command_and_no_limit_is_null(project, cli):
    rules = [{"id": "few", "metric": "searches.p95", "max": 40}]
    project(SEARCHES, prices=PRICES, policy={"rules": rules})
    for shown in (cli("run", code=3).out, cli("inspect", "latest", "--case", "c0").out):
        assert all(word in shown for word in ("latency", "searches", "37", "0.0028"))

    printed = strict_json(cli("gate", "latest", "--json", code=3).out)
    assert "null" in json.dumps(printed)
    summary = strict_json(cli("inspect", "latest", "--json").out)
    p95 = summary["measurements"]["searches.p95"]
    assert (p95["lower"], p95["upper"], p95["value_range"]) == (37, None, [0, None])
    assert summary["gate"]["decisions"][0]["metric"]["upper"] is None
    assert load_run().rows()[0]["measurements.searches"] == 37


@pytest.mark.parametrize("flags", [[], ["--no-text"]])
def test_they_outlive_an_export_and_judging_again(project, cli, flags):
    project(SEARCHES, prices=PRICES)
    cli("run")
    first = load_run()
    cli("export", "latest", "--out", "saved", *flags)
    cli("judge", "latest")

    strict_json(Path("saved/run.json").read_text())
    row = strict_json(Path("saved/measurements.jsonl").read_text().splitlines()[0])
    assert row["measurements"]["cost"] == pytest.approx(COST)
    assert load_run("saved").measurements == load_run().measurements == first.measurements


@pytest.mark.parametrize(("model", "cost"), [("ours", COST + 0.001), ("unheard-of", None)])
def test_a_cost_of_the_systems_own_adds_to_that_of_its_calls(run, model, cost):
    def bot(n):
        current_case().measure("cost", 0.001)
        record_usage(Usage(**CALL | {"model": model}))
        return n

    assert run(bot, n=1, prices=PRICES).case("c0").measurements["cost"] == pytest.approx(cost)


def test_a_run_is_not_resumed_with_other_recorded_measurements_or_prices(run):
    def rows(latency):
        return [{"input": 1, "expected": 1, "output": 1, "measurements": {"latency": latency}}]

    first = run(None, dataset=rows(1))
    assert run(None, dataset=rows(1), resume=first.id).id == first.id
    for changed in ({"dataset": rows(9)}, {"dataset": rows(1), "prices": PRICES}):
        with pytest.raises(ConfigError, match="`prices` or its recorded measurements"):
            run(None, resume=first.id, **changed)
