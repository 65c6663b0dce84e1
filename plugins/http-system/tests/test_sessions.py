"""What lasts from turn to turn: cookies, and the measurements of each reply."""

import gzip
import json
import time

import pytest

from oloproof import evaluate
from oloproof.evaluators import Contains, ConversationCompleted, ToolsCalled
from oloproof_http_system import HttpSystem

SSE = {"Content-Type": "text/event-stream"}
MESSAGE = {"role": "assistant", "content": "hi"}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 10}


def converse(chat, cases=1, **options):
    """The cases of a run in which each is a conversation of three turns."""
    rows = [{"input": {"turns": [f"{name} {turn}" for turn in "123"]}} for name in range(cases)]
    system = {"scripted": {"chat": chat}}
    run = evaluate(system=system, dataset=rows, evaluators=[ConversationCompleted()], **options)
    return run.cases()


def event(**delta):
    return f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode()


def test_cookies_last_for_a_conversation_and_reach_no_other(serve):
    def respond(request):
        if "Cookie" in request.headers:
            return "hi"
        return 200, "hi", {"Set-Cookie": f"session={request.json['session_id']}; Path=/; HttpOnly"}

    server = serve(respond)
    converse(HttpSystem(server.url, cookies=True), cases=4, repeats=2, concurrency=8)
    assert len(server.requests) == 24
    for request in server.requests:
        is_first = request.json["message"].endswith("1")
        own = f"session={request.json['session_id']}"
        assert request.headers["Cookie"] == (None if is_first else own)


@pytest.mark.parametrize(
    ("cookies", "sent"),
    [(True, ["mine=1", "mine=1; name=caf\xe9", "mine=1"]), (False, ["mine=1"] * 3)],
)
def test_cookies_are_kept_only_if_asked_and_until_the_server_ends_them(serve, cookies, sent):
    settings = iter(["name=caf\xe9", "name=; Max-Age=0", "name=late"])
    server = serve(lambda _: (200, "hi", {"Set-Cookie": next(settings)}))
    converse(HttpSystem(server.url, headers={"cookie": "mine=1"}, cookies=cookies))
    assert [request.headers["Cookie"] for request in server.requests] == sent


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ({"choices": [{"message": MESSAGE}], "usage": USAGE}, None),
        ({"choices": [{"message": MESSAGE}], "usage": USAGE}, "choices.0.message"),
        ({"answer": "hi", "usage": USAGE}, None),
        ({"answer": "hi", "usage": USAGE}, "answer"),
        ({"result": {"answer": "hi", "usage": USAGE}}, "result"),
        ({"result": {"answer": "hi", "usage": USAGE}, "usage": USAGE}, "result"),
        (
            {"message": MESSAGE, "done": True, "prompt_eval_count": 1000, "eval_count": 10},
            "message",
        ),
    ],
)
def test_usage_is_recorded_once_as_a_system_and_as_a_chat(serve, reply, answer):
    system = HttpSystem(serve(lambda _: reply).url, answer=answer)
    (alone,) = evaluate(system=system, dataset=[{"input": 1}], evaluators=[Contains("hi")]).cases()
    (chat,) = converse(system)
    assert (alone.measurements["input_tokens"], alone.measurements["output_tokens"]) == (1000, 10)
    assert (chat.measurements["input_tokens"], chat.measurements["output_tokens"]) == (3000, 30)


def test_a_total_beside_the_messages_that_it_adds_up_is_not_counted_again(serve):
    reply = {"state": {"messages": [MESSAGE | {"usage": USAGE}]}, "usage": USAGE}
    (case,) = converse(HttpSystem(serve(lambda _: reply).url, answer="state"))
    assert case.measurements["input_tokens"] == 3000


def test_cached_tokens_are_priced_as_such(serve):
    usage = USAGE | {"prompt_tokens_details": {"cached_tokens": 900}}
    server = serve(lambda _: {"model": "mine", "answer": "hi", "usage": usage})
    prices = {"mine": {"input": 10, "cached_input": 1, "output": 100}}
    (case,) = converse(HttpSystem(server.url, answer="answer"), prices=prices)
    assert case.measurements["cost"] == pytest.approx(3 * (1000 + 900 + 1000) / 1e6)


@pytest.mark.parametrize("answer", [None, "answer"])
@pytest.mark.parametrize(
    "usage",
    [
        USAGE | {"prompt_tokens_details": {"cache_write_tokens": 900}},
        {"input_tokens": 100, "cache_creation_input_tokens": 900, "output_tokens": 10},
        {"inputTokens": 100, "cacheWriteInputTokens": 900, "outputTokens": 10},
    ],
)
def test_tokens_written_to_a_cache_are_priced_as_such(serve, usage, answer):
    server = serve(lambda _: {"model": "mine", "answer": "hi", "usage": usage})
    prices = {"mine": {"input": 10, "cache_write": 20, "output": 0}}
    (case,) = converse(HttpSystem(server.url, answer=answer), prices=prices)
    assert case.measurements["cost"] == pytest.approx(3 * (100 * 10 + 900 * 20) / 1e6)


@pytest.mark.parametrize("answer", [None, "answer"])
@pytest.mark.parametrize("silent_turn", "123")
def test_a_turn_without_usage_makes_the_total_missing(serve, silent_turn, answer):
    def respond(request):
        is_silent = request.json["message"].endswith(silent_turn)
        return {"answer": "hi"} if is_silent else {"answer": "hi", "usage": USAGE}

    (case,) = converse(HttpSystem(serve(respond).url, answer=answer))
    assert case.measurements["input_tokens"] is None


def test_an_endpoint_that_neither_streams_nor_counts_gets_no_such_measurement(serve):
    (case,) = converse(HttpSystem(serve(lambda _: "hi").url))
    assert not {"first_token", "input_tokens"} & case.measurements.keys()


def test_first_token_is_when_text_came_and_not_the_first_or_the_last_event(serve):
    pause = 0.1

    def respond(_):
        yield event(role="assistant", content="", reasoning="日本語" * 99)
        time.sleep(pause)
        yield event(content="h")
        time.sleep(pause)
        yield event(content="i") + b"data: [DONE]\n\n"

    (case,) = converse(HttpSystem(serve(respond).url))
    firsts, wholes = case.measurements["first_token"], case.measurements["turn_latency"]
    # Only lower bounds and order are asserted, which a slow machine cannot upset.
    assert all(pause <= first < whole for first, whole in zip(firsts, wholes, strict=True))


def test_every_turn_has_a_first_token_once_one_is_streamed(serve):
    stream = event(content="hi") + b"data: [DONE]\n\n"
    packed = (200, gzip.compress(stream), SSE | {"Content-Encoding": "gzip"})
    replies = iter(["hi", (200, stream, SSE), packed])
    (case,) = converse(HttpSystem(serve(lambda _: next(replies)).url))
    whole, streamed, compressed = case.measurements["first_token"]
    assert whole > 0 and streamed > 0 and compressed is None


REFUND = {"name": "refund", "arguments": {"order": 7}}
COMPLETION = {"choices": [{"message": MESSAGE | {"tool_calls": [{"function": REFUND}]}}]}
BLOCKS = [{"type": "text", "text": "hi"}, {"type": "tool_use", "name": "refund", "input": {}}]


@pytest.mark.parametrize(
    ("reply", "answer", "called", "passes"),
    [
        (COMPLETION, "choices.0.message.content", ["refund"], False),
        (COMPLETION, "choices.0.message", ["refund"], False),
        (MESSAGE | {"type": "message", "content": BLOCKS}, "content.0.text", ["refund"], False),
        ({"said": "hi", "tool_calls": [REFUND]}, "said", ["refund"], False),
        ({"data": {"said": "hi", "toolCalls": [REFUND]}}, "data.said", ["unknown"], None),
        ({"said": "hi", "user": {"name": "Ann"}, "toolCalls": []}, "said", [], True),
    ],
)
def test_a_chats_calls_outside_its_answer_are_not_passed_over(serve, reply, answer, called, passes):
    chat = HttpSystem(serve(lambda _: reply).url, answer=answer)
    run = evaluate(
        system={"scripted": {"chat": chat}},
        dataset=[{"input": {"turns": ["Hi"]}}],
        evaluators=[ToolsCalled(forbidden="refund")],
    )
    (case,) = run.cases()
    judgment = case.judgments["tools_called"]
    assert (judgment.metadata["called"], judgment.value) == (called, passes)
    assert case.output["answer"] == "hi"
    assert any("outside `answer`" in note for note in run.notes) is (passes is None)
