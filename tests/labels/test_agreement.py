"""Validating a judge, and the rate corrected by labels."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oloproof import load_run
from oloproof_core.labels.agreement import Bars, agreement

P, F = True, False
VERDICTS = [n % 10 < 8 for n in range(200)]  # The judge passes 80%, where people pass 70%.
APPROXIMATE = {"allow_approximate_methods": True}


def truth(position):
    return position % 10 < 7


def corrected(bar=0.5, run="latest", **policy):
    rules = [{"id": "floor", "metric": "ok.corrected", "min": bar}]
    return load_run(run, policy | {"rules": rules}).gate.decisions[0]


def table(both_pass, judge_only, human_only, both_fail):
    return {
        "pass": {"pass": both_pass, "fail": human_only},
        "fail": {"pass": judge_only, "fail": both_fail},
    }


@given(st.integers(1, 100_000), st.integers(0, 1000), st.sampled_from([0.5, 0.95]))
def test_a_judge_that_always_says_the_same_never_validates(right, wrong, level):
    for counts in (table(right, wrong, 0, 0), table(0, 0, wrong, right)):
        found = agreement(counts, Bars(0.5, level))
        assert (found.validated, found.labels_needed) == (False, None)


def test_a_judge_that_passes_everything_cannot_gate_a_good_system(judged_run, label, cli):
    run = judged_run([P] * 100, rules=[{"min": 0.5}])
    label(run, 100, lambda position: position >= 4)
    found = cli("evaluators", "validate", "ok", "--by", "tester", "--json", code=1).json()
    assert (found["lower"] > 0.8, found["validated"], found["labels_needed"]) == (True, False, None)
    assert "no better than chance" in cli("gate", "latest", code=3).out
    (decision,) = load_run().gate.decisions
    assert decision.reasons == ("evaluator_not_validated",)
    assert "fell short on 100 labels: it is no better than chance" in decision.next_step


@pytest.mark.parametrize(("agreed", "n"), [(20, 20), (29, 30), (46, 50), (89, 100), (172, 200)])
def test_the_least_agreement_that_validates(agreed, n):
    def validated(agreed):
        return agreement(table(agreed - n // 3, 0, n - agreed, n // 3), Bars()).validated

    assert validated(agreed)
    assert not validated(agreed - 1)


def test_a_missing_verdict_is_a_disagreement():
    found = agreement({"pass": {"pass": 14, "(missing)": 1}, "fail": {"fail": 5}}, Bars())
    assert (found.estimate, found.validated) == (0.95, False)


def test_the_advised_number_of_labels_would_validate_at_the_same_rates():
    needed = agreement(table(12, 1, 1, 6), Bars()).labels_needed
    times = -(-needed // 20)
    assert agreement(table(12 * times, times, times, 6 * times), Bars()).validated
    times -= 1
    assert not agreement(table(12 * times, times, times, 6 * times), Bars()).validated


def test_a_corrected_rule_asks_for_labels_and_not_for_a_validation(judged_run, label):
    run = judged_run(VERDICTS)
    assert "ok.corrected" not in run.metrics
    assert corrected().reasons == ("no_observations",)
    assert f"oloproof review {run.id}" in corrected().next_step
    label(run, 80, truth)
    assert corrected(**APPROXIMATE).state == "PASS"
    assert "larger `--sample`" in corrected(0.65, **APPROXIMATE).next_step


def test_labels_correct_a_lenient_judge_and_leave_its_own_rate_alone(judged_run, label):
    run = judged_run([P] * 190 + [F] * 10)
    label(run, 80, lambda position: position < 100)
    metrics = load_run().metrics
    assert metrics["ok"] == run.metrics["ok"]
    assert metrics["ok.corrected"].lower < 0.5 < metrics["ok.corrected"].upper < metrics["ok"].lower


def test_a_policy_that_refuses_approximate_methods_gets_the_labels_alone(
    judged_run, run_of, label, limits
):
    run = judged_run(VERDICTS)
    drawn = label(run, 60, truth)
    alone, helped = corrected().metric, corrected(**APPROXIMATE).metric
    plain = run_of([truth(position) for position in drawn]).metrics["ok"]
    assert (plain.lower, plain.upper) == limits(alone)
    assert (alone.exact, helped.exact, helped.method) == (True, False, "stratified")
    assert helped.upper - helped.lower < alone.upper - alone.lower


def test_with_every_case_labelled_the_judge_is_left_out(judged_run, run_of, label, limits):
    label(judged_run(VERDICTS[:40]), 40, truth)
    metric = corrected(**APPROXIMATE).metric
    plain = run_of([truth(position) for position in range(40)]).metrics["ok"]
    assert (plain.lower, plain.upper) == limits(metric)
    assert metric.exact


@pytest.mark.parametrize("policy", [{}, APPROXIMATE], ids=["labels alone", "stratified"])
def test_skipping_the_failures_earns_no_pass(judged_run, label, policy):
    run = judged_run(VERDICTS)
    label(run, 60, lambda position: truth(position) or None)
    skipping = corrected(0.75, **policy)
    assert skipping.state == "INSUFFICIENT_EVIDENCE"
    assert f"worst of {skipping.metric.n_missing} missing" in skipping.next_step
    label(run, 60, truth)
    honest = corrected(**policy).metric
    assert skipping.metric.lower < 0.7 < honest.upper <= skipping.metric.upper


def test_labellers_who_are_split_leave_a_case_missing(judged_run, label):
    run = judged_run(VERDICTS[:20])
    label(run, 20, truth, by="first")
    label(run, 20, lambda position: truth(position) and position != 3, by="second")
    assert (corrected().metric.n_observed, corrected().metric.n_missing) == (19, 1)


def test_labels_fill_in_for_verdicts_that_the_judge_did_not_give(judged_run, label):
    run = judged_run(["unclear" if n % 10 < 4 else truth(n) for n in range(200)])
    label(run, 80, truth)
    metric = corrected(**APPROXIMATE).metric
    assert metric.estimate == pytest.approx(0.7)
    assert metric.lower > 0.55 > run.metrics["ok"].lower


@pytest.mark.parametrize("policy", [{}, APPROXIMATE], ids=["labels alone", "stratified"])
def test_cases_with_no_output_count_against_the_corrected_rate(judged_run, label, policy):
    label(judged_run([P, None] * 100), 50, lambda position: True)
    metric = corrected(**policy).metric
    assert metric.lower < 0.5
    assert (metric.estimate, metric.upper, metric.n_observed) == (1, 1, 50)


def test_labels_on_unchanged_outputs_do_not_speak_for_those_that_changed(judged_run, label):
    label(judged_run([P] * 100), 50, lambda position: True)
    assert corrected(0.9).state == "PASS"
    judged_run([P, F] * 50)
    assert corrected().metric.lower < 0.5
    assert corrected(**APPROXIMATE).metric.lower < 0.5


def test_labelling_only_the_output_that_changed_completes_the_sample(judged_run, label):
    third = label(judged_run([P] * 100), 50, lambda position: True)[2]
    run = judged_run([position != third for position in range(100)])
    label(run, 50, lambda position: False if position == third else None)
    metric = corrected().metric
    assert (metric.n_observed, metric.n_missing, metric.estimate) == (50, 0, 0.98)


def test_grouped_cases_get_the_labels_alone_in_their_groups(judged_run, label):
    run = judged_run(VERDICTS, groups=[1 + n // 10 for n in range(200)])
    drawn = label(run, 60, truth)
    metric = corrected(**APPROXIMATE).metric
    assert (metric.method, metric.n_groups) == (
        "clustered_dirichlet",
        len({n // 10 for n in drawn}),
    )


def test_a_sample_of_a_run_that_stopped_early_is_not_called_exact(judged_run, label):
    policy = {"require_validated_evaluators": False}
    run = judged_run([P] * 200, rules=[{"min": 0.8}], policy=policy, early_stop=True)
    label(run, 20, lambda position: True)
    assert corrected().reasons == ("approximate_method_not_permitted",)
    label(run, run.n_cases, lambda position: True)
    assert corrected().state == "PASS"


def test_labels_that_contradict_a_judge_are_pointed_out(judged_run, label):
    trusting = {"require_validated_evaluators": False}
    run = judged_run([P] * 400, rules=[{"min": 0.9}], policy=trusting)
    label(run, 20, lambda position: position % 2 == 0)
    assert load_run().gate.decisions[0].reasons == ("labels_contradict_judge",)
