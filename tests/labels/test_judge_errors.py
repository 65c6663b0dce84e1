"""A validated judge's errors are inside the interval that decides."""

import json
import shutil
from pathlib import Path

import pytest

from oloproof import evaluate, evaluate_comparison, load_run, system
from oloproof.evaluators import RubricJudge
from oloproof_fake_provider import FakeProvider
from tests.labels.helpers import give, judged, label, validate

LENIENT = {"min_failure_recall": None, "min_judge_agreement": 0.5}


def measured_at(caught, fails, kept, passes, **rule):
    """A policy whose validation file has these counts, as CI would have it."""
    table = {"fail": {"fail": caught, "pass": fails - caught}}
    table["pass"] = {"pass": kept, "fail": passes - kept}
    about = {"criterion": "good", "by": "tester", "labelled_by": ["tester"], "systems": ["other"]}
    judge = judged({"c": True}, policy=None).evaluators["good"]
    Path("good.yaml").write_text(json.dumps(about | {"evaluator_id": judge.id, "table": table}))
    rules = [{"id": "rule", "metric": "good"} | (rule or {"min": 0.85})]
    return LENIENT | {"validations": ["good.yaml"], "rules": rules}


def passing(passed, n):
    return {f"c{at}": at < passed for at in range(n)}


@pytest.mark.parametrize(
    ("passed", "n", "counts", "wanted"),
    [
        (16, 40, (18, 18, 12, 12), (0.175, 0.651)),
        (40, 40, (10, 10, 10, 10), (0.901, 1)),
        (95, 100, (18, 20, 28, 30), (0.864, 1)),
        (950, 1000, (15, 20, 19, 20), (0.892, 1)),
        (94, 100, (6, 11, 89, 89), (0.644, 0.998)),
    ],
)
def test_a_rate_has_the_reference_limits(passed, n, counts, wanted):
    run = judged(passing(passed, n), policy=measured_at(*counts))
    (decision,) = run.gate.decisions
    assert (round(decision.metric.lower, 3), round(decision.metric.upper, 3)) == wanted
    assert run.metrics["good"].estimate == passed / n
    assert f"{run.metrics['good'].lower:.3f}" in decision.remarks[0]
    assert f"caught {counts[0]} of the {counts[1]}" in decision.remarks[0]


@pytest.mark.parametrize(
    ("counts", "shown"),
    [((20, 20, 30, 30), 0.782), ((18, 20, 28, 30), 0.556), ((6, 11, 89, 89), 0.222)],
)
def test_a_difference_is_divided_by_the_share_of_it_that_the_judge_shows(counts, shown):
    policy = measured_at(*counts, kind="non_inferiority", margin=0.1)
    new, old = (judged(passing(passed, 200), policy=None) for passed in (176, 180))
    both = evaluate_comparison(candidate=new, baseline=old, policy=policy)
    assert round(both.differences["good"].lower / both.gate.decisions[0].metric.lower, 3) == shown


def test_groups_are_wider_still_and_a_checklist_counts_verdicts():
    policy = measured_at(15, 20, 19, 20) | {"group_weight": "equal"}
    policy["rules"].append({"id": "musts", "metric": "good", "max_failures": 6})
    verdicts = passing(94, 100)
    run = judged(verdicts, policy=policy, groups={id: id[-1] + id[1] for id in verdicts})
    floor, musts = run.gate.decisions
    assert floor.metric.lower < 1 - (1 - run.metrics["good"].lower) / 0.75
    assert (musts.state, "caught 15 of the 20" in musts.remarks[0]) == ("PASS", True)


@pytest.mark.parametrize(
    ("passed", "n", "counts", "advice"),
    [
        (910, 1000, (9, 10, 40, 40), "Labels would help"),
        (37, 40, (99, 100, 99, 100), "More cases would help"),
    ],
)
def test_the_next_step_and_the_plan_say_whether_labels_or_cases_would_help(
    cli, passed, n, counts, advice
):
    run = judged(passing(passed, n), policy=measured_at(*counts))
    assert advice in run.gate.decisions[0].next_step
    assert advice in cli("plan", "latest").out


def test_a_scores_gap_counts_in_a_store_that_has_only_the_validation_file(cli):
    people = {f"c{n}": 1 if n % 3 == 0 else 8 for n in range(90)}
    judges = {id: score + 2 for id, score in people.items()}
    judged(judges, policy=None, score_range=(1, 10))
    label(cli, people)
    assert validate(cli, "--out", "good.yaml")["validated"]
    shutil.rmtree(".oloproof")
    policy = {"validations": ["good.yaml"], "rules": [{"id": "floor", "metric": "good", "min": 9}]}
    run = judged(dict.fromkeys(people, 10), policy=policy, score_range=(1, 10))
    assert run.metrics["good"].lower > 9
    assert (run.gate.decisions[0].metric.estimate, run.exit_code) == (pytest.approx(8), 1)


def test_a_label_stands_over_the_verdict_and_a_split_is_missing():
    policy = measured_at(20, 20, 30, 30, max_failures=0)
    run = judged(passing(9, 10), policy=policy)
    give(run, {"c9": True})
    assert (load_run().exit_code, load_run().failures()) == (0, [])
    give(run, {"c0": False})
    again = load_run()
    assert (again.exit_code, [case.id for case in again.failures()]) == (1, ["c0"])
    assert (again.case("c0").judgments["good"].value, again.metrics["good"].estimate) == (True, 0.9)
    give(run, {"c0": True}, by="second")
    assert load_run().exit_code == 3


def test_a_stored_validation_counts_for_the_same_system_or_the_same_dataset(cli):
    provider = FakeProvider(lambda asked: json.dumps({"pass": "fine" in str(asked.messages[-1])}))
    judge = RubricJudge(criterion="good", rubric_text="OK?", provider=provider, model="m")

    def run(name, topic):
        bot = system(name=name)(lambda text: "fine" if len(text) % 2 else "awful")
        rows = [{"id": f"c{n}", "input": topic + "!" * n} for n in range(40)]
        return evaluate(system=bot, dataset=rows, evaluators=[judge])

    first = run("support", "bills")
    give(first, {case.id: case.output == "fine" for case in first.cases()})
    validate(cli)
    assert run("support", "doses").judges["good"].validated
    assert run("clinic", "bills").judges["good"].validated
    assert run("clinic", "doses").judges["good"] is None


def test_deleting_runs_does_not_clear_a_judge_of_its_errors(cli, on_disk):
    verdicts = {f"c{n}": n % 2 > 0 for n in range(60)}
    give(judged(verdicts), verdicts)
    assert validate(cli)["validated"]
    give(judged(dict.fromkeys(verdicts, True), output="sneaky"), dict.fromkeys(verdicts, False))
    latest = judged(dict.fromkeys(verdicts, True), output="another")
    before = latest.judges["good"]
    assert not before.validated

    cli("runs", "delete", "--keep", 1)
    after = load_run().judges["good"]
    assert (after.validated, after.n, after.estimate) == (False, before.n, before.estimate)
    give(latest, dict.fromkeys(verdicts, True))
    assert "fell short" in cli("evaluators", "validate", "good", "--by", "tester", code=2).err
    assert validate(cli, "--run", "latest")["estimate"] == 1
    assert b"sneaky" not in on_disk()
