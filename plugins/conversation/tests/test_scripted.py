import json
import time
from pathlib import Path

import pytest
from pydantic import BaseModel

from oloproof import (
    CONVERSATION,
    ConfigError,
    TransientError,
    evaluate,
    evaluate_comparison,
    load_dataset,
    system,
)
from oloproof.evaluators import ConversationCompleted, PerTurn, Regex
from oloproof.plugin import build_system
from oloproof_conversation import scripted
from oloproof_fake_provider import FakeProvider

SCRIPT = [{"id": "a", "input": {"turns": ["one", "two", "three"]}}]


def run(bot, dataset=SCRIPT, **options):
    return evaluate(system=bot, dataset=dataset, evaluators=[ConversationCompleted()], **options)


def play(chat, **options):
    case = run(scripted(chat), **options).cases()[0]
    return case, case.artifacts[CONVERSATION]


def shout(messages):
    return messages[-1]["content"].upper()


async def shout_later(messages):
    return shout(messages)


@pytest.mark.parametrize(
    "chat",
    [
        shout,
        shout_later,
        {"callable": shout},
        {"provider": FakeProvider(lambda request: shout(request.messages)), "model": "m"},
        system(lambda request: {"answer": request["message"].upper()}),
    ],
)
def test_every_kind_of_chat_plays_the_script(chat):
    case, conversation = play(chat)
    assert [turn["answer"] for turn in conversation["turns"]] == ["ONE", "TWO", "THREE"]
    assert case.output == {"answer": "THREE", "turns_answered": 3}
    assert case.judgments["conversation_completed"].passed


def test_chat_gets_its_own_copy_of_the_history():
    seen = []

    def vandal(messages):
        seen.append([(message["role"], message["content"]) for message in messages])
        messages[0]["content"] = "defaced"
        messages.clear()
        return "ok"

    run(scripted(vandal, system_prompt="Hi."))
    assert seen[1] == [("system", "Hi."), ("user", "one"), ("assistant", "ok"), ("user", "two")]


def test_each_repeat_is_a_session_of_its_own():
    cases = run(scripted(lambda messages, session_id: session_id), repeats=3).cases()
    ids = [{turn["answer"] for turn in case.artifacts[CONVERSATION]["turns"]} for case in cases]
    assert [len(each) for each in ids] == [1, 1, 1]
    assert len(set.union(*ids)) == 3


def test_an_http_endpoint_is_a_chat_from_yaml(serve, cli):
    server = serve(lambda request: {"answer": request.json["message"].upper()})
    Path("cases.jsonl").write_text(json.dumps(SCRIPT[0]))
    Path("oloproof.yaml").write_text(
        "version: 1\ndataset: cases.jsonl\nevaluators: [{type: conversation_completed}]\n"
        f"system: {{scripted: {{chat: {{http: {{url: '{server.url}'}}}}}}}}\n"
    )
    assert cli("run", "--json").json()["metrics"]["conversation_completed"]["estimate"] == 1
    sent = [request.json for request in server.requests]
    assert [message["content"] for message in sent[1]["messages"]] == ["one", "ONE", "two"]
    assert len({body["session_id"] for body in sent}) == 1


class Message(BaseModel):
    role: str = "assistant"
    content: str | None = None
    refusal: str | None = None


FIND = {"name": "find", "arguments": {"q": 1}}
OPENAI_FIND = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"q":1}'}}


@pytest.mark.parametrize(
    ("reply", "recorded"),
    [
        ({"answer": "a", "tool_calls": [FIND | {"result": 2}]}, ("a", [FIND | {"result": 2}])),
        ({"role": "assistant", "content": None, "tool_calls": [OPENAI_FIND]}, (None, [FIND])),
        ({"content": [{"type": "text", "text": "a"}], "stop_reason": "end_turn"}, ("a", None)),
        (
            [
                {"role": "assistant", "content": "an earlier answer"},
                {"role": "user", "content": "three"},
                {"role": "assistant", "tool_calls": [OPENAI_FIND]},
                {"role": "tool", "tool_call_id": "c", "content": "found"},
                Message(content="a"),
            ],
            ("a", [FIND | {"result": "found"}]),
        ),
        (Message(content="a"), ("a", None)),
        (Message(refusal="no"), ("no", None)),
    ],
)
def test_replies_are_read_in_each_form(reply, recorded):
    last = play(lambda messages: reply)[1]["turns"][2]
    assert (last["answer"], last.get("tool_calls")) == recorded


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (None, "chat returned NoneType"),
        ({"text": "a"}, "only the keys ['text']"),
        (["a", "b"], "chat returned str"),
        ({"answer": "a", "tool_calls": ["find"]}, "must be a JSON object"),
        ({"answer": "a", "tool_calls": [FIND | {"result": {1}}]}, "not JSON data"),
    ],
)
def test_a_reply_in_another_form_makes_the_case_missing(reply, cause):
    case, conversation = play(lambda messages: reply)
    assert cause in case.judgments["conversation_completed"].missing
    assert cause in conversation["turns"][0]["error"]


def test_turns_before_a_crash_are_kept_and_the_case_is_missing():
    case, conversation = play(lambda messages: {"one": "fine"}[messages[-1]["content"]])
    assert "KeyError" in case.judgments["conversation_completed"].missing
    assert conversation["truncated"]
    assert [(turn["answer"], turn.get("error")) for turn in conversation["turns"]] == [
        ("fine", None),
        (None, "KeyError: 'two'"),
    ]


def test_turns_before_a_timeout_are_kept():
    case, conversation = play(lambda said: "fine" if len(said) == 1 else time.sleep(30), timeout=1)
    assert case.error.startswith("timeout")
    assert [turn["answer"] for turn in conversation["turns"]] == ["fine", None]


def test_a_transient_error_starts_the_conversation_again_in_a_new_session():
    sessions = []

    def flaky(messages, session_id):
        sessions.append(session_id)
        if len(sessions) == 2:
            raise TransientError("busy", retry_after=0)
        return "ok"

    case, _ = play(flaky)
    assert case.judgments["conversation_completed"].passed
    assert [sessions.count(each) for each in dict.fromkeys(sessions)] == [2, 3]


@pytest.mark.parametrize(("last", "played", "passed"), [("two", 2, False), ("three", 3, True)])
def test_an_assistant_that_ends_a_script_early_truncates_it(last, played, passed):
    def chat(messages):
        return {"answer": "ok", "end_conversation": messages[-1]["content"] == last and "handoff"}

    case, conversation = play(chat)
    assert (len(conversation["turns"]), conversation["stop_reason"]) == (played, "handoff")
    assert case.judgments["conversation_completed"].passed is passed


def test_a_turn_left_unanswered_fails_a_per_turn_check():
    bot = scripted(lambda messages: {"answer": None if len(messages) == 3 else "ok"})
    found = evaluate(system=bot, dataset=SCRIPT, evaluators=[PerTurn(Regex("ok"))])
    assert found.cases()[0].judgments["regex"].parts == (True, False, True)


@pytest.mark.parametrize(
    ("chat", "message"),
    [
        (lambda: "hi", "must take the messages"),
        (3, "give a function"),
        ("nowhere:chat", "cannot import"),
        ({"model": "m"}, '"provider"'),
        ({"provider": "fake", "modle": "m"}, 'Did you mean "model"'),
    ],
)
def test_a_chat_that_cannot_work_is_refused(chat, message):
    with pytest.raises(ConfigError, match=f"chat: .*{message}"):
        run(scripted(chat))


@pytest.mark.parametrize("input", ["hi", {"turns": "hi"}, {"turns": [{"role": "user"}]}])
def test_a_case_without_a_script_is_refused_before_any_is_played(input):
    calls = []
    with pytest.raises(ConfigError, match=r'"b".*input\.turns'):
        run(scripted(lambda said: calls.append(said)), [*SCRIPT, {"id": "b", "input": input}])
    assert not calls


def test_a_system_takes_its_name_and_version_from_its_chat():
    chat = system(lambda request: "ok", name="bot", version="7")
    about = run(scripted(chat, name="mine")).system
    assert (about.name, about.version) == ("mine", "7")


def test_a_system_survives_being_sent_to_a_worker():
    cloudpickle = pytest.importorskip("cloudpickle")
    ready = build_system(scripted({"provider": FakeProvider(lambda request: "ok"), "model": "m"}))
    assert run(cloudpickle.loads(cloudpickle.dumps(ready))).cases()[0].output["answer"] == "ok"


def log(n):
    said = [("system", "Be kind."), ("user", "hi"), ("assistant", "no")]
    messages = [{"role": role, "content": content} for role, content in said]
    return load_dataset([{"id": f"s{i}", "messages": messages} for i in range(n)], format="chat")


def test_a_replay_is_compared_with_its_recording_pair_by_pair():
    checks = [PerTurn(Regex("HI"))]
    recording = evaluate(dataset=log(12), evaluators=checks)
    both = evaluate_comparison(candidate=scripted(shout), baseline=recording, evaluators=checks)
    assert (both.differences["regex"].estimate, both.differences["regex"].n_observed) == (1, 12)


@pytest.mark.parametrize(
    ("options", "first"),
    [({}, "hi"), ({"case_system_prompt": True}, "Be kind."), ({"system_prompt": "New."}, "New.")],
)
def test_a_replay_carries_the_recorded_system_prompt_on_request(options, first):
    bot = scripted(lambda messages: messages[0]["content"], **options)
    assert run(bot, log(1)).cases()[0].output["answer"] == first


@pytest.mark.parametrize("tag", ["think", "reasoning"])
@pytest.mark.parametrize("as_model", [False, True])
def test_reasoning_is_neither_the_answer_nor_sent_back(tag, as_model):
    seen = []

    def chat(messages):
        seen.append(messages)
        return f"<{tag}>private</{tag}>Hello."

    model = {"provider": FakeProvider(lambda request: chat(request.messages)), "model": "m"}
    case, _ = play(model if as_model else chat)
    assert case.output["answer"] == seen[1][1]["content"] == "Hello."
    assert "private" not in json.dumps(seen)


@pytest.mark.parametrize("words", [1, 92])
def test_a_key_in_a_chats_error_is_not_recorded_even_in_part(monkeypatch, words):
    key = "madeup1234567890abcdefghijklmnopqrstuvwxyz"
    monkeypatch.setenv("SHOP_API_KEY", key)

    def chat(messages):
        raise OSError("word " * words + key)

    error = play(chat)[1]["turns"][0]["error"]
    assert error.startswith("OSError: word")
    assert "madeup" not in error
