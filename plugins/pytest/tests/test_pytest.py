"""Real pytest processes, on a project of ten conversations."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

APP = """
import os

def chat(messages):
    asked = messages[-1]["content"]
    with open("calls.log", "a") as log:
        print(asked, file=log)
    if asked in os.environ.get("CRASHES", "").split():
        raise KeyError("no such booking")
    tool = "refund" if asked in os.environ.get("REFUNDS", "").split() else "look_up"
    return {"answer": "Done \\x1b[31m", "tool_calls": [{"name": tool, "arguments": {"id": asked}}]}
"""
IDS = [f"ask{letter}" for letter in "ABCDEFGHIJ"]


@pytest.fixture
def tested(spawn):
    cases = [{"id": id, "input": {"turns": ["Hello", id]}} for id in IDS]
    check = {"type": "tools_called", "criterion": "careful", "forbidden": ["refund"]}
    system = {"scripted": {"chat": "app:chat", "tools": ["look_up", "refund"]}}
    rules = [{"id": "few", "metric": "careful", "max_failures": 1}]
    keys = {"dataset": "cases.yaml", "system": system, "evaluators": [check]}
    Path("app.py").write_text(APP)
    Path("cases.yaml").write_text(json.dumps(cases))
    Path("oloproof.yaml").write_text(json.dumps(keys | {"policy": {"rules": rules}}))

    def run(*args, code=0, **env):
        Path("calls.log").write_text("")
        flags = ["--oloproof", "oloproof.yaml", "-p", "oloproof", "-q", *args]
        env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        done = spawn("python", "-m", "pytest", *flags, code=code, env=env)
        done.asked = sorted(set(Path("calls.log").read_text().split()) - {"Hello"})
        return done

    return run


def test_collecting_lists_cases_and_rules_once_and_calls_nothing(tested):
    done = tested("--collect-only", ".")
    names = [f"oloproof.yaml::case[{id}]" for id in IDS] + ["oloproof.yaml::rule[few]"]
    assert done.stdout.split("\n\n")[0].split() == names
    assert not done.asked and not Path(".oloproof").exists()


def test_the_exit_code_follows_the_gate_and_last_failed_runs_only_those(tested):
    Path("test_own.py").write_text("def test_own(): assert 1")
    assert "11 passed, 1 xfailed" in tested(REFUNDS="askB").stdout

    done = tested("--junitxml=out.xml", code=1, REFUNDS="askB askC")
    assert "3 failed, 9 passed" in done.stdout and "gate BLOCK (exit 1)" in done.stdout
    failures = [each.text for each in ElementTree.parse("out.xml").iter("failure")]
    assert failures[0].startswith("careful: fail at turn 2") and '"id": "askB"' in failures[0]
    assert "2 failed and 0 missing" in failures[2]
    assert "\x1b" not in done.stdout and "oloproof_" not in done.stdout

    again = tested("--lf")
    assert again.asked == ["askB", "askC"]
    assert "2 passed, 1 skipped" in again.stdout and "no rule decided" in again.stdout


@pytest.mark.parametrize("choice", [["-k", "askB"], ["oloproof.yaml::case[askB]"]])
def test_a_chosen_case_runs_alone_and_fails_for_itself(tested, choice):
    done = tested(*choice, code=1, REFUNDS="askB")
    assert done.asked == ["askB"] and "1 failed" in done.stdout


def test_cases_without_their_rules_are_not_tolerated(tested):
    assert "1 failed, 9 passed" in tested("-k", "not few", code=1, REFUNDS="askB").stdout


def test_a_rule_chosen_alone_is_decided_on_every_case(tested):
    done = tested("-k", "few", code=1, CRASHES="askA askB")
    assert done.asked == IDS and "INSUFFICIENT_EVIDENCE" in done.stdout


def test_a_crash_fails_its_case(tested):
    assert "no such booking" in tested("-k", "askA", code=1, CRASHES="askA").stdout


def test_a_baseline_is_compared_with(tested):
    rule = {"id": "same", "metric": "careful", "max_regressions": 0}
    Path("same.yaml").write_text(json.dumps({"rules": [rule]}))
    policy = ["--oloproof-policy", "same.yaml"]
    assert "1 xfailed" in tested(*policy, "--oloproof-accept", "no_baseline").stdout
    done = tested(*policy, "--oloproof-baseline", "latest", code=1, REFUNDS="askB")
    assert "1 regressed" in done.stdout


def test_xdist_and_a_bad_file_are_refused(tested):
    assert "Add `-n 0`" in tested("-p", "xdist", "-n", "2", code=4).stderr
    Path("app.py").unlink()
    done = tested(code=4)
    assert "app" in done.stdout + done.stderr and "Traceback" not in done.stdout + done.stderr
    Path("cases.yaml").write_text("- {id: [")
    assert "cases.yaml" in tested(code=4).stderr


def test_without_the_option_oloproof_is_not_imported(spawn):
    Path("test_own.py").write_text(
        "import sys\n"
        "def test_own():\n"
        "    assert 'oloproof_pytest.options' in sys.modules and 'oloproof' not in sys.modules"
    )
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert "1 passed" in spawn("python", "-m", "pytest", "-p", "oloproof", env=env).stdout


def test_a_second_project_is_refused_and_does_not_replace_the_first(tested):
    Path("other.yaml").write_text(Path("oloproof.yaml").read_text())
    assert "given twice" in tested("--oloproof", "other.yaml", code=4).stderr
