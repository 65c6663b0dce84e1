import csv

import pytest

P, F = True, False


def test_the_tau_bench_trials_give_their_published_pass_to_the_k(shared, run_of):
    with (shared / "data" / "tau_airline_trials.csv").open() as file:
        trials = {(row["task_id"], row["trial"]): row["reward"] for row in csv.DictReader(file)}
    tasks = [[float(trials[str(task), str(n)]) == 1 for n in range(4)] for task in range(50)]
    run = run_of(tasks)
    assert {name: round(metric.estimate, 3) for name, metric in run.metrics.items()} == {
        "ok": 0.420,
        "ok^2": 0.273,
        "ok^3": 0.220,
        "ok^4": 0.200,
    }
    assert {metric.n_observed for metric in run.metrics.values()} == {50}
    assert set(run.flaky()["ok"]) == {f"c{n}" for n, t in enumerate(tasks) if len(set(t)) > 1}


def test_repeats_are_never_extra_cases(run_of, limits):
    once = run_of([P] * 9 + [F]).metrics["ok"]
    for metric in run_of([[P] * 5] * 9 + [[F] * 5]).metrics.values():
        assert (once.lower, once.upper) == limits(metric)


def test_repeats_do_not_lengthen_a_conversation(run_of, limits):
    options = {"rules": [{"min": 0.5}], "policy": {"max_group_size": 3}, "turns": True}
    conversations = [(P, P, F), (P, P)] * 6
    once = run_of(conversations, **options).metrics["ok.turns"]
    thrice = run_of([[each] * 3 for each in conversations], **options).metrics["ok.turns"]
    assert (once.lower, once.upper) == limits(thrice)
    assert thrice.exact


def test_a_missing_repeat_does_not_make_a_case_flaky(run_of):
    assert run_of([[P, F], [P, None], [F, F], [P, "n/a"]]).flaky() == {"ok": ["c0"]}


def test_a_comparison_pairs_each_cases_mean_over_repeats(compare, limits):
    repeated = compare([([P, P], [P, F]), ([F, P], [P, F]), ([F, F], [P, P])]).differences["ok"]
    means = compare([(1, 0.5), (0.5, 0.5), (0, 1)], score_range=(0, 1)).differences["ok"]
    assert (means.lower, means.upper) == limits(repeated)


def test_turns_are_bounded_as_groups_and_not_as_cases(run_of, limits):
    conversations = [(P, P, P)] * 9 + [(P, F)] * 3
    turns = run_of(conversations, turns=True).metrics["ok.turns"]
    groups = [n for n, each in enumerate(conversations, 1) for _ in each]
    cases = run_of([turn for each in conversations for turn in each], groups=groups).metrics["ok"]
    assert (cases.lower, cases.upper) == limits(turns)
    assert (turns.estimate, turns.n_observed, turns.n_groups) == (pytest.approx(30 / 33), 33, 12)


def test_a_slice_is_measured_as_if_it_were_the_whole_run(run_of):
    slices = {"de": [P, F, None], "ja": [P] * 5, "(none)": [F]}
    metadata = [{"lang": "de"}] * 3 + [{"lang": "ja"}] * 5 + [{}]
    run = run_of([v for each in slices.values() for v in each], metadata=metadata)
    assert run.slices("lang") == {value: run_of(each).metrics for value, each in slices.items()}


def test_a_comparison_is_sliced_pair_by_pair(compare):
    both = compare([(P, F), (F, P)] * 6, metadata=[{"lang": "de"}, {"lang": "ja"}] * 6)
    found = {value: metrics["ok"].estimate for value, metrics in both.slices("lang").items()}
    assert found == {"de": 1, "ja": -1}


def test_a_slice_of_few_groups_gets_no_interval(run_of):
    groups = [1 + n // 2 for n in range(30)]
    run = run_of([P] * 30, groups=groups, metadata=[{"rare": n < 6} for n in range(30)])
    assert sorted(m["ok"].too_few_groups for m in run.slices("rare").values()) == [False, True]
