"""When an alarm rings, what it says, and where it goes."""

import json
import random
import re
import shlex
from pathlib import Path

import pytest

from oloproof import list_runs, load_run
from oloproof_watch.detector import Detector

REFERENCE = [1] * 100 + [1, 1, 0] * 200
NEVER = {"id": "never", "metric": "fine", "max_failures": 0}
CHECKS = """
from oloproof import evaluator

def is_sorry(case):
    print("checking")
    return "sorry" in case.output["answer"]

@evaluator(score_range=(1, 5))
def stars(case):
    return 1 if is_sorry(case) else 5

@evaluator(categories=["calm", "upset"])
def mood(case):
    return "upset" if is_sorry(case) else "calm"

def crashes(case):
    return not is_sorry(case) or 1 / 0
"""


def check(name):
    Path("checks.py").write_text(CHECKS)
    return {"callable": f"checks:{name}"}


def follow(cli, command):
    """Run an alarm's command as a shell would."""
    command = re.sub(r"\$\(oloproof (.*)\)", lambda m: cli(*shlex.split(m[1])).out.strip(), command)
    return cli(*shlex.split(command)[1:]).out


def test_the_reference_alarm_rings_at_conversation_154(project, cli):
    project.configure(watch={"patience": 73000})
    rows = [project.chat(f"c{n}", good, time=1.6e9 + 60 * n) for n, good in enumerate(REFERENCE, 1)]
    project.write(*rows)
    alarm = project.once(code=1)["alarms"][0]
    assert (alarm["rule"], alarm["case_id"]) == ("floor", "c154")
    assert alarm["text"] == (
        "ALARM floor: fine is 0.654 in the 52 conversations since about 2020-09-13 14:09 UTC, and "
        f"should be at least 0.9. See: `{alarm['command']}`"
    )
    assert follow(cli, alarm["command"]).startswith("c103  fine")
    assert project.once(code=0)["alarms"] == []


def test_it_rings_there_too_across_restarts_and_its_command_spans_the_runs(project, cli):
    project.configure(watch={"patience": 73000})
    for start, stop in (0, 90), (90, 120), (120, 153), (153, 154):
        project.write_chats(REFERENCE[start:stop], first=start + 1)
        alarms = project.once()["alarms"]
        assert len(alarms) == (stop == 154)
    assert "18 failing cases of 64" in follow(cli, alarms[0]["command"])


@pytest.mark.parametrize(
    ("name", "rule", "said"),
    [
        ("is_sorry", {"metric": "is_sorry", "max": 0.1}, "is_sorry is 0.346"),
        ("stars", {"metric": "stars", "min": 4.6}, "stars is 3.62"),
        ("mood", {"metric": "mood.upset", "max": "10%"}, "should be at most 0.1"),
        ("mood", {"metric": "mood.calm", "min": 0.9}, "mood.calm is 0.654"),
        ("mood", {"metric": "latency.p90", "max": 2}, "latency at most 2 is 0.654"),
        ("mood", {"metric": "latency.mean", "max": 0.5, "cap": 5}, "latency.mean is 1.73"),
        (None, {"metric": "fine.turns", "min": 0.9}, "fine.turns is 0.654"),
    ],
)
def test_each_kind_of_rule_rings_on_the_same_drop(project, cli, name, rule, said):
    done = {"type": "contains", "text": "Done"}
    per_turn = {"type": "per_turn", "criterion": "fine", "evaluator": done}
    evaluator = check(name) if name else per_turn
    project.configure(rules=[{"id": "r"} | rule], evaluators=[evaluator], watch={"patience": 73000})
    values = enumerate(REFERENCE[:160], 1)
    project.write(*(project.chat(f"c{n}", good, latency=0 if good else 5) for n, good in values))
    [alarm] = project.once()["alarms"]
    assert alarm["case_id"] == "c154"
    assert said in alarm["text"]
    assert "c154" in follow(cli, alarm["command"])


@pytest.mark.parametrize("rule", [NEVER, {"id": "never", "metric": "fine", "min": 1}])
def test_a_rule_that_allows_no_failure_rings_on_each(project, cli, rule):
    project.configure(rules=[rule])
    project.write_chats([1, 0, 1, 0])
    alarms = project.once()["alarms"]
    assert [alarm["case_id"] for alarm in alarms] == ["c2", "c4"]
    assert "I am sorry." in follow(cli, alarms[0]["command"])
    assert "sorry" not in json.dumps(alarms)
    assert "About" not in json.dumps(alarms)


def test_a_leak_rings_though_it_is_redacted_before_it_is_stored(project):
    no_address = {"type": "regex", "criterion": "fine", "pattern": "@example", "absent": True}
    project.configure({"redact": ["email"]}, rules=[NEVER], evaluators=[no_address])
    row = project.chat("a")
    row["messages"][1]["content"] = "Write to mia@example.com"
    project.write(row)
    assert "mia" not in json.dumps(project.once(code=1))
    assert project.cases()[0].output == {"answer": "Write to <EMAIL_1>"}


def test_a_rule_on_some_conversations_waits_for_them_and_says_which_result_is_bad(project, cli):
    vip = {"id": "vip", "metric": "is_sorry", "max": 0, "where": {"tier": "vip"}}
    project.configure(rules=[vip], evaluators=[check("is_sorry")])
    project.write_chats([1, 0], tier="free")
    assert '"vip" has applied to no conversation yet' in cli("watch", "--once").err
    assert [case.id for case in load_run().failures()] == ["c2"]
    project.write_chats([1, 0], first=3, tier="VIP")
    assert [alarm["case_id"] for alarm in project.once()["alarms"]] == ["c4"]


def test_rules_that_cannot_be_watched_are_named(project, cli):
    rules = [
        {"id": "a", "metric": "fine", "max_regressions": 0},
        {"id": "b", "metric": "fine", "max_failures": 2},
        {"id": "c", "metric": "fine^3", "min": 0.5},
    ]
    project.configure(rules=rules)
    project.write_chats([0] * 5)
    assert re.findall(r'"(.)" is not watched', cli("watch", "--once").err) == ["c", "a", "b"]


def test_missing_verdicts_count_as_good_and_have_an_alarm_of_their_own(project, cli):
    rule = {"id": "floor", "metric": "crashes", "min": 0.9}
    project.configure(rules=[rule], evaluators=[check("crashes")])
    project.write_chats([1, 0] * 20)
    alarms = project.once()["alarms"]
    assert {alarm["rule"] for alarm in alarms} == {"max_missing"}
    assert "ZeroDivisionError" in follow(cli, alarms[0]["command"])


@pytest.mark.parametrize(("one_in", "rules"), [(40, set()), (4, {"max_missing"})])
def test_unreadable_rows_ring_only_if_they_are_many(project, one_in, rules):
    project.write(*(project.chat(n) if n % one_in else b"oops %d\n" % n for n in range(1, 400)))
    assert {alarm["rule"] for alarm in project.once()["alarms"]} == rules


def test_a_silence_rings_once(project, later):
    project.once(code=0)
    later(3700)
    assert [alarm["rule"] for alarm in project.once()["alarms"]] == ["quiet"]
    later(3700)
    project.once(code=0)


def test_a_run_of_the_watcher_allows_no_release(project, cli):
    project.write_chats([1] * 60)
    project.once()
    assert "watched_traffic" in cli("gate", "latest", code=3).out
    cli("gate", "tag:watch=batch", "--accept", "watched_traffic")


def test_false_alarms_are_on_average_at_least_patience_apart():
    chance, detector = random.Random(1), Detector(bar=0.9, patience=200)
    n_alarms = sum(bool(detector.add(chance.random() < 0.9)) for _ in range(60_000))
    assert 100 < n_alarms <= 60_000 / 200


def test_values_that_just_meet_the_bar_never_ring():
    detector = Detector(bar=0.75, patience=10)
    assert not any(detector.add(value) for value in [0.75, 0.75, None, 1] * 100)


def test_a_log_without_a_rule_s_measurement_is_no_pass(project):
    project.configure(rules=[{"id": "quick", "metric": "latency.p95", "max": 2}])
    project.write_chats([1] * 8)
    assert 'have no latency for rule "quick"' in project.once(code=1)["alarms"][0]["text"]


def test_a_webhook_that_is_down_loses_no_alarm(project, cli, serve, monkeypatch, on_disk):
    replies = [None, (500, b"down"), (200, b"ok"), (429, b"slow down"), (200, b"ok")]
    server = serve(lambda request: replies.pop(0))
    monkeypatch.setenv("ALERT_URL", f"{server.url}/services/T0/B0/s3cr3ts3cr3ts3cr3t")
    project.configure(rules=[NEVER], watch={"webhook": "${ALERT_URL}"})
    project.write(project.chat("<!channel>", False), project.chat("b", False))
    passes = [cli("watch", "--once", code=code) for code in (1, 0, 0, 0, 0)]
    assert ["the webhook failed" in done.err for done in passes] == [True] * 3 + [False] * 2
    assert [done.out.count("ALARM") for done in passes] == [2, 0, 0, 0, 0]

    first, second = server.requests[2], server.requests[4]
    assert first.headers["Content-Type"] == "application/json"
    assert list(first.json) == ["text"]
    assert "conversation &lt;!channel&gt; failed fine" in first.json["text"]
    assert "conversation b failed fine" in second.json["text"]
    assert b"s3cr3t" not in on_disk() + "".join(done.err for done in passes).encode()


def test_a_flood_of_alarms_makes_few_messages(project, serve):
    server = serve(lambda request: b"ok")
    project.configure(rules=[NEVER], watch={"webhook": server.url})
    project.write_chats([0] * 30)
    assert len(project.once()["alarms"]) == 30
    project.once()
    assert len(server.requests) == 5
    assert server.requests[-1].json["text"].startswith("26 more alarms on never")


def test_gather_joins_runs_with_their_judgments_and_their_missing_rows(project, cli):
    assert "stored no run" in cli("gather", code=2).err
    for rows in [project.chat("a", False), b"oops\n"], [project.chat("a", latency=2)]:
        project.write(*rows)
        project.once()
    run = load_run(cli("gather").out.strip())
    assert [case.id for case in run.failures()] == ["a"]
    assert run.case("a-2").measurements["latency"] == 2
    assert run.missing()[0].error == project.cases()[1].error
    assert run.evaluators == load_run("tag:watch=batch").evaluators
    assert cli("gather").out.strip() == run.id
    assert len(list_runs()) == 3


def test_a_cost_above_the_cap_counts_in_full(project):
    project.configure(rules=[{"id": "cheap", "metric": "cost.mean", "max": 0.01, "cap": 0.05}])
    project.write(*(project.chat(f"c{n}", cost=0.001 if n % 10 else 50) for n in range(30)))
    assert [alarm["rule"] for alarm in project.once()["alarms"]] == ["cheap"]
