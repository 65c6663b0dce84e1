"""Rules, reasons, actions and exit codes, and the next step that each decision gives."""

import pytest

from oloproof import ConfigError, FatalError, system

P, F = True, False
GOOD = [P] * 36 + [F] * 4  # [0.763, 0.972]
BETTER = [(P, F)] * 24 + [(P, P)] * 16
WORSE = [(old, new) for new, old in BETTER]
SAME = [(P, P)] * 40  # within 0.088
PASSES, FAILS, OVERLAPS = {"min": 0.75}, {"min": 0.98}, {"min": 0.8}
REVIEW = PASSES | {"requires_manual_review": True}
UNSURE = "INSUFFICIENT_EVIDENCE"
LOWER = {"direction": "lower"}
SUPERIOR = {"kind": "superiority"}
NO_WORSE = {"kind": "non_inferiority", "margin": 0.05}
EQUAL = {"kind": "equivalence", "margin": 0.05}


def outcome(result):
    (decision,) = result.gate.decisions
    return decision.state, *decision.reasons


def step(result):
    return result.gate.decisions[0].next_step


@pytest.mark.parametrize(
    ("rule", "state", "reason"),
    [
        (PASSES, "PASS", "lower_bound_meets_minimum"),
        ({"min": 0}, "PASS", "lower_bound_meets_minimum"),
        (FAILS, "FAIL", "upper_bound_below_minimum"),
        (OVERLAPS, UNSURE, "interval_overlaps_threshold"),
        ({"max": 0.98}, "PASS", "upper_bound_meets_maximum"),
        ({"max": 0.75}, "FAIL", "lower_bound_above_maximum"),
        ({"max": 0.95}, UNSURE, "interval_overlaps_threshold"),
        (FAILS | {"requires_manual_review": True}, "MANUAL_REVIEW", "policy_requires_review"),
    ],
)
def test_a_rule_on_one_run(run_of, rule, state, reason):
    run = run_of(GOOD, rules=[rule])
    assert outcome(run) == (state, reason)
    assert (step(run) is None) == (state == "PASS")


@pytest.mark.parametrize(
    ("pairs", "rule", "state", "reason"),
    [
        (BETTER, SUPERIOR, "PASS", "difference_above_zero"),
        (WORSE, SUPERIOR, "FAIL", "difference_below_zero"),
        (SAME, SUPERIOR, UNSURE, "interval_overlaps_zero"),
        (WORSE, SUPERIOR | LOWER, "PASS", "difference_below_zero"),
        (BETTER, SUPERIOR | LOWER, "FAIL", "difference_above_zero"),
        (SAME, NO_WORSE | {"margin": 0.1}, "PASS", "lower_bound_above_margin"),
        (WORSE, NO_WORSE, "FAIL", "upper_bound_below_margin"),
        (SAME, NO_WORSE, UNSURE, "interval_overlaps_margin"),
        (WORSE, NO_WORSE | LOWER, "PASS", "upper_bound_below_margin"),
        (BETTER, NO_WORSE | LOWER, "FAIL", "lower_bound_above_margin"),
        (SAME, EQUAL | {"margin": 0.1}, "PASS", "interval_within_margins"),
        (BETTER, EQUAL, "FAIL", "interval_outside_margins"),
        (WORSE, EQUAL, "FAIL", "interval_outside_margins"),
        (BETTER, EQUAL | {"margin": 0.5}, UNSURE, "interval_overlaps_margin"),
        (WORSE, PASSES, "FAIL", "upper_bound_below_minimum"),
    ],
)
def test_a_rule_on_a_comparison(compare, pairs, rule, state, reason):
    both = compare(pairs, rules=[rule])
    assert outcome(both) == (state, reason)
    assert (step(both) is None) == (state == "PASS")


@pytest.mark.parametrize(
    ("rules", "block_on", "action", "code"),
    [
        ([PASSES], None, "ALLOW", 0),
        ([PASSES, OVERLAPS], None, "BLOCK", 3),
        ([OVERLAPS, REVIEW], None, "BLOCK", 4),
        ([OVERLAPS, REVIEW, FAILS], None, "BLOCK", 1),
        ([OVERLAPS, REVIEW], ["FAIL"], "WARN", 0),
        ([OVERLAPS, REVIEW, FAILS], [UNSURE], "BLOCK", 3),
        ([FAILS], [], "WARN", 0),
        ([PASSES], [], "ALLOW", 0),
    ],
)
def test_the_gravest_blocking_state_sets_the_exit_code(run_of, rules, block_on, action, code):
    policy = {} if block_on is None else {"block_on": block_on}
    gate = run_of(GOOD, rules=rules, policy=policy).gate
    assert (gate.action, gate.exit_code) == (action, code)
    assert any(decision.blocks for decision in gate.decisions) == (action == "BLOCK")


@pytest.mark.parametrize(
    ("rules", "policy", "code"),
    [
        ([{"min": 0.5}], {}, 5),
        ([REVIEW, {"min": 0.99}], {}, 5),
        ([{"min": 0.99}], {"block_on": []}, 5),
        ([{"max": 0.5}], {}, 1),
    ],
)
def test_only_a_fail_outranks_a_run_that_did_not_finish(run_of, rules, policy, code):
    @system
    async def gives_up(position):
        if position == 39:
            raise FatalError("the key was refused")
        return {"verdict": True}

    run = run_of(GOOD, system=gives_up, rules=rules, policy=policy, concurrency=1)
    assert (run.gate.action, run.gate.exit_code) == ("BLOCK", code)


def test_an_unvalidated_judge_decides_nothing_but_its_estimate_is_shown(judged_run):
    run = judged_run(GOOD, rules=[FAILS])
    assert outcome(run) == (UNSURE, "evaluator_not_validated")
    assert run.metrics["ok"].estimate == 0.9
    assert f"oloproof review {run.id} --criterion ok" in step(run)
    trusting = judged_run(GOOD, rules=[FAILS], policy={"require_validated_evaluators": False})
    assert outcome(trusting)[0] == "FAIL"


def test_review_comes_before_the_lack_of_evidence(judged_run):
    assert outcome(judged_run([None], rules=[REVIEW])) == (
        "MANUAL_REVIEW",
        "policy_requires_review",
    )
    lacking = (UNSURE, "evaluator_not_validated", "no_observations")
    assert outcome(judged_run([None], rules=[PASSES])) == lacking


@pytest.mark.parametrize(
    ("verdict", "advice"), [(None, "--missing` shows why"), ("n/a", "applies to no case")]
)
def test_not_even_a_bar_of_zero_passes_without_observations(run_of, verdict, advice):
    run = run_of([verdict] * 3, rules=[{"min": 0}])
    assert outcome(run) == (UNSURE, "no_observations")
    assert advice in step(run)


def test_nine_groups_are_too_few_however_many_cases_they_hold(run_of):
    run = run_of([P] * 90, groups=[1 + n % 9 for n in range(90)], rules=[{"min": 0.1}])
    assert outcome(run) == (UNSURE, "insufficient_clusters")
    assert run.metrics["ok"].estimate == 1
    assert "at least 10; there are 9" in step(run)


@pytest.mark.parametrize(
    ("policy", "state", "advice"),
    [
        ({}, "MANUAL_REVIEW", "`allow_approximate_methods: true`"),
        ({"max_group_size": 2}, "MANUAL_REVIEW", "`max_group_size` to the largest"),
        (
            {"max_group_size": 3, "methods": {"clustered": "bootstrap_t"}},
            "MANUAL_REVIEW",
            "name an",
        ),
        ({"max_group_size": 3}, "PASS", None),
        ({"allow_approximate_methods": True}, "PASS", None),
    ],
)
def test_unequal_groups_need_consent_or_a_true_largest_size(run_of, policy, state, advice):
    groups = [1 + n % 15 for n in range(40)]
    run = run_of(GOOD, groups=groups, rules=[{"min": 0.5}], policy=policy)
    assert outcome(run)[0] == state
    if advice:
        assert outcome(run)[1] == "approximate_method_not_permitted"
        assert advice in step(run)


def test_grouped_cases_are_never_given_a_method_for_independent_ones(run_of):
    with pytest.raises(ConfigError, match="does not handle clustered"):
        run_of([P] * 4, groups="aabb", rules=[PASSES], policy={"methods": {"clustered": "betting"}})


def test_family_wise_fail_withdraws_only_a_marginal_fail(run_of):
    rules = [{"min": 0.975}, {"min": 0.999}, {"min": 0.76}, {"min": 0.5}]
    plain, shared = (
        run_of(GOOD, rules=rules, policy={"family_wise_fail": on}) for on in (False, True)
    )
    assert [d.state for d in plain.gate.decisions] == ["FAIL", "FAIL", "PASS", "PASS"]
    assert [d.state for d in shared.gate.decisions] == [UNSURE, "FAIL", "PASS", "PASS"]
    assert shared.metrics == plain.metrics
    assert "`family_wise_fail` asks for more evidence" in step(shared)


@pytest.mark.parametrize(
    ("verdicts", "rule", "advice"),
    [
        (GOOD, OVERLAPS, "about 114 cases would give an 80% chance of a PASS; there are 40"),
        ([not passed for passed in GOOD], {"max": 0.2}, "about 114 cases"),
        (GOOD, {"min": 0.9}, "no number of cases will pass"),
        (GOOD + [None] * 9, {"min": 0.7}, "the worst of 9 missing"),
        ([P] * 40, {"min": 1}, "can fail but never pass"),
        ([F] * 40, {"max": 0}, "can fail but never pass"),
        (GOOD, FAILS, "--failures` shows where"),
        (GOOD, {"max": 0.5}, "--failures` shows where"),
        (GOOD, REVIEW, "leaves this rule to a person"),
    ],
)
def test_the_next_step_fits_the_cause(run_of, verdicts, rule, advice):
    assert advice in step(run_of(verdicts, rules=[rule]))


def test_the_next_step_of_a_comparison(compare):
    assert "about 72 pairs" in step(compare(SAME, rules=[NO_WORSE]))
    assert "about 3,689 pairs" in step(compare(SAME, rules=[NO_WORSE | {"margin": 0.001}]))
    assert "no number of pairs" in step(compare(SAME, rules=[SUPERIOR]))
    assert "use non_inferiority" in step(compare(BETTER, rules=[EQUAL]))
    both = compare([*SAME, (P, None)], rules=[NO_WORSE])
    assert f"oloproof inspect {both.baseline.id} --missing" in step(both)


@pytest.mark.parametrize(
    ("verdict", "rule", "options", "unit"),
    [
        (5, {"min": 4.8}, {"score_range": (1, 5)}, "cases"),
        ((P, P), {"min": 0.95, "metric": "ok.turns"}, {"turns": True}, "groups"),
    ],
)
def test_the_advised_number_is_the_one_that_passes_when_all_are_alike(
    run_of, verdict, rule, options, unit
):
    runs = [run_of([verdict] * n, rules=[rule], **options) for n in (20, 71, 72)]
    assert f"at least 72 {unit}" in step(runs[0])
    assert [outcome(run)[0] for run in runs] == [UNSURE, UNSURE, "PASS"]
