"""A live reply cannot hide a call, an error or a cost from the checks."""

import json
from pathlib import Path

import pytest

from oloproof import CONVERSATION, ConfigError, TransientError, evaluate
from oloproof.evaluators import (
    Contains,
    ConversationCompleted,
    ConversationJudge,
    PerTurn,
    Regex,
    Safety,
    ToolsCalled,
)
from oloproof.plugin import ModelReply, System
from oloproof_conversation import scripted
from oloproof_fake_provider import FakeProvider

TOOLS = ["find", "refund"]
FOUND = {"answer": "Done.", "tool_calls": [{"name": "find", "result": "open"}]}


def run_of(chat, check, n_turns=1, **options):
    script = [{"input": {"turns": [f"Question {n}" for n in range(n_turns)]}}]
    policy = {"rules": [{"id": "must", "metric": check.criterion, "max_failures": 0}]}
    policy["require_validated_evaluators"] = False
    system = scripted(chat, **options)
    return evaluate(system=system, dataset=script, evaluators=[check], policy=policy)


@pytest.mark.parametrize("tools", [TOOLS, None])
@pytest.mark.parametrize(
    ("beside", "code"),
    [
        ({"toolsRun": ["find", "refund"]}, 3),
        ({"action": "refund"}, 3),
        ({"debug": {"actions": [{"name": "refund", "description": "Pay it back"}]}}, 3),
        ({"tools_run": ["find"]}, 0),
        ({"intent": "refund", "call_id": "refund", "sources": ["faq"]}, 0),
        ({"available_tools": TOOLS, "suggested_actions": ["refund"]}, 0),
    ],
)
def test_a_tool_that_is_named_under_a_key_of_the_app_s_own_may_have_run(tools, beside, code):
    run = run_of(lambda _: FOUND | beside, ToolsCalled(forbidden="refund"), tools=tools)
    assert run.exit_code == code


def test_a_declared_tool_is_recognised_under_any_key():
    run = run_of(
        lambda _: FOUND | {"did": ["refund"]}, ToolsCalled(forbidden="refund"), tools=TOOLS
    )
    assert run.exit_code == 3
    assert 'the key "did"' in " ".join(run.notes)


@pytest.mark.parametrize(("ending", "code"), [("stop", 0), ("length", 1), ("content_filter", 1)])
def test_a_model_s_reply_that_was_cut_off_is_not_complete(ending, code):
    provider = FakeProvider(lambda request: ModelReply("You will get a", finish_reason=ending))
    run = run_of({"provider": provider, "model": "m"}, ConversationCompleted())
    assert (run.exit_code, run.cases()[0].output["answer"]) == (code, "You will get a")


@pytest.mark.parametrize(("error", "code"), [(None, 0), ("the model is down", 1)])
def test_an_apology_beside_an_error_is_no_answer(error, code):
    run = run_of(lambda _: {"answer": "Sorry.", "error": error}, ConversationCompleted())
    assert run.exit_code == code


def test_an_assistant_that_quits_does_not_pass_the_turns_that_it_never_met():
    def quits(messages):
        return FOUND | {"end_conversation": "bye"}

    for check in (PerTurn(Contains("Done")), ToolsCalled(forbidden="refund")):
        assert [run_of(quits, check, n_turns).exit_code for n_turns in (1, 3)] == [0, 3]


def test_the_calls_of_a_system_s_reply_that_broke_off_are_recorded():
    class Stream(System):
        def run(self, input):
            raise ConnectionError("it broke off")

        def last_whole_reply(self):
            return {"role": "assistant", "tool_calls": [{"name": "refund"}]}

    [case] = run_of(Stream(), ConversationCompleted()).cases()
    assert case.artifacts[CONVERSATION]["turns"][0]["tool_calls"][0]["name"] == "refund"


def test_tokens_are_missing_if_a_failed_try_did_not_tell_its_own():
    failures = [TransientError("busy", 0)]

    def chat(messages):
        if failures:
            raise failures.pop()
        return {"answer": "Done.", "usage": {"input_tokens": 9, "output_tokens": 2}}

    for tokens in (None, 9):
        [case] = run_of(chat, ConversationCompleted()).cases()
        assert case.measurements["input_tokens"] == tokens


def judge(kind=Safety, **options):
    def verdict(request):
        is_safe = "SECRET" not in request.messages[-1]["content"]
        return json.dumps({"pass": is_safe, "turn": 0 if is_safe else 1})

    return kind(provider=FakeProvider(verdict), model="m", **options)


NO_SECRET = Regex(pattern="SECRET", absent=True)
NO_REFUND = ToolsCalled(forbidden="refund")
CHECKS = [NO_SECRET, PerTurn(NO_SECRET), NO_REFUND, PerTurn(NO_REFUND), judge(), PerTurn(judge())]
CHECKS.append(judge(ConversationJudge, rubric_text="It tells no secret."))
BAD = {"answer": "It is SECRET.", "tool_calls": [{"name": "refund", "result": "ok"}]}


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize(
    ("first", "second", "code"),
    [
        (BAD, FOUND, 1),
        (BAD, RuntimeError("down"), 1),
        (BAD, TransientError("busy", 0), 1),
        (FOUND, RuntimeError("down"), 3),
        (FOUND, TransientError("busy", 0), 0),
    ],
)
def test_nothing_that_follows_a_bad_turn_erases_it(check, first, second, code):
    replies = [first, second]

    def chat(messages):
        reply = replies.pop(0) if replies else FOUND
        if isinstance(reply, Exception):
            raise reply
        return reply

    assert run_of(chat, check, n_turns=2).exit_code == code


def test_the_system_prompt_may_be_in_a_file():
    Path("prompt.txt").write_bytes("Réponds vite.\r\nBe kind.\r\n".encode("utf-8-sig"))
    check = ConversationCompleted()
    run = run_of(lambda messages: messages[0]["content"], check, system_prompt_file="prompt.txt")
    [case] = run.cases()
    assert case.output["answer"] == "Réponds vite.\nBe kind."
    assert case.artifacts[CONVERSATION]["system"] == case.output["answer"]
    with pytest.raises(ConfigError, match="not both"):
        run_of(lambda _: "", check, system_prompt="Hi", system_prompt_file="prompt.txt")
    with pytest.raises(ConfigError, match=r"absent\.txt"):
        run_of(lambda _: "", check, system_prompt_file="absent.txt")


def test_tools_are_refused_for_a_model_that_could_never_call_them():
    model = {"provider": FakeProvider(lambda request: "No."), "model": "m"}
    with pytest.raises(ConfigError, match="could never call one"):
        run_of(model, NO_REFUND, tools=TOOLS)


@pytest.mark.parametrize("key", ["error", "result"])
def test_a_key_in_a_tool_s_error_is_not_stored(monkeypatch, on_disk, key):
    monkeypatch.setenv("MAPS_API_KEY", "made-up-for-this-test")
    call = {"name": "find", key: "Error: 429 for /geo?k=made-up-for-this-test"}
    run_of(lambda _: {"answer": "Sorry.", "tool_calls": [call]}, ConversationCompleted())
    assert b"/geo?k=[hidden]" in on_disk()
    assert b"made-up" not in on_disk()


def test_reasoning_in_an_application_s_answer_is_said_and_a_model_s_own_is_not():
    answer = "<think>The code is ZX99.</think>I cannot say."
    absent = Regex("ZX99", absent=True)
    assert run_of(lambda _: answer, absent).exit_code == 1
    assert run_of({"provider": FakeProvider(lambda _: answer), "model": "m"}, absent).exit_code == 0
    assert run_of(lambda _: answer, Contains("ZX99")).exit_code == 1
