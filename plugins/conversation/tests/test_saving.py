import json
from pathlib import Path

import pytest

from oloproof import evaluate, load_dataset
from oloproof.evaluators import ConversationCompleted, Regex
from oloproof_conversation import save_scripts, scripted

SCRIPT = [{"id": "a", "input": {"turns": ["one", "two", "three"]}}]


def run(bot, dataset=SCRIPT, **options):
    return evaluate(system=bot, dataset=dataset, evaluators=[ConversationCompleted()], **options)


def shout(messages):
    return messages[-1]["content"].upper()


def test_saved_scripts_keep_their_text_and_leave_out_errors(cli):
    turns = ["日本語\u2028\ud800", "bye", "unplayed"]
    kept = {"id": "a", "input": {"turns": turns}, "expected": {"x": 1}, "metadata": {"k": "v"}}

    def chat(messages):
        assert messages[-1]["content"] != "crash"
        return {"answer": "ok", "end_conversation": len(messages) > 1}

    run(scripted(chat), [kept, {"id": "b", "input": {"turns": ["crash"]}}])
    assert "left out" in cli("scripts", "latest", "--out", "new/s.jsonl").out
    assert load_dataset("new/s.jsonl").digest == load_dataset([kept]).digest


def test_saved_repeats_of_a_case_stay_one_cluster():
    assert save_scripts(run(scripted(shout), repeats=2), "s.jsonl") == 2
    assert [(c.id, c.group_id) for c in load_dataset("s.jsonl")] == [("a-1", "a"), ("a-2", "a")]


def test_saving_scripts_replaces_a_file_only_when_told_to(cli):
    run(scripted(shout))
    Path("s.jsonl").write_text("mine")
    assert "--force" in cli("scripts", "latest", "--out", "s.jsonl", code=2).err
    assert Path("s.jsonl").read_text() == "mine"
    cli("scripts", "latest", "--out", "s.jsonl", "--force")
    assert len(load_dataset("s.jsonl")) == 1


def test_a_run_without_conversations_has_no_scripts(cli):
    evaluate(system=lambda case: "ok", dataset=SCRIPT, evaluators=[Regex("ok")])
    assert "no finished conversation" in cli("scripts", "latest", "--out", "s.jsonl", code=2).err
    assert not Path("s.jsonl").exists()


def day(*said, **options):
    """A run in which the conversations that say "bad" fail. Its ids start from 1 each time."""
    rows = [{"id": n, "input": {"turns": [text]}} for n, text in enumerate(said, 1)]
    checks = [Regex("BAD", absent=True)]
    return evaluate(system=scripted(shout), dataset=rows, evaluators=checks, **options)


def add_failures(cli, out="suite.jsonl", code=0):
    return cli("scripts", "latest", "--out", out, "--failures", "--append", code=code)


def test_failures_are_added_once_and_tagged_with_their_source(cli):
    monday = day("bad luck", "fine", "bad luck", repeats=1)
    assert "a checklist, and no sample" in add_failures(cli).out
    edited = json.loads(Path("suite.jsonl").read_text()) | {"expected": "An apology."}
    Path("suite.jsonl").write_text(json.dumps(edited), encoding="utf-8-sig")  # with no line end
    tuesday = day("bad news", "bad luck")
    assert "left out, as duplicates: 1" in add_failures(cli).out
    assert "suite.jsonl: 0" in add_failures(cli).out
    suite = [(c.id, c.input["turns"], c.expected, c.metadata) for c in load_dataset("suite.jsonl")]
    assert suite == [
        ("1", ["bad luck"], "An apology.", {"source": f"{monday.id}/1"}),
        ("1-2", ["bad news"], None, {"source": f"{tuesday.id}/1"}),
    ]


def test_failures_are_tagged_with_the_cause_that_they_were_assigned():
    run = day("bad luck", "bad news")
    run.attach("causes", {"regex": {"causes": [], "assigned": {"1": "gloom", "2": None}}})
    save_scripts(run, "suite.jsonl", failures=True)
    assert [case.metadata.get("cause") for case in load_dataset("suite.jsonl")] == ["gloom", None]


def test_under_a_max_rule_the_failures_are_the_cases_that_pass():
    run = day("bad luck", "fine", policy={"rules": [{"id": "r", "metric": "regex", "max": 0.1}]})
    save_scripts(run, "suite.jsonl", failures=True)
    assert [case.input["turns"] for case in load_dataset("suite.jsonl")] == [["fine"]]


def test_a_script_that_failed_in_each_repeat_is_saved_once():
    assert save_scripts(day("bad", repeats=3), "suite.jsonl", failures=True) == 1


def test_a_run_without_failures_writes_nothing(cli):
    day("fine")
    assert "no failures" in add_failures(cli).out
    assert not Path("suite.jsonl").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("suite.csv", b"id,input\na,hello\n"),
        ("suite.json", json.dumps(SCRIPT, indent=1).encode()),
        ("suite.jsonl", json.dumps(SCRIPT[0]).encode("utf-16")),
        ("suite.jsonl", b'{"input": '),
    ],
)
def test_a_file_that_cannot_be_added_to_is_left_whole(cli, name, content):
    day("bad")
    Path(name).write_bytes(content)
    assert name in add_failures(cli, name, code=2).err
    assert Path(name).read_bytes() == content


def test_the_log_that_a_run_was_made_from_is_never_replaced(cli):
    said = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    log = json.dumps({"messages": said})
    Path("log.jsonl").write_text(log)
    evaluate(dataset=load_dataset("log.jsonl", "chat"), evaluators=["conversation_completed"])
    for flag in ("--force", "--append"):
        cli("scripts", "latest", "--out", "log.jsonl", flag, code=2)
        assert Path("log.jsonl").read_text() == log


def test_chosen_cases_are_added_to_a_suite(cli):
    run(scripted(lambda _: "ok"), [{"id": name, "input": {"turns": [name]}} for name in "abc"])
    for name in "ca":
        cli("scripts", "latest", "--out", "suite.jsonl", "--append", "--case", name)
    assert [case.id for case in load_dataset("suite.jsonl")] == ["c", "a"]
    assert 'no case "z"' in cli("scripts", "latest", "--out", "z.jsonl", "--case", "z", code=2).err


def test_scripts_are_added_to_a_yaml_suite_whose_text_stays(cli):
    turns = ["no", "010", "a: b #5", "日本語\u2028\n"]
    run(scripted(shout), [{"id": "new", "input": {"turns": turns}}])
    Path("s.yaml").write_text("# Ours.\n- {id: old, input: {turns: [Hi]}}")
    cli("scripts", "latest", "--append", "--out", "s.yaml")
    assert Path("s.yaml").read_text(encoding="utf-8").startswith("# Ours.\n- {id: old,")
    assert [case.input["turns"] for case in load_dataset("s.yaml")] == [["Hi"], turns]

    Path("flow.yaml").write_text("[{input: {turns: [Hi]}}]")
    assert "at the margin" in cli("scripts", "latest", "--append", "--out", "flow.yaml", code=2).err
