"""A missing verdict counts as the worst for the lower limit, and as the best for the upper."""

import pytest

P, F = True, False
TWELVE_GROUPS = [n // 2 + 1 for n in range(24)]


def test_ninety_errors_and_ten_passes_do_not_pass(run_of, cli):
    run = run_of([P] * 10 + [None] * 90, rules=[{"min": 0.8}])
    metric = run.metrics["ok"]
    assert (metric.estimate, metric.n_observed, metric.n_missing) == (1, 10, 90)
    assert metric.lower < 0.1
    assert (run.gate.decisions[0].state, run.gate.exit_code) == ("INSUFFICIENT_EVIDENCE", 3)
    rows = [line.split() for line in cli("gate", "latest", code=3).out.splitlines()]
    assert any("ok" in row and "90" in row for row in rows)


@pytest.mark.parametrize(
    ("seen", "gap", "worst", "best", "options", "name"),
    [
        ([P] * 9 + [F], None, F, P, {}, "ok"),
        ([2, 4, 4.5], None, 1, 5, {"score_range": (1, 5)}, "ok"),
        ([P] * 20 + [F] * 3, None, F, P, {"groups": TWELVE_GROUPS}, "ok"),
        (["a", "a", "b"], None, "b", "a", {"categories": ("a", "b")}, "ok.a"),
        ([[P, P, F]] * 5, [P, None, P], [P, F, P], [P, P, P], {}, "ok"),
        ([[P, P, F]] * 5, [P, None, P], [P, F, P], [P, P, P], {}, "ok^2"),
        ([[P, P, P]] * 5, [P, None, P], [P, F, P], [P, P, P], {}, "ok^3"),
        ([(P, P, F)] * 11, (P, None), (P, F), (P, P), {"turns": True}, "ok.turns"),
        ([(P, P, F), (P,)] * 6, None, (F,) * 3, (P,) * 3, {"turns": True}, "ok.turns"),
    ],
    ids=["rate", "score", "group", "category", "repeat", "^2", "^3", "turn", "conversation"],
)
def test_limits_are_those_of_the_worst_and_the_best_case(
    run_of, limits, seen, gap, worst, best, options, name
):
    found, low, high = (run_of([*seen, x], **options).metrics[name] for x in (gap, worst, best))
    assert (low.lower, high.upper) == limits(found)
    assert found.n_missing > 0 == low.n_missing


@pytest.mark.parametrize(
    ("gap", "worst", "best"),
    [
        ((P, None), (P, P), (P, F)),
        ((None, F), (F, F), (P, F)),
        ((F, None), (F, P), (F, F)),
        ((None, P), (F, P), (P, P)),
        ((None, None), (F, P), (P, F)),
        (("n/a", P), (F, P), (P, P)),
        ((F, "n/a"), (F, P), (F, F)),
    ],
)
def test_the_known_side_of_a_pair_still_counts(compare, limits, gap, worst, best):
    seen = [(P, F), (P, P), (F, P), (P, F)]
    found, low, high = (compare([*seen, x]).differences["ok"] for x in (gap, worst, best))
    assert (low.lower, high.upper) == limits(found)
    assert (found.estimate, found.n_observed, found.n_missing) == (0.25, 4, 1)


def test_a_conversation_that_never_ran_may_be_as_long_as_the_policy_declares(run_of, limits):
    options = {"rules": [{"min": 0.5}], "policy": {"max_group_size": 9}, "turns": True}
    found, low, high = (
        run_of([(P, P, F)] * 11 + [x], **options).metrics["ok.turns"]
        for x in (None, (F,) * 9, (P,) * 9)
    )
    assert (low.lower, high.upper) == limits(found)
    assert found.exact


def test_an_estimate_stays_within_what_half_seen_pairs_allow(compare):
    metric = compare([(F, P)] * 2 + [(P, None)] * 48).differences["ok"]
    assert metric.lower < metric.estimate == -2 / 50


def test_repeats_that_failed_before_one_went_missing_do_not_flatter_pass_to_the_k(run_of):
    metric = run_of([[P, P]] * 2 + [[F, None]] * 38).metrics["ok^2"]
    assert metric.upper > metric.estimate == 2 / 40


def test_nothing_observed_gives_the_whole_range_and_no_estimate(run_of, compare):
    score = run_of([None] * 3, score_range=(1, 5)).metrics["ok"]
    difference = compare([(P, None), (None, F)]).differences["ok"]
    assert (score.estimate, score.lower, score.upper) == (None, 1, 5)
    assert (difference.estimate, difference.lower, difference.upper) == (None, -1, 1)


def test_a_score_outside_its_range_is_missing(run_of):
    metric = run_of([3, 4, 11], score_range=(1, 5)).metrics["ok"]
    assert (metric.estimate, metric.n_missing) == (3.5, 1)


def test_a_case_that_does_not_apply_is_counted_and_changes_nothing(run_of, compare, limits):
    found, without = (run_of([P, P, F, *x]).metrics["ok"] for x in (["n/a"] * 5, []))
    assert (without.lower, without.upper) == limits(found)
    assert (found.n_observed, found.n_missing, found.n_not_applicable) == (3, 0, 5)
    paired = compare([(P, F), ("n/a", "n/a")]).differences["ok"]
    assert (paired.n_observed, paired.n_missing, paired.n_not_applicable) == (1, 0, 1)


def test_a_turn_with_nothing_to_judge_is_neither_counted_nor_allowed_for(run_of):
    found, without = (
        run_of([(P, F, *x), (*x, P)] * 6 + [None], turns=True).metrics["ok.turns"]
        for x in (["n/a"] * 3, [])
    )
    assert found == without


def test_groups_that_do_not_apply_do_not_make_up_the_ten(run_of):
    metric = run_of([P] * 18 + ["n/a"] * 6, groups=TWELVE_GROUPS).metrics["ok"]
    assert (metric.n_groups, metric.too_few_groups, metric.lower) == (9, True, 0)


def test_guessing_how_long_a_crashed_conversation_was_is_not_exact(run_of):
    verdicts = [(True, True)] * 19 + [None]
    assert not run_of(verdicts, turns=True).metrics["ok.turns"].exact
    declared = run_of(verdicts, turns=True, rules=[{"min": 0.5}], policy={"max_group_size": 40})
    assert (declared.metrics["ok.turns"].exact, declared.metrics["ok.turns"].n_missing) == (
        True,
        40,
    )
