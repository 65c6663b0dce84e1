"""`max_broken`: quiet on a flaky suite, and it names the case that broke."""

import csv
from collections import Counter

import pytest

from oloproof import FatalError, current_case, evaluate, evaluate_comparison, load_run
from oloproof.evaluators import ExactMatch
from oloproof.plugin import Labelling, delete_run

POLICY = {"rules": [{"id": "nothing-broke", "metric": "ok", "max_broken": 0}]}
SUITE = {
    "dataset": [{"id": f"c{n}", "input": n, "expected": True} for n in range(20)],
    "evaluators": [ExactMatch(criterion="ok")],
}


def agent(passes=lambda n, attempt: True):
    async def answer(n):
        answer.tries[n] += 1
        return passes(n, current_case().repeat)

    answer.tries = Counter()
    return answer


def gate(candidate, baseline=None, policy=POLICY, **options):
    baseline = baseline or evaluate(system=agent(), repeats=5, **SUITE)
    return evaluate_comparison(
        candidate=candidate, baseline=baseline, policy=policy, **SUITE, **options
    )


def test_only_a_suspect_is_tried_again_and_only_until_it_is_in_the_clear():
    candidate = agent(lambda n, attempt: (n, attempt) != (3, 1))
    both = gate(candidate)
    assert (both.exit_code, candidate.tries[3], candidate.tries.total()) == (0, 4, 23)
    assert both.gate.decisions[0].remarks == ("It guards 20 of 20 cases.",)
    assert both.candidate.metrics["ok"].estimate == 19 / 20
    assert len(both.candidate.cases()) == 20


@pytest.mark.parametrize("how", [lambda: False, lambda: 1 / 0], ids=["fails", "crashes"])
def test_a_dead_case_is_named_with_its_record_however_the_run_is_read(cli, how):
    evaluate(system=agent(), repeats=5, **SUITE).export("baseline", text=False)
    both = gate(agent(lambda n, attempt: n != 3 or how()), "baseline")
    both.candidate.export("candidate", text=False)
    cli("judge", both.id, "--judge", "{type: exact_match, criterion: ok}", code=1)
    for reference in (both.id, "candidate", "latest"):
        printed = cli("gate", reference, code=1).out
        assert "c3 broke: it passed 5 of 5 before, and 0 of 12 now." in printed
    assert "(repeat 12)" in cli("inspect", both.id, "--case", "c3").out


def test_many_first_failures_fail_the_rule_though_no_case_broke():
    both = gate(agent(lambda n, attempt: n > 5 or attempt > 1))
    assert (both.exit_code, both.gate.decisions[0].reasons) == (1, ("worse_overall",))


def test_a_run_that_stops_among_its_extra_tries_is_resumed_without_losing_any():
    outage = {"on": True}

    def passes(n, attempt):
        if attempt == 6 and outage["on"]:
            raise FatalError("the network is down")
        return n != 3

    candidate, baseline = agent(passes), evaluate(system=agent(), repeats=5, **SUITE)
    stopped = gate(candidate, baseline)
    outage["on"] = False
    assert (stopped.exit_code, gate(candidate, baseline, resume=stopped.id).exit_code) == (5, 1)
    assert candidate.tries[3] == 13


def test_a_suspect_that_was_never_tried_again_leaves_the_rule_undecided():
    candidate = agent(lambda n, attempt: (n, attempt) != (3, 1))
    (decision,) = load_run(gate(candidate, policy=None).id, POLICY).gate.decisions
    assert (decision.state, decision.metric.n_missing) == ("INSUFFICIENT_EVIDENCE", 1)
    assert "--resume" in decision.next_step


def test_max_regressions_on_a_flaky_case_points_to_it():
    baseline = evaluate(system=agent(lambda n, attempt: (n, attempt) != (3, 2)), repeats=5, **SUITE)
    policy = {"rules": [{"id": "same", "metric": "ok", "max_regressions": 0}]}
    (decision,) = gate(agent(lambda n, attempt: n != 3), baseline, policy).gate.decisions
    assert (decision.state, "`max_broken`" in decision.next_step) == ("FAIL", True)


def test_three_trials_of_tau_bench_guard_too_few_cases(shared):
    with (shared / "data/tau_airline_trials.csv").open() as file:
        rows = list(csv.DictReader(file))
    rewards = {(row["task_id"], int(row["trial"])): float(row["reward"]) == 1 for row in rows}
    cases = [{"id": task, "input": task, "expected": True} for task, trial in rewards if not trial]
    suite = SUITE | {"dataset": cases}
    baseline = evaluate(system=agent(lambda task, at: rewards[task, at - 1]), repeats=3, **suite)
    candidate = agent(lambda task, at: rewards[task, (at + 2) % 4])
    both = evaluate_comparison(candidate=candidate, baseline=baseline, policy=POLICY, **suite)

    (decision,) = both.gate.decisions
    always = sum(all(rewards[case["id"], trial] for trial in range(3)) for case in cases)
    assert decision.reasons == ("too_few_cases_guarded",)
    assert decision.remarks == (f"It guards {always} of 50 cases.",)
    assert "--repeats 5" in decision.next_step


def test_a_case_on_which_the_baseline_always_crashed_has_to_pass_now():
    baseline = evaluate(system=agent(lambda n, _: bool(1 / n)), repeats=5, **SUITE)
    assert gate(agent(), baseline).exit_code == 0
    assert gate(agent(lambda n, _: n > 0), baseline).exit_code == 3


def test_chance_is_neither_a_regression_nor_an_improvement():
    baseline = evaluate(system=agent(lambda n, attempt: (n, attempt) != (1, 2)), repeats=5, **SUITE)
    both = gate(agent(lambda n, attempt: n != 7 and (n, attempt) != (2, 1)), baseline)
    changes = both.changes("ok")
    assert (changes["regressed"], changes["improved"]) == (["c7"], [])


def test_a_label_stands_for_every_extra_try_with_the_same_output(judge):
    suite = SUITE | {"evaluators": [judge(criterion="ok")]}
    policy = POLICY | {"require_validated_evaluators": False}
    baseline = evaluate(system=lambda n: "good", repeats=5, **suite)

    def compared():
        options = {"baseline": baseline, "policy": policy, **suite}
        return evaluate_comparison(candidate=lambda n: "sneaky" if n == 3 else "good", **options)

    labelling = Labelling(compared().candidate, "ok")
    labelling.draw(20)
    labelling.save("c3", by="tester", answer="fail", size=20)
    assert compared().gate.decisions[0].case_ids == ("c3",)


def test_an_export_of_chosen_cases_does_not_fail_those_that_were_not_run():
    gate(agent(), cases=["c1"]).candidate.export("part", text=False)
    assert load_run("part").exit_code == 5


def test_accepting_a_first_baseline_does_not_cover_one_that_was_deleted():
    both = gate(agent(lambda n, attempt: n != 3), accept=["no_baseline"])
    delete_run(both.baseline.id)
    assert load_run(both.id).exit_code == 3
