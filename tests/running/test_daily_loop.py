"""Choosing cases, a dry run, a cap on cost, and cases in YAML."""

import gzip
import json
from pathlib import Path

import pytest

from oloproof import ConfigError, evaluate, list_runs, load_dataset, load_run
from oloproof.plugin import Usage, record_usage

APP = """
from pathlib import Path
from oloproof.plugin import Usage, record_usage

def bot(n):
    with Path("calls").open("a") as file:
        file.write(f"{n} ")
    record_usage(Usage(cost=0.01))
    return -1 if n == 3 else n
"""
FLOOR = {"rules": [{"id": "floor", "metric": "same", "min": 0.5}]}


def calls():
    return sorted(map(int, Path("calls").read_text().split()))


def test_chosen_cases_are_shown_allow_nothing_and_can_be_completed(cli, project):
    project(APP, policy=FLOOR)
    printed = cli("run", "--case", "c3", "--case", "c4", code=5).out
    assert "FAIL c3  same: fail: expected 3, got -1" in printed
    assert ("PASS c4" in printed, calls()) == (True, [3, 4])
    cli("gate", "latest", code=5)
    cli("run", "--resume", "latest")
    assert calls() == list(range(10))

    Path("calls").unlink()
    cli("run", "--failed", "latest", code=5)
    assert calls() == [3]
    assert 'Did you mean "c3"?' in cli("run", "--case", "C3", code=2).err


def test_a_checklist_that_the_chosen_cases_meet_allows_nothing(run):
    rows = [{"input": n, "expected": n, "metadata": {"tier": "ab"[n > 1]}} for n in range(6)]
    musts = {
        "rules": [{"id": "musts", "metric": "same", "max_failures": 0, "where": {"tier": "a"}}]
    }
    chosen = run(dataset=rows, policy=musts, where={"tier": "a"})
    assert (chosen.metrics["same"].n_observed, chosen.exit_code) == (2, 5)
    assert run(dataset=rows, policy=musts, where={"tier": ["a", "b"]}).exit_code == 0


def test_a_dry_run_checks_and_estimates_but_calls_and_stores_nothing(cli, project):
    project(APP, policy=FLOOR)
    assert "no earlier run" in cli("run", "--dry-run").out
    assert not Path(".oloproof").exists() and not Path("calls").exists()
    cli("run", "--case", "c1", "--case", "c2", code=5)
    (found,) = cli("run", "--dry-run", "--repeats", 2, "--json").json()["runs"]
    assert (found["tries"], found["cost"]) == (20, pytest.approx(0.2))
    assert (len(list_runs()), calls()) == (1, [1, 2])
    Path("wrong.yaml").write_text(json.dumps(FLOOR).replace("same", "sane"))
    cli("run", "--dry-run", "--policy", "wrong.yaml", code=2)


def test_max_cost_covers_the_system_and_the_judges_and_the_run_goes_on(run, judge):
    def bot(n):
        record_usage(Usage(cost=0.01))
        return n

    options = {
        "evaluators": [judge()],
        "concurrency": 1,
        "prices": {"m": {"input": 1000, "output": 0}},
    }
    stopped = run(bot, n=40, max_cost=0.5, **options)
    assert (stopped.exit_code, "max_cost" in stopped.stop_reason) == (5, True)
    assert stopped.usage["judge_calls"] == 5  # Each costs 0.09, and its case 0.01.
    assert run(bot, n=40, resume=stopped.id, **options).usage["judge_calls"] == 40


def test_an_unknown_price_stops_a_run_that_has_a_cap(run):
    def bot(n):
        record_usage(Usage(model="unheard-of", input_tokens=5, output_tokens=5))
        return n

    stopped = run(bot, max_cost=100, concurrency=1)
    assert (stopped.metrics["same"].n_observed, "not known" in stopped.stop_reason) == (1, True)


def test_cases_in_yaml_are_those_in_jsonl_and_errors_give_the_line():
    Path("cases.yaml").write_text("# Two cases\n- id: a\n  input: no\n- id: b\n  input: {n: 1.5}\n")
    rows = [{"id": "a", "input": "no"}, {"id": "b", "input": {"n": 1.5}}]
    assert load_dataset("cases.yaml").digest == load_dataset(rows).digest
    for text, problem in [
        ("- input: a\n- inptu: b\n", 'line 2: unknown key "inptu"'),
        ("- input: a\n  input: b\n", 'line 2: "input" is given twice'),
        ("- input: a: b\n", "line 1 is not valid YAML"),
        ("input: a\n", "should be a list of cases"),
    ]:
        Path("cases.yaml").write_text(text)
        with pytest.raises(ConfigError, match=problem):
            load_dataset("cases.yaml")


def test_a_pattern_reads_every_file_and_gzip_too():
    Path("a.jsonl").write_text('{"input": 1}\n')
    Path("b.jsonl.gz").write_bytes(gzip.compress(b'{"input": 2}\n'))
    assert [case.input for case in load_dataset("*.jsonl*")] == [1, 2]
    Path("b.jsonl.gz").write_bytes(gzip.compress(b'{"input": 2}\n')[:-6])
    with pytest.raises(ConfigError, match=r"b\.jsonl\.gz: not a whole gzip file"):
        evaluate(dataset="*.jsonl*", evaluators=["exact_match"])


def test_a_run_of_chosen_cases_neither_replaces_a_baseline_nor_serves_as_one(cli, project):
    project("def bot(n): return n")
    cli("run")
    cli("export", "latest", "--out", "baseline")
    cli("run", "--case", load_run().cases()[0].id, code=5)
    assert "would replace" in cli("export", "latest", "--out", "baseline", code=2).err
    assert load_run("baseline").status == "finished"
    assert "not finished" in cli("export", "latest", "--out", "part").out
    assert "Export a finished one" in cli("run", "--baseline", "part", code=2).err


def test_a_resume_keeps_the_repeats_and_never_swaps_the_policy_unasked(cli, project):
    project(APP, policy=FLOOR)
    strict = {"rules": [{"id": "none", "metric": "same", "max_failures": 0}]}
    Path("strict.yaml").write_text(json.dumps(strict))
    printed = cli("run", "--policy", "strict.yaml", "--repeats", 2, "--case", "c3", code=1).out
    assert "none: FAIL" in printed
    assert "another policy" in cli("run", "--resume", "latest", code=2).err
    cli("run", "--resume", "latest", "--policy", "strict.yaml", code=1)
    assert (load_run().status, calls()) == ("finished", sorted([*range(10)] * 2))


def test_a_run_that_stopped_for_an_unknown_price_goes_on_once_it_has_one(run):
    def bot(n):
        record_usage(Usage(model="ours", input_tokens=1_000_000, output_tokens=0))
        return n

    options = {"max_cost": 100, "concurrency": 1}
    stopped = run(bot, **options)
    assert stopped.exit_code == 5
    done = run(bot, resume=stopped.id, prices={"ours": {"input": 1, "output": 1}}, **options)
    assert (done.status, done.spent) == ("finished", 9)


def test_judging_a_run_of_chosen_cases_or_its_export_allows_nothing(cli, project):
    project(policy={"rules": [{"id": "few", "metric": "same", "max_failures": 5}]})
    cli("run", *(f"--case=c{n}" for n in range(7)), code=5)
    cli("export", "latest", "--out", "part")
    for reference in ("latest", "part"):
        assert "has not run 3 cases" in cli("judge", reference, code=5).out


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("- input: a\n  expected: Order #5 has shipped\n", 'line 2: a "#" .* ends at "Order"'),
        ("- {input: a, metadata: {tier:critical}}\n", 'line 1: put a space .* "tier:critical"'),
    ],
)
def test_yaml_that_would_quietly_say_less_is_refused(text, problem):
    Path("cases.yaml").write_text(text)
    with pytest.raises(ConfigError, match=problem):
        load_dataset("cases.yaml")
    Path("cases.yaml").write_text("- input: a #note\n  expected: '#5' #1\n  metadata: {a:b: c}\n")
    assert [case.expected for case in load_dataset("cases.yaml")] == ["#5"]


def test_yes_is_true_to_a_rule_that_selects_cases(run):
    rows = [
        {"input": n, "expected": 0, "metadata": {"must": v}} for n, v in enumerate([True, "Yes"])
    ]
    rule = {"id": "musts", "metric": "same", "max_failures": 0, "where": {"must": True}}
    assert run(dataset=rows, policy={"rules": [rule]}).exit_code == 1


def test_a_stored_rule_keeps_the_spelling_of_a_version(run):
    rule = "{id: musts, metric: same, max_failures: 0, where: {v: [1.9, 1.10]}}"
    Path("release.yaml").write_text(f"rules: [{rule}]")
    rows = [{"input": n, "expected": 0, "metadata": {"v": v}} for n, v in enumerate([1.9, "1.10"])]
    assert run(dataset=rows, policy="release.yaml").exit_code == 1
