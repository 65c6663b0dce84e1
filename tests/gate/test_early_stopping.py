import asyncio
import random

import pytest

from oloproof import ConfigError, evaluator, load_run, system

P, F = True, False
FLOOR = {"min": 0.8}


def drawn(rate, seed=0, n=500):
    draws = random.Random(seed)
    return [draws.random() < rate for _ in range(n)]


def states(run):
    return [decision.state for decision in run.gate.decisions]


def policy(**rule):
    return {"rules": [{"id": "other", "metric": "ok"} | rule]}


def test_a_clear_pass_saves_four_calls_in_five(run_of):
    calls = []
    for seed in range(20):
        verdicts = drawn(0.95, seed)

        async def counted(position, verdicts=verdicts):
            calls.append(position)
            await asyncio.sleep(0)
            return {"verdict": verdicts[position]}

        run = run_of(verdicts, system=system(counted), rules=[FLOOR], early_stop=True, seed=seed)
        assert (run.stopped_early, run.gate.exit_code) == (True, 0)
    assert len(calls) <= 0.2 * 500 * 20


def test_failures_that_finish_last_are_not_overtaken(run_of):
    verdicts = drawn(0.6)

    async def slow_to_fail(position):
        await asyncio.sleep(0 if verdicts[position] else 0.02)
        return {"verdict": verdicts[position]}

    options = {"rules": [FLOOR], "early_stop": True}
    raced = run_of(verdicts, system=system(slow_to_fail), concurrency=128, **options)
    in_turn = run_of(verdicts, concurrency=1, **options)
    assert (states(raced), raced.stopped_early) == (["FAIL"], True)
    assert raced.metrics == in_turn.metrics


def test_a_suite_with_its_easy_cases_first_is_shuffled(run_of):
    assert states(run_of([P] * 250 + [F] * 250, rules=[FLOOR], early_stop=True)) == ["FAIL"]


@pytest.mark.parametrize(
    ("rate", "rule", "state"),
    [(0.02, {"max": 0.2}, "PASS"), (0.5, {"max": 0.2}, "FAIL"), (0.5, {"min": 1}, "FAIL")],
)
def test_the_gate_says_what_the_run_stopped_for(run_of, rate, rule, state):
    run = run_of(drawn(rate), rules=[rule], early_stop=True)
    assert (states(run), run.stopped_early) == ([state], True)
    assert run.metrics["ok"].n_observed == run.n_cases < 150


@pytest.mark.parametrize("seen", [P, F])
def test_missing_cases_count_against_either_verdict(run_of, seen):
    run = run_of([seen, None, None] * 60, rules=[{"min": 0.5}], early_stop=True)
    assert (states(run), run.stopped_early) == (["INSUFFICIENT_EVIDENCE"], False)


def test_a_few_missing_cases_and_ones_that_do_not_apply_only_delay_the_stop(run_of):
    clean, gaps = (
        run_of(([P] * 17 + rest) * 20, rules=[FLOOR], early_stop=True)
        for rest in ([P] * 3, [None, "n/a", "n/a"])
    )
    assert states(clean) == states(gaps) == ["PASS"]
    assert clean.n_cases < gaps.n_cases < 400


def test_every_rule_must_pass_before_a_stop(run_of):
    one, both = (
        run_of([P] * 300, rules=rules, early_stop=True)
        for rules in ([{"min": 0.5}], [{"min": 0.5}, {"min": 0.9}])
    )
    assert states(both) == ["PASS", "PASS"]
    assert one.n_cases < both.n_cases < 300


def test_one_blocking_fail_stops_the_run_and_leaves_other_rules_open(run_of):
    options = {"rules": [{"min": 0.95}, {"min": 0.3}], "early_stop": True}
    run = run_of([P, F] * 200, **options)
    assert (states(run), run.gate.exit_code) == (["FAIL", "INSUFFICIENT_EVIDENCE"], 1)
    assert "stopped early, before this rule was decided" in run.gate.decisions[1].next_step
    warning = run_of([P, F] * 200, policy={"block_on": ["INSUFFICIENT_EVIDENCE"]}, **options)
    assert (states(warning), warning.gate.action) == (["FAIL", "PASS"], "WARN")


def test_a_stop_for_a_family_wise_fail_waits_for_that_much_evidence(run_of):
    rules = [FLOOR, {"min": 0.1}, {"min": 0.2}, {"min": 0.3}]
    plain, shared = (
        run_of(drawn(0.65), rules=rules, policy={"family_wise_fail": on}, early_stop=True)
        for on in (False, True)
    )
    assert states(plain)[0] == states(shared)[0] == "FAIL"
    assert plain.n_cases < shared.n_cases < 500


def test_an_unvalidated_judge_or_a_manual_rule_never_stops_a_run(run_of, judged_run):
    manual = FLOOR | {"requires_manual_review": True}
    assert not judged_run([P] * 60, rules=[FLOOR], early_stop=True).stopped_early
    assert not run_of([P] * 60, rules=[manual], early_stop=True).stopped_early


def test_a_stopped_run_keeps_its_wider_limits_under_any_policy(run_of):
    run = run_of([P] * 200, rules=[FLOOR], early_stop=True)
    assert run_of([P] * run.n_cases).metrics["ok"].lower > 0.85
    again = load_run(run.id, policy(min=0.85) | {"methods": {"rate": "clopper_pearson"}})
    assert states(again) == ["INSUFFICIENT_EVIDENCE"]
    assert again.metrics == run.metrics
    assert run.metrics["ok"].method == "anytime"


def test_scores_of_a_stopped_run_use_a_method_that_allows_for_the_stop(run_of):
    evaluators = [
        evaluator(lambda case: True, criterion="ok"),
        evaluator(lambda case: 4, criterion="stars", score_range=(1, 5)),
    ]
    run = run_of([P] * 200, evaluators=evaluators, rules=[FLOOR], early_stop=True)
    assert run.metrics["stars"].method == "betting"


def test_a_run_that_reaches_its_end_pays_for_having_looked(run_of, limits):
    verdicts = [P] * 32 + [F] * 8
    run = run_of(verdicts, rules=[FLOOR], early_stop=True)
    plain = run_of(verdicts, rules=[FLOOR], policy={"confidence_level": 0.96}).metrics["ok"]
    assert not run.stopped_early
    assert (plain.lower, plain.upper) == limits(load_run(run.id, policy(min=0.5)).metrics["ok"])


@pytest.mark.parametrize(
    ("verdicts", "options"),
    [([P] * 4, {"groups": "aabb"}), ([[P, P]], {}), ([1], {"score_range": (0, 1)})],
    ids=["groups", "repeats", "scores"],
)
def test_what_it_is_not_valid_for_is_refused(run_of, verdicts, options):
    with pytest.raises(ConfigError, match="early_stop"):
        run_of(verdicts, rules=[FLOOR], early_stop=True, **options)
