"""The judge that sees two outputs, in both orders, and how people check it."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest

from oloproof import ConfigError, evaluate, evaluate_comparison
from oloproof.evaluators import ExactMatch, PairwiseJudge
from oloproof_fake_provider import FakeProvider
from tests.labels.helpers import export

REFERENCE = json.loads(
    (Path(__file__).parents[1] / "reference/measurements_and_rules.json").read_text()
)
PREFERRED = {"rules": [{"id": "preferred", "metric": "better", "kind": "superiority"}]}
WIN, LOSS, TIE, ALWAYS_A = (1, 1), (-1, -1), (0, 0), (1, -1)


def new(n):
    return f"new {n}"


def old(n):
    return f"old {n}"


def judge_of(verdicts, requests=None):
    """For each case, who wins with the new answer as A and as B: 1 new, -1 old, 0 a tie."""

    def reply(request):
        if requests is not None:
            requests.append(request)
        shown = json.loads(request.messages[-1]["content"])
        new_is_a = shown["A"]["output"].startswith("new")
        verdict = verdicts[shown["input"]][0 if new_is_a else 1]
        if verdict is None:
            return "I cannot say."
        winner = "A" if (verdict == 1) == new_is_a else "B"
        return json.dumps({"rationale": "As told.", "value": winner if verdict else "tie"})

    provider = FakeProvider(reply)
    return PairwiseJudge(
        criterion="better", rubric_text="Which helps?", provider=provider, model="m"
    )


def rows(n):
    return [{"id": f"c{i}", "input": i, "metadata": {"winner": "SECRET"}} for i in range(n)]


def compare(verdicts, requests=None, **options):
    given = {"candidate": new, "baseline": old, "dataset": rows(len(verdicts))}
    return evaluate_comparison(evaluators=[judge_of(verdicts, requests)], **given | options)


@pytest.mark.parametrize("case", [c for c in REFERENCE["cases"] if c["method"] == "preference"])
def test_the_reference_intervals_are_met(case, limits):
    metric = compare(case["inputs"]["verdicts"]).differences["better"]
    assert limits(metric) == tuple(case["expected"])
    assert metric.kind == "preference"


def test_it_asks_in_both_orders_and_never_says_which_is_the_candidate():
    requests = []
    both = compare([WIN], requests)
    shown = [json.loads(request.messages[-1]["content"]) for request in requests]
    orders = {(each["A"]["output"], each["B"]["output"]) for each in shown}
    assert orders == {("new 0", "old 0"), ("old 0", "new 0")}
    assert not re.search("candidate|baseline|SECRET", str([each.messages for each in requests]))
    assert both.candidate.case("c0").judgments["better"].value == "candidate"
    assert "better" not in both.candidate.metrics


def test_it_prints_how_often_it_contradicts_itself(cli):
    both = compare([WIN] * 4 + [LOSS, TIE, ALWAYS_A, ALWAYS_A, ALWAYS_A, WIN])
    assert both.differences["better"].estimate == pytest.approx(0.4)
    printed = cli("compare", both.candidate.id, both.baseline.id).out
    assert "contradicted itself on 3 of 10" in printed


def test_a_judge_that_always_picks_the_first_does_not_pass_non_inferiority():
    rule = {"id": "r", "metric": "better", "kind": "non_inferiority", "margin": 0.2}
    (decision,) = compare([ALWAYS_A] * 40, policy={"rules": [rule]}).gate.decisions
    assert decision.reasons == ("evaluator_not_validated",)


@pytest.mark.parametrize("side", ["candidate", "baseline"])
def test_a_crash_on_either_side_is_missing(side):
    def crashes(n):
        if n == 0:
            raise RuntimeError("no answer")
        return new(n) if side == "candidate" else old(n)

    metric = compare([WIN] * 10, **{side: crashes}).differences["better"]
    assert (metric.n_observed, metric.n_missing) == (9, 1)


def test_added_cases_are_left_out_and_removed_ones_are_missing():
    stored = evaluate(system=old, dataset=rows(10), evaluators=[ExactMatch()])
    metric = compare([WIN] * 13, baseline=stored, dataset=rows(13)[2:]).differences["better"]
    assert (metric.n_observed, metric.n_missing) == (8, 2)


def test_stored_runs_are_judged_without_calling_either_system():
    runs = [
        evaluate(system=each, dataset=rows(8), evaluators=[ExactMatch()]) for each in (new, old)
    ]
    both = evaluate_comparison(
        candidate=runs[0], baseline=runs[1], evaluators=[judge_of([WIN] * 8)]
    )
    assert both.differences["better"].estimate == 1


def test_it_needs_a_baseline_with_outputs(cli):
    with pytest.raises(ConfigError, match="needs a baseline"):
        evaluate(system=new, dataset=rows(2), evaluators=[judge_of([])])
    evaluate(system=old, dataset=rows(2), evaluators=[ExactMatch()])
    cli("export", "latest", "--out", "whole")
    cli("export", "latest", "--out", "bare", "--no-text")
    assert compare([WIN] * 2, baseline="whole").differences["better"].estimate == 1
    with pytest.raises(ConfigError, match="text"):
        compare([WIN] * 2, baseline="bare")


def test_verdicts_against_one_baseline_say_nothing_of_another(cli):
    both = compare([WIN] * 20, policy=PREFERRED)
    other = evaluate(system=new, dataset=rows(20), evaluators=[ExactMatch()])
    assert "another baseline" in cli("compare", both.candidate.id, other.id, code=2).err


@pytest.mark.parametrize("rule", [{"min": 0.5}, {"max_failures": 0}])
def test_a_preference_is_no_rate_of_one_run(rule):
    with pytest.raises(ConfigError, match='"r"'):
        compare([WIN], policy={"rules": [{"id": "r", "metric": "better"} | rule]})


def answer(shown, truth):
    """What a person picks, who sees only the text and prefers the new answer where truth is 1."""
    first, n = re.search(r"A, output:[\s|]*(new|old) (\d+)", shown).groups()
    if truth[int(n)] == 0:
        return "tie"
    return "A" if (first == "new") == (truth[int(n)] == 1) else "B"


def label_in_a_sheet(cli, run, truth):
    sheet = export(cli, len(truth), "better", run.id)
    with Path("sheet.csv").open("w", newline="") as file:
        answers = [[row["item"], answer(row["transcript"], truth).lower()] for row in sheet]
        csv.writer(file).writerows([["item", "label"], *answers])
    cli("labels", "import", "sheet.csv", "--by", "tester")


def validate(cli, *flags):
    return cli(
        "evaluators", "validate", "better", "--by", "tester", "--json", *flags, code=(0, 1)
    ).json()


TRUTH = [1] * 30 + [-1] * 10
FAITHFUL = [(each, each) for each in TRUTH]


def test_a_sheet_shows_the_two_in_random_order_and_hides_whose_they_are(cli):
    sheet = export(cli, 40, "better", compare(FAITHFUL).candidate.id)
    new_first = sum("A, output: new" in row["transcript"] for row in sheet)
    assert 10 <= new_first <= 30
    assert not re.search("candidate|baseline|SECRET|As told", str(sheet))


def test_a_sheet_validates_it_and_the_file_decides_in_an_empty_store(cli):
    both = compare(FAITHFUL, policy=PREFERRED)
    assert both.exit_code == 3
    label_in_a_sheet(cli, both.candidate, TRUTH)
    assert validate(cli, "--out", "better.validation.yaml")["validated"]
    cli("compare", both.candidate.id, both.baseline.id)

    shutil.rmtree(".oloproof")
    policy = PREFERRED | {"validations": ["better.validation.yaml"]}
    assert compare(FAITHFUL, policy=policy).exit_code == 0


def test_review_validates_it(cli, monkeypatch):
    both = compare(FAITHFUL, policy=PREFERRED)
    keys = [
        answer(row["transcript"], TRUTH) for row in export(cli, 40, "better", both.candidate.id)
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(keys)))
    shown = cli("review", both.id, "--criterion", "better", "--by", "tester", "--sample", 40).out
    assert not re.search("candidate|baseline|SECRET|As told", shown)
    found = validate(cli)
    assert (found["n"], found["validated"], found["disagreements"]) == (40, True, [])


def test_a_verdict_that_differs_by_order_disagrees_even_with_a_tie(cli):
    both = compare([*FAITHFUL, ALWAYS_A, ALWAYS_A, TIE])
    label_in_a_sheet(cli, both.candidate, [*TRUTH, 1, 0, 0])
    assert {each["case_id"] for each in validate(cli)["disagreements"]} == {"c40", "c41"}


def test_a_judge_that_always_prefers_the_candidate_is_not_validated(cli):
    truth = [1] * 95 + [-1] * 5
    label_in_a_sheet(cli, compare([WIN] * 100).candidate, truth)
    assert not validate(cli)["validated"]


def test_equal_outputs_which_it_is_never_asked_about_do_not_validate_it(cli):
    """It is right on 24 of the 40 pairs that differ. People call the 200 others a tie."""
    truth = [1] * 20 + [-1] * 20 + [0] * 200
    verdicts = [WIN] * 12 + [LOSS] * 20 + [WIN] * 8 + [None] * 200
    both = compare(verdicts, candidate=lambda n: new(n) if n < 40 else old(n))
    assert both.differences["better"].n_observed == 240
    label_in_a_sheet(cli, both.candidate, truth)
    assert not validate(cli)["validated"]


def test_a_preference_is_about_both_outputs_so_another_baseline_needs_new_labels(cli):
    label_in_a_sheet(cli, compare(FAITHFUL).candidate, TRUTH)
    other = compare(FAITHFUL, baseline=lambda n: f"old {n}, reworded")
    cli("evaluators", "validate", "better", "--by", "tester", "--run", other.id, code=2)


def test_llmbar_gives_the_published_figures(shared, cli, limits):
    with (shared / "data/llmbar_judge_human.csv").open(newline="") as file:
        pairs = list(csv.DictReader(file))
    sign = {"1": 1, "0": -1}
    both = compare([(sign[pair["judge"]], sign[pair["judge_swapped"]]) for pair in pairs])
    values = [case.judgments["better"].value for case in both.candidate.cases()]
    counts = [values.count(value) for value in ("candidate", "baseline", "inconsistent")]
    assert counts == [196, 193, 30]
    assert limits(both.differences["better"], 5e-4) == (-0.087, 0.101)

    label_in_a_sheet(cli, both.candidate, [sign[pair["human"]] for pair in pairs])
    right_twice = sum(pair["judge"] == pair["judge_swapped"] == pair["human"] for pair in pairs)
    assert len(validate(cli)["disagreements"]) == 419 - right_twice


def test_an_error_in_the_baselines_transcript_is_no_win():
    def recorded(**turn):
        transcript = {"turns": [{"index": 1, "asked": "?"} | turn], "declared_turns": 1}
        row = {"input": 0, "output": "new" if turn["answer"] else "old"}
        return [row | {"artifacts": {"conversation/v1": transcript}}]

    failed = recorded(answer=None, error="HTTP 500")
    baseline = evaluate(dataset=failed, evaluators=[ExactMatch()])
    comparison = evaluate_comparison(
        candidate=None,
        baseline=baseline,
        dataset=recorded(answer="Hello"),
        evaluators=[ExactMatch(), judge_of([WIN])],
    )
    assert comparison.differences["better"].n_missing == 1


def test_history_has_its_metric(cli):
    rows = [{"input": n} for n in range(4)]
    judge = judge_of([WIN, WIN, WIN, LOSS])
    evaluate_comparison(candidate=new, baseline=old, dataset=rows, evaluators=[ExactMatch(), judge])
    (point,) = cli("history", "better", "--json").json()["better"]
    assert point["metric"]["estimate"] == 0.5
