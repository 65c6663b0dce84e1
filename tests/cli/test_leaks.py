"""What was said stays where its owner put it, and no command overwrites what it reads."""

import json
import stat
from pathlib import Path

import pytest

from oloproof import ConfigError, evaluate, load_dataset, load_run
from oloproof.evaluators import Contains, Regex

EMAIL = "mia@example.com"


def test_the_store_is_its_owners_alone(run):
    run()
    for path in (Path(".oloproof"), Path(".oloproof/store.sqlite3")):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def test_a_cached_reply_goes_with_the_last_run_that_used_it(run, judge, cli, on_disk):
    async def reply(n):
        return json.dumps({"rationale": "They said: in confidence", "pass": True})

    first, second = (run(n=2, evaluators=[judge(reply)]) for _ in range(2))
    cli("runs", "delete", first.id)
    third = run(n=2, evaluators=[judge(reply)])
    assert third.usage == {"cache_hits": 2}
    cli("runs", "delete", second.id, third.id)
    assert b"in confidence" not in on_disk()


def test_live_answers_and_crashes_are_redacted_and_a_check_still_sees_the_leak(on_disk):
    def bot(n):
        if n:
            raise ValueError(f"no account for {EMAIL}")
        return f"Write to {EMAIL}"

    cases = load_dataset([{"input": n} for n in range(2)], redact=["email"])
    run = evaluate(system=bot, dataset=cases, evaluators=[Regex(r"@example\.com", absent=True)])
    assert [case.id for case in run.failures()] == ["case_1"]
    assert b"no account for" in on_disk() and EMAIL.encode() not in on_disk()
    with pytest.raises(ConfigError, match="read with `redact`"):
        evaluate(system=bot, dataset=run, evaluators=[Contains("Write")])


@pytest.mark.parametrize(
    "command",
    [
        "run --policy rules.md --report rules.md",
        "report latest --format markdown --out cases.jsonl",
        "report latest --format markdown --out app.py",
        "export baseline --no-text --out baseline",
    ],
)
def test_no_command_overwrites_an_input(cli, project, command):
    project()
    Path("rules.md").write_text("rules: [{id: floor, metric: same, min: 0.5}]")
    cli("run")
    load_run().export("baseline")
    before = {path: path.read_bytes() for path in Path().rglob("*.*") if path.is_file()}
    assert "Oloproof reads" in cli(*command.split(), code=2).err
    assert {path: path.read_bytes() for path in before} == before


def test_an_export_without_text_keeps_none_from_an_export_that_was_killed(run):
    Path("baseline").mkdir()
    Path("baseline/.oloproof-0123456789ab").write_text("in confidence")
    written = run().export("baseline", text=False)
    assert set(Path("baseline").iterdir()) == set(written)


def test_cases_that_were_redacted_stay_known_as_such_wherever_they_are_taken(on_disk):
    cases = load_dataset([{"input": "Who?", "output": f"Ask {EMAIL}"}], redact=["email"])
    rule = {"id": "quiet", "metric": "regex", "max_failures": 0}
    check = {
        "evaluators": [Regex(r"@example\.com|@corp", absent=True)],
        "policy": {"rules": [rule]},
    }
    run = evaluate(dataset=cases, **check)
    run.export("folder")
    for taken in (list(cases), run.failures(), "folder/cases.jsonl"):
        assert evaluate(dataset=taken, **check).exit_code in (1, 3)
        with pytest.raises(ConfigError, match="read with `redact`"):
            evaluate(system=lambda _: EMAIL, dataset=taken, **check)
    again = load_dataset(run.failures(), redact=["email"])
    assert evaluate(system=lambda _: EMAIL, dataset=again, **check).exit_code == 1
    assert EMAIL.encode() not in on_disk()


def test_a_report_replaces_no_policy(cli, run):
    run()
    Path("release.yaml").write_text("rules: []")
    cli("report", "latest", "--out", "release.yaml", code=2)
    assert Path("release.yaml").read_text() == "rules: []"


def test_the_refusal_of_a_row_is_redacted_too():
    with pytest.raises(ConfigError, match="call <EMAIL_1>"):
        load_dataset([{"messages": f"call {EMAIL}"}], "chat", redact=["email"])
