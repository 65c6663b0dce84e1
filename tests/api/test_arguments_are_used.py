"""An argument is honoured or refused, and never passed over."""

import pytest

from oloproof import ConfigError, FatalError, evaluate, evaluate_comparison
from oloproof.evaluators import Contains, ExactMatch, RubricJudge
from oloproof_fake_provider import FakeProvider
from tests.fixtures.projects import numbers

SAME = [ExactMatch(criterion="same")]


def test_two_stored_runs_accept_their_own_evaluators_and_dataset(run):
    sides = {"candidate": run(), "baseline": run()}
    comparison = evaluate_comparison(**sides, dataset=numbers(10), evaluators=SAME)

    assert (comparison.candidate.id, comparison.baseline.id) == tuple(r.id for r in sides.values())


@pytest.mark.parametrize(
    "given",
    [
        {"dataset": numbers(9)},
        {"dataset": [row | {"expected": 0} for row in numbers(10)]},
        {"evaluators": [Contains(criterion="same", text="1")]},
        {"evaluators": [*SAME, Contains(criterion="more", text="1")]},
    ],
)
def test_two_stored_runs_refuse_other_evaluators_or_cases(run, given):
    with pytest.raises(ConfigError):
        evaluate_comparison(candidate=run(), baseline=run(), **given)


@pytest.mark.parametrize("cap", [5, 15])
def test_a_cap_on_calls_is_for_both_sides_together(judge, cap):
    comparison = evaluate_comparison(
        candidate=lambda n: n,
        baseline=lambda n: -n - 1,
        dataset=numbers(10),
        evaluators=[judge()],
        max_judge_calls=cap,
    )
    assert (len(judge.calls), comparison.exit_code) == (cap, 5)


def test_the_candidate_is_not_run_once_the_baseline_has_stopped():
    def baseline(n):
        raise FatalError("the key was refused")

    asked = []
    comparison = evaluate_comparison(
        candidate=lambda n: asked.append(n), baseline=baseline, dataset=numbers(10), evaluators=SAME
    )
    assert (asked, comparison.exit_code) == ([], 5)


def test_a_temperature_of_none_wins_over_the_default(run):
    sent = []

    def reply(request):
        sent.append(request.temperature)
        return '{"rationale": "", "pass": true}'

    judges = [
        RubricJudge(criterion="unset", rubric_text="Good?", temperature=None),
        RubricJudge(criterion="usual", rubric_text="Good?"),
    ]
    defaults = {"provider": FakeProvider(reply), "model": "m", "temperature": 0.7}
    run(n=1, evaluators=judges, judge_defaults=defaults)
    assert sent == [None, 0.7]


def test_a_runs_failures_are_a_dataset(run):
    failures = run(lambda n: n if n > 2 else -1).failures()

    assert run(dataset=failures).metrics["same"].estimate == 1
    judged = evaluate(dataset=failures, evaluators=SAME)
    assert [(case.id, case.output) for case in judged.failures()] == [
        (case.id, -1) for case in failures
    ]


@pytest.mark.parametrize("repeats", [1, 2])
def test_an_exported_cases_file_is_a_dataset(run, cli, repeats):
    first = run(lambda n: n if n > 2 else 1 / n, repeats=repeats)
    cli("export", first.id, "--out", "saved")

    assert run(dataset="saved/cases.jsonl").suite.digest == first.suite.digest
    judged = evaluate(dataset="saved/cases.jsonl", evaluators=SAME).metrics["same"]
    assert (judged.n_observed, judged.n_missing) == (9, 1)


def test_inspect_says_why_each_case_failed_and_uses_or_refuses_a_slice(run, cli):
    rows = [row | {"metadata": {"topic": "billing"}} for row in numbers(2)]
    result = run(lambda n: "wrong", dataset=rows)

    lines = cli("inspect", "latest", "--failures").out.splitlines()
    for case, line in zip(result.failures(), lines, strict=False):
        assert case.judgments["same"].rationale in line
    assert "billing" in cli("inspect", "latest", "--slice", "topic").out
    assert "--slice" in cli("inspect", "latest", "--failures", "--slice", "topic", code=2).err
    assert "--slice" in cli("inspect", "latest", "--case", "c0", "--slice", "topic", code=2).err
