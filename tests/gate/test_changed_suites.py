"""Comparing runs whose suites differ. Dropping or editing a case must never hide a regression."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oloproof import Comparison, ConfigError, evaluate, evaluate_comparison, load_run
from oloproof.evaluators import Contains, ExactMatch

PASS, FAIL, UNDECIDED = "PASS", "FAIL", "INSUFFICIENT_EVIDENCE"
CRITICAL = {"tier": "critical"}
MUSTS = {"max_failures": 0, "where": CRITICAL}
NOTHING_BROKE = {"max_regressions": 0}
ALL_OF_THE_SUITE = {"min": 1, "scope": "suite"}


def case(n, right=True, **changes):
    """A recorded case. The first two are critical."""
    metadata = CRITICAL if n < 2 else {"tier": "minor"}
    row = {"id": f"c{n}", "input": f"q{n}", "expected": "yes", "metadata": metadata}
    return row | {"output": "yes" if right else "no"} | changes


def without_ids(rows):
    return [{key: value for key, value in row.items() if key != "id"} for row in rows]


SUITE = [case(n) for n in range(6)]


@pytest.fixture(params=["stored", "exported", "exported without text"])
def against(request, cli):
    """`against(new_rows, old_rows, rule, ...)`. A baseline means the same in each of its forms."""

    def compare(new, old, *rules, **keys):
        rules = [{"id": f"r{n}", "metric": "ok"} | rule for n, rule in enumerate(rules)]
        policy = {"rules": rules} | keys if rules else None
        evaluators = [ExactMatch(criterion="ok")]
        baseline = evaluate(dataset=old, evaluators=evaluators, slices=["tier"]).id
        if request.param != "stored":
            flags = ["--no-text"] if "without" in request.param else []
            cli("export", baseline, "--out", "baseline", *flags)
            baseline = "baseline"
        return evaluate_comparison(
            candidate=None, baseline=baseline, dataset=new, evaluators=evaluators, policy=policy
        )

    return compare


def states(comparison):
    return [decision.state for decision in comparison.gate.decisions]


def changes(comparison):
    return comparison.added, comparison.removed, comparison.edited


def test_what_is_shared_pairs_and_the_rest_is_listed(against):
    edits = [case(1, input="other"), case(2, expected="no"), case(3, group_id="g")]
    both = against([case(9), case(5), *edits, case(0)], SUITE)
    assert changes(both) == (["c9"], ["c4"], ["c1", "c2", "c3"])
    assert [(new.id, old.id) for new, old in both.iter_pairs()] == [("c5", "c5"), ("c0", "c0")]
    assert [both.to_dict()[key] for key in ("added", "removed")] == [["c9"], ["c4"]]
    assert all(name in " ".join(both.notes) for name in ("c9", "c4", "c1"))


def test_added_cases_count_in_the_candidates_own_rules_and_not_in_differences(against):
    both = against([*SUITE, case(6, right=False)], SUITE, NOTHING_BROKE, {"max_failures": 0})
    assert states(both) == [PASS, FAIL]
    difference = both.differences["ok"]
    assert (difference.estimate, difference.n_observed, difference.n_missing) == (0, 6, 0)
    assert both.candidate.metrics["ok"].n_observed == 7


@pytest.mark.parametrize(
    "hidden",
    [[], [case(0, expected="no", output="no")], [case(0, input="easier")], [case(0, id="renamed")]],
    ids=["removed", "new reference", "new input", "renamed"],
)
def test_a_removed_or_edited_case_is_missing_until_the_policy_accepts_it(against, hidden):
    new, rules = [*hidden, *SUITE[1:]], (MUSTS, NOTHING_BROKE, ALL_OF_THE_SUITE)
    both = against(new, SUITE, *rules, allow_removed_cases=["c5"])
    assert states(both) == [UNDECIDED] * 3
    assert both.differences["ok"].n_missing == 1
    for decision in both.gate.decisions:
        assert "c0" in decision.next_step
        assert "allow_removed_cases" in decision.next_step

    for accepted in (["c0"], True):
        both = against(new, SUITE, *rules, allow_removed_cases=accepted)
        assert states(both) == [PASS] * 3
        assert both.differences["ok"].n_missing == 0
        assert both.removed + both.edited == ["c0"]


def test_an_accepted_edit_still_has_to_pass(against):
    new = [case(0, right=False, input="reworded"), *SUITE[1:]]
    assert states(against(new, SUITE, MUSTS, allow_removed_cases=True)) == [FAIL]


def test_removing_every_critical_case_is_no_pass(against):
    assert states(against(SUITE[2:], SUITE, MUSTS)) == [UNDECIDED]
    assert states(against(SUITE[2:], SUITE, MUSTS, allow_removed_cases=True)) == [UNDECIDED]


def test_removing_a_minor_case_leaves_the_critical_ones_passing(against):
    assert states(against(SUITE[:-1], SUITE, MUSTS, NOTHING_BROKE)) == [PASS, UNDECIDED]


@pytest.mark.parametrize("metadata", [{"tier": "minor"}, {}])
def test_retagging_is_noted_and_where_matches_either_side(against, metadata):
    retagged = [case(0, right=False, metadata=metadata), *SUITE[1:]]
    both = against(retagged, SUITE, MUSTS, NOTHING_BROKE | {"where": CRITICAL})
    assert states(both) == [FAIL, FAIL]
    assert changes(both) == ([], [], [])
    assert any("metadata" in note and "c0" in note for note in both.notes)

    promoted = [*SUITE[:5], case(5, right=False, metadata=CRITICAL)]
    assert states(against(promoted, SUITE, MUSTS)) == [FAIL]


def test_editing_and_retagging_at_once_hides_nothing(against):
    new = [case(0, right=False, input="other", metadata={"tier": "minor"}), *SUITE[1:]]
    assert states(against(new, SUITE, MUSTS)) != [PASS]


def test_without_ids_an_inserted_row_edits_no_later_one(against):
    new = [case(9), *SUITE[:5], case(5, right=False)]
    both = against(without_ids(new), without_ids(SUITE), NOTHING_BROKE)
    assert changes(both) == (["case_1"], [], [])
    assert both.changes("ok")["regressed"] == ["case_7"]
    assert both.partner(both.candidate.case("case_7")).id == "case_6"


def test_without_ids_a_deleted_row_is_the_only_one_removed(against):
    both = against(without_ids(SUITE[1:]), without_ids(SUITE), MUSTS)
    assert changes(both) == ([], ["case_1"], [])
    assert states(both) == [UNDECIDED]


def test_without_ids_one_of_two_equal_rows_cannot_vanish(against):
    both = against(without_ids(SUITE), without_ids([*SUITE, SUITE[0]]), NOTHING_BROKE)
    assert len(both.removed) == 1
    assert states(both) == [UNDECIDED]


def test_ids_that_are_numbers_can_be_accepted_as_numbers(against):
    old = [case(n, id=n) for n in range(4)]
    assert states(against(old[:3], old, NOTHING_BROKE, allow_removed_cases=[3])) == [PASS]


def test_runs_with_no_pair_at_all_are_refused(against):
    with pytest.raises(ConfigError, match=r"no case|suites differ"):
        against([case(8), case(9)], SUITE, NOTHING_BROKE, allow_removed_cases=True)


def test_the_criteria_that_both_runs_judged_alike_are_compared(cli):
    old = evaluate(dataset=SUITE, evaluators=[ExactMatch(criterion="ok"), Contains()])
    evaluators = [ExactMatch(criterion="ok"), Contains(text="y"), Contains(criterion="new")]
    new = evaluate(dataset=SUITE, evaluators=evaluators)

    def compare(metric, rule):
        return Comparison(new, old, {"rules": [{"id": "r", "metric": metric} | rule]})

    assert list(compare("ok", NOTHING_BROKE).differences) == ["ok"]
    assert states(compare("new", {"max_failures": 0})) == [PASS]
    for metric in ("contains", "new"):
        with pytest.raises(ConfigError, match=f"`oloproof judge {old.id}`"):
            compare(metric, NOTHING_BROKE)


FATES = st.sampled_from(["kept", "kept", "removed", "edited", "renamed", "retagged"])


@settings(max_examples=25)
@given(st.lists(st.tuples(st.booleans(), st.booleans(), FATES), min_size=1, max_size=8))
def test_no_change_to_the_suite_makes_a_comparison_look_better(cases):
    old, honest, changed = [case(99)], [case(99)], [case(99)]
    for n, (before, now, fate) in enumerate(cases):
        old.append(case(n, before))
        honest.append(case(n, now))
        changed += {
            "kept": [case(n, now)],
            "removed": [],
            "edited": [case(n, input="easier")],
            "renamed": [case(n, id=f"new{n}")],
            "retagged": [case(n, now, metadata={})],
        }[fate]
    rules = [MUSTS, NOTHING_BROKE, {"max_failures": 1}, {"kind": "superiority", "scope": "suite"}]
    policy = {"rules": [{"id": f"r{n}", "metric": "ok"} | rule for n, rule in enumerate(rules)]}
    runs = [
        evaluate(dataset=rows, evaluators=[ExactMatch(criterion="ok")])
        for rows in (old, honest, changed)
    ]
    plain, tampered = (Comparison(run, load_run(runs[0].id), policy) for run in runs[1:])
    assert tampered.differences["ok"].lower <= plain.differences["ok"].lower + 1e-9
    for was, now in zip(states(plain), states(tampered), strict=True):
        assert now != PASS or was == PASS


def test_a_removed_case_is_missing_in_a_measurements_rules_too(against):
    old = [row | {"measurements": {"steps": 3}} for row in SUITE]
    budget = {"metric": "steps.p95", "max": 4, "scope": "suite"}
    assert states(against(old, old, budget)) == [PASS]
    both = against(old[1:], old, budget)
    assert states(both) == [UNDECIDED]
    assert both.measurements["steps"].n_missing == 1
