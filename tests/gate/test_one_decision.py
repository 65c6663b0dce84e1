"""Over random runs, baselines and policies, a release gets one decision however it is asked for."""

import json
import random
from pathlib import Path
from xml.etree import ElementTree

import httpx
import pytest

from oloproof import ConfigError, evaluate, evaluate_comparison, list_runs, load_run
from oloproof.plugin import Labelling, with_baseline

APP = """
import json
from pathlib import Path
from oloproof import current_case

def bot(side, n):
    answers = json.loads(Path("answers.json").read_text())[side][n]
    return answers[(current_case().repeat - 1) % len(answers)] or 1 / 0

def new(n): return bot("new", n)
def old(n): return bot("old", n)
def judge(request): return json.dumps({"pass": "bad" not in request.messages[-1]["content"]})
"""
EVALUATORS = [
    {"type": "contains", "criterion": "ok", "text": "good"},
    {"type": "contains", "criterion": "leaked", "text": "leak"},
    {"type": "rubric_judge", "criterion": "kind", "rubric_text": "Kind?", "model": "m"}
    | {"provider": {"fake": "app:judge"}},
]
RULES = [
    {"metric": "ok", "min": 0.4},
    {"metric": "ok", "max_failures": 1, "where": {"tier": "a"}},
    {"metric": "ok", "max_regressions": 2},
    {"metric": "ok", "max_broken": 0},
    {"metric": "ok", "kind": "non_inferiority", "margin": 0.4},
    {"metric": "leaked", "max": 0.4},
    {"metric": "kind", "min": 0.3},
    {"metric": "kind", "max_failures": 8},
    {"metric": "ok", "min": 0.1, "requires_manual_review": True},
]


def draw_project(rng):
    """Write a project, and give the arguments of its baseline and of its candidate."""

    def answers(rate):
        others = ["bad", "bad", "bad leak", None][: rng.choice([1, 4])]
        return [
            [
                "good" if rng.random() < rate else rng.choice(others)
                for _ in range(rng.choice([1, 1, 5]))
            ]
            for _ in range(40)
        ]

    sides = {"old": answers(rng.choice([0.6, 0.95])), "new": answers(rng.choice([0.3, 0.7, 0.97]))}
    rows = [{"id": f"c{n}", "input": n, "metadata": {"tier": "ab"[n > 3]}} for n in range(40)]
    kept = rows[rng.choice([0, 0, 1]) :]
    rules = [rule | {"id": f"r{n}"} for n, rule in enumerate(rng.sample(RULES, rng.randint(1, 3)))]
    policy = {"rules": rules} | rng.choice(
        [{}, {}, {"block_on": ["FAIL"]}, {"accept": ["no_baseline"]}]
    )
    config = {
        "dataset": "cases.jsonl",
        "system": "app:new",
        "evaluators": EVALUATORS,
        "policy": policy,
    }
    Path("app.py").write_text(APP)
    Path("answers.json").write_text(json.dumps(sides))
    Path("cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in kept))
    Path("oloproof.yaml").write_text(json.dumps(config))
    baseline = {"system": "app:old", "dataset": rows, "repeats": rng.choice([1, 5])}
    return baseline, {key: config[key] for key in ("dataset", "evaluators", "policy")}


def label_and_validate(run, rng):
    labelling = Labelling(run, "kind")
    for case_id in labelling.draw(40):
        is_kind = ("bad" not in run.case(case_id).output) != (rng.random() < 0.02)
        labelling.save(case_id, by="tester", answer="pass" if is_kind else "fail", size=40)
    labelling.validate(by="tester", runs=[run])


@pytest.fixture
def viewer_of(start):
    """What a real viewer of this folder's store says of a run's decision."""
    clients = []

    def page(run_id):
        if not clients:
            link = start("view", "--no-open", "--port", "0").stdout.readline().strip()
            clients.append(httpx.Client(base_url=link.partition("/?")[0].partition("/#")[0]))
            clients[0].get(link, follow_redirects=True)
        return (
            clients[0].get(f"/runs/{run_id}/verdict", follow_redirects=True).raise_for_status().text
        )

    yield page
    for client in clients:
        client.close()


def in_short(gate):
    states = [(each["rule"], each["state"], list(each["reasons"])) for each in gate["decisions"]]
    return gate["action"], gate["exit_code"], states


def test_every_way_of_asking_gives_one_decision(cli, viewer_of):
    seen = set()
    for seed in range(10):
        rng = random.Random(seed)
        old, new = draw_project(rng)
        baseline = evaluate(evaluators=EVALUATORS, **old)
        if rng.random() < 0.8:
            label_and_validate(baseline, rng)
            record = Labelling(baseline, "kind").validate(by="tester").record
            Path("kind.yaml").write_text(json.dumps(record))
            new["policy"]["validations"] = ["kind.yaml"]
        Path("release.yaml").write_text(json.dumps(new["policy"]))
        flags = ["--policy", "release.yaml"]
        if rng.random() < 0.75:
            made = evaluate_comparison(candidate="app:new", baseline=baseline, **new)
            flags += ["--baseline", baseline.id]
        else:
            made = evaluate(system="app:new", **new)
        wanted = in_short(made.to_dict()["gate"])
        action, code, _ = wanted
        seen.add(code)

        commands = [["run", *flags], ["gate", made.id], ["judge", made.id, *flags[:2]]]
        commands += [["compare", made.id, baseline.id]] if "--baseline" in flags else []
        for text in (True, False):
            load_run(made.id).export(f"folder-{text}", text)
            commands.append(["gate", f"folder-{text}"])
        for command in commands:
            found = in_short(cli(*command, "--json", code=code).json()["gate"])
            assert found == wanted, (seed, command)

        run = load_run(made.id)
        assert in_short(run.to_dict()["gate"]) == wanted
        assert {"id": made.id, "decision": f"{action} (exit {code})"}.items() <= next(
            each for each in cli("runs", "--json").json() if each["id"] == made.id
        ).items()
        pages = [run.report("markdown"), with_baseline(run).report("html"), viewer_of(made.id)]
        for page in pages:
            assert ("May be released" in page) == (code == 0), seed
            assert ("with warnings" in page) == (action == "WARN"), seed
        junit = ElementTree.fromstring(run.report("junit"))
        assert (junit.find(".//failure") is None and junit.find(".//error") is None) == (code == 0)
        cli("runs", "delete", *(each.id for each in list_runs()))
    assert seen >= {0, 1, 3}


def test_a_policy_that_wants_a_criterion_both_high_and_low_is_refused(run_of):
    for rules in (
        [{"min": 0.1}, {"max": 0.9}],
        [{"max": 0.9}, {"kind": "superiority", "direction": "higher"}],
    ):
        with pytest.raises(ConfigError, match="wants ok low"):
            run_of([True], rules=rules)
    assert run_of([3] * 30, score_range=(1, 5), rules=[{"min": 2}, {"max": 4}]).exit_code == 0


def test_everything_reads_one_bad_side(compare):
    rules = [{"max": 0.9}, {"max_failures": 0}, {"kind": "superiority"}]
    both = compare([(True, False)] * 2 + [(False, False)] * 8, rules=rules)
    run = both.candidate
    leaks = ["c0", "c1"]
    assert [case.id for case in run.failures()] == leaks == both.changes("ok")["regressed"]
    assert [case.id for case in run.cases() if case.failed] == leaks
    assert [each.requirement for each in run.gate.decisions][2] == "lower than the baseline"
    assert run.gate.decisions[1].metric.lower == 2


def test_a_tag_names_no_blocked_run_as_a_baseline_but_still_gates_it(cli, project):
    project(
        "def bot(n): return n\ndef worse(n): return n or 1",
        policy={"rules": [RULES[2] | {"id": "r", "metric": "same", "max_regressions": 0}]},
    )
    flags = ["--tag", "line=main", "--baseline", "tag:line=main"]
    cli("run", *flags[:2], "--accept", "no_baseline")
    for _ in range(2):
        cli("run", *flags, "--system", "app:worse", code=1)
    cli("gate", "tag:line=main", code=1)
    assert list_runs()[0].baseline_id == list_runs()[-1].id
    cli("run", *flags[:2], "--system", "app:worse", code=3)
    cli("run", *flags, "--system", "app:worse", code=1)


def test_flags_keep_the_projects_policy_unless_told_not_to(cli, project):
    project(
        "def bot(n): return -1", policy={"rules": [{"id": "floor", "metric": "same", "min": 0.5}]}
    )
    flags = ["--dataset", "cases.jsonl", "--judge"]
    cli("run", *flags, "{type: exact_match, criterion: same}", code=1)
    assert 'no metric "same"' in cli("run", *flags, "exact_match", code=2).err
    assert "no policy" in cli("run", *flags, "exact_match", "--no-policy").out


def test_removed_cases_count_against_a_floor(compare, run_of):
    baseline = run_of([True] * 30 + [False] * 10)
    rules = {"rules": [{"id": "floor", "metric": "ok", "min": 0.85}]}
    sides = {"candidate": run_of([True] * 30), "baseline": baseline}
    assert evaluate_comparison(**sides, policy=rules).exit_code == 3
    assert evaluate_comparison(**sides, policy=rules | {"allow_removed_cases": True}).exit_code == 0
