"""Tags, the list of runs, and a metric over them."""

import subprocess

import pytest

from oloproof import ConfigError, FatalError, evaluate_comparison, list_runs, load_run
from oloproof.evaluators import ExactMatch

MUSTS = {"rules": [{"id": "musts", "metric": "same", "max_failures": 0}]}


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    for name in ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"):
        monkeypatch.delenv(name, raising=False)


def git(*args):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *args]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def refused(n):
    raise FatalError("the key was refused")


def test_a_run_carries_the_commit_and_branch_where_there_is_one(run, monkeypatch):
    assert run(tags={"model": "small"}).tags == {"model": "small"}
    git("init", "--initial-branch", "fix/routing")
    assert "commit" not in run().tags
    git("commit", "--allow-empty", "-m", "First")
    commit = git("rev-parse", "HEAD")
    assert run().tags == {"commit": commit, "branch": "fix/routing"}
    assert run(tags={"branch": "mine"}).tags["branch"] == "mine"

    git("checkout", "--detach")
    assert run().tags == {"commit": commit}
    monkeypatch.setenv("GITHUB_HEAD_REF", "their-fix")
    assert run().tags["branch"] == "their-fix"
    monkeypatch.setenv("PATH", "")
    assert run().tags == {}


def test_a_tag_names_the_newest_finished_run_that_has_it(run):
    run(tags={"stage": "a=b"})
    newest = run(tags={"stage": "a=b", "model": "small"})
    run(refused, tags={"stage": "a=b"})
    run(tags={"stage": "other"})
    assert load_run("tag:stage=a=b").id == newest.id
    assert len(list_runs(tags={"stage": "a=b"})) == 3
    assert [each.id for each in list_runs(tags={"stage": "a=b", "model": "small"})] == [newest.id]
    with pytest.raises(ConfigError, match="stage=live"):
        load_run("tag:stage=live")


def test_a_tags_value_stays_as_it_was_typed(cli, project):
    project(tags={"team": "support", "prompt": "old"})
    cli("run", "--tag", "prompt=1.10", "--tag", "live=no")
    assert load_run("tag:prompt=1.10").tags == {"team": "support", "prompt": "1.10", "live": "no"}


@pytest.mark.parametrize("tag", ["stage", "=live", "my stage=live"])
def test_a_malformed_tag_is_refused(cli, project, tag):
    project()
    assert "tag" in cli("run", "--tag", tag, code=2).err


def test_a_tag_cannot_control_the_terminal(cli, run):
    run(tags={"commit": "\x1b[2J\nx", "note": "\x1b]0;title\x07"})
    printed = cli("runs").out + cli("history").out
    assert "\x1b" not in printed
    assert len(cli("runs").out.splitlines()) == 2


def test_runs_shows_each_decision_and_a_comparisons_too(cli, run):
    good = run(policy=MUSTS, tags={"stage": "live"})
    run(lambda n: 0, policy=MUSTS)
    run()
    policy = {"rules": [{"id": "holds", "metric": "same", "max_regressions": 0}]}
    evaluators = [ExactMatch(criterion="same")]
    evaluate_comparison(
        candidate=lambda n: n // n * n, baseline=good, evaluators=evaluators, policy=policy
    )
    decisions = [each["decision"] for each in cli("runs", "--json").json()]
    assert decisions == ["BLOCK (exit 3)", None, "BLOCK (exit 1)", "ALLOW (exit 0)"]
    assert cli("runs").out.splitlines()[-1].split()[-4:] == ["ALLOW", "(exit", "0)", "stage=live"]

    cli("runs", "delete", good.id)
    assert len(cli("runs", "--json").json()) == 3


def test_history_gives_intervals_and_marks_a_new_suite_or_evaluator(cli, run):
    made = [run(), run(lambda n: 0), run(n=12)]
    run(refused)
    made.append(run(n=12, evaluators=[ExactMatch(criterion="same", field="n")]))
    points = cli("history", "same", "--json").json()["same"]
    assert [point["metric"]["lower"] for point in points] == [
        each.metrics["same"].lower for each in made
    ]
    marks = [(point["suite_changed"], point["evaluator_changed"]) for point in points]
    assert marks == [(False, False), (False, False), (True, False), (False, True)]

    rows = cli("history", "same").out.splitlines()[2:]
    assert [row.split()[0] for row in rows] == [each.id for each in made]
    assert "0.100 [0.003, 0.445]" in rows[1]
    assert [row.split()[-1] for row in rows[2:]] == ["suite", "evaluator"]


def test_history_marks_changes_among_the_runs_that_a_tag_picks(cli, run):
    run(tags={"branch": "main"})
    run(n=12, tags={"branch": "fix"})
    run(tags={"branch": "main"})
    points = cli("history", "--tag", "branch=main", "--json").json()["same"]
    assert [point["suite_changed"] for point in points] == [False, False]


def test_history_takes_a_measurement_and_names_a_misspelt_metric(cli, run):
    assert "No finished run" in cli("history").out
    run()
    (point,) = cli("history", "latency.p95", "--json").json()["latency.p95"]
    assert (point["metric"]["n_observed"], point["metric"]["upper"]) == (10, None)
    assert 'Did you mean "same"' in cli("history", "sane", code=2).err


def test_a_run_that_comes_back_as_a_baseline_is_in_the_history_once(cli, project):
    project()
    cli("run")
    cli("export", "latest", "--out", "baseline")
    cli("run", "--baseline", "baseline")
    assert len(cli("history", "--json").json()["same"]) == 2
