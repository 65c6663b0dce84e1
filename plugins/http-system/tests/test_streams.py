"""Streamed replies: each vendor's deltas, an application's own, and streams that break off."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oloproof import ConfigError, evaluate
from oloproof.evaluators import ConversationCompleted
from oloproof_http_system import HttpSystem

SSE = {"Content-Type": "text/event-stream"}
ORDER = {"order": 7}


def sse(*events):
    """Each event is its data, or (name, data)."""
    text = ""
    for event in events:
        name, data = event if isinstance(event, tuple) else (None, event)
        text += f"event: {name}\n" if name else ""
        text += (
            f"data: {data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)}\n\n"
        )
    return text


def chunk(finish=None, **delta):
    return {"model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def openai(pieces):
    call = {"index": 0, "id": "c1", "type": "function"}
    return sse(
        {"choices": [], "prompt_filter_results": []},
        chunk(role="assistant", content="", reasoning_content="Hm"),
        *(chunk(role="assistant", content=piece) for piece in pieces),
        chunk(tool_calls=[call | {"function": {"name": "refund", "arguments": '{"ord'}}]),
        chunk(tool_calls=[{"index": 0, "id": None, "function": {"arguments": 'er": 7}'}}]),
        chunk("tool_calls", content=None),
        {"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 4}},
        "[DONE]",
    )


def responses(pieces):
    said = {"type": "output_text", "text": "".join(pieces)}
    output = [
        {"type": "message", "role": "assistant", "content": [said]},
        {"type": "function_call", "call_id": "c", "name": "refund", "arguments": json.dumps(ORDER)},
    ]
    whole = {
        "object": "response",
        "output": output,
        "usage": {"input_tokens": 11, "output_tokens": 4},
    }
    return sse(
        {"type": "response.created", "response": {"output": [], "error": None}},
        *({"type": "response.output_text.delta", "delta": piece} for piece in pieces),
        {"type": "response.completed", "response": whole},
    )


def anthropic(pieces):
    def block(index, start, *deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": 3, "cache_read_input_tokens": 8, "output_tokens": 1}
    message = {"type": "message", "role": "assistant", "content": [], "usage": usage}
    events = [
        {"type": "message_start", "message": message},
        {"type": "ping"},
        *block(0, {"type": "thinking"}, {"type": "thinking_delta", "thinking": "Hm"}),
        *block(
            1, {"type": "text", "text": ""}, *({"type": "text_delta", "text": p} for p in pieces)
        ),
        *block(
            2,
            {"type": "tool_use", "id": "c", "name": "refund", "input": {}},
            *({"type": "input_json_delta", "partial_json": p} for p in ('{"ord', 'er": 7}')),
        ),
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use"},
            "usage": {"output_tokens": 4},
        },
        {"type": "message_stop"},
    ]
    return sse(*((event["type"], event) for event in events))


def gemini(pieces):
    def response(part, **more):
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, **more}]}

    usage = {"promptTokenCount": 11, "candidatesTokenCount": 3, "thoughtsTokenCount": 1}
    return sse(
        response({"text": "Hm", "thought": True}),
        *(response({"text": piece}) for piece in pieces),
        response({"functionCall": {"name": "refund", "args": ORDER}}, finishReason="STOP")
        | {"usageMetadata": usage | {"totalTokenCount": 15}},
    ).replace("\n", "\r\n")


def ollama(pieces):
    def line(**message):
        return {"model": "m", "message": {"role": "assistant", **message}, "done": False}

    lines = [
        line(content="", thinking="Hm"),
        *(line(content=piece) for piece in pieces),
        line(content="", tool_calls=[{"function": {"name": "refund", "arguments": ORDER}}]),
        line(content="") | {"done": True, "prompt_eval_count": 11, "eval_count": 4},
    ]
    return "".join(json.dumps(line) + "\n" for line in lines)


def vercel(pieces):
    call = {"toolCallId": "c", "toolName": "refund"}
    return sse(
        {"type": "start"},
        {"type": "start-step"},
        {"type": "text-start", "id": "t"},
        *({"type": "text-delta", "id": "t", "delta": piece} for piece in pieces),
        {"type": "text-end", "id": "t"},
        {"type": "tool-input-start", **call},
        {"type": "tool-input-available", "input": ORDER, **call},
        {"type": "tool-output-available", "toolCallId": "c", "output": "done"},
        {"type": "finish-step"},
        {"type": "finish", "messageMetadata": {"usage": {"inputTokens": 11, "outputTokens": 4}}},
        "[DONE]",
    )


TEXT_AT = {
    openai: "choices.0.message.content",
    responses: "output.0.content.0.text",
    anthropic: "content.1.text",
    gemini: "candidates.0.content.parts.1.text",
    ollama: "message.content",
    vercel: "parts.1.text",
}
each_vendor = pytest.mark.parametrize("vendor", TEXT_AT)


@pytest.fixture
def streamed(serve):
    """`streamed(*bodies)` is a run with a case for each, which the server sends as its reply."""

    def run(*bodies, headers=SSE, **options):
        server = serve(lambda request: (200, bodies[request.json].encode(), headers))
        system = HttpSystem(server.url, **{"retries": 0} | options)
        rows = [{"input": number} for number in range(len(bodies))]
        check = {"type": "contains", "text": "o"}
        return evaluate(system=system, dataset=rows, evaluators=[check], concurrency=1)

    return run


@each_vendor
@pytest.mark.parametrize("label", ["text/event-stream", "text/plain"])
def test_a_streamed_turn_keeps_its_text_its_call_and_its_usage(serve, vendor, label):
    body = vendor(["One ", "moment", "."]).encode()
    server = serve(lambda _: (200, body, {"Content-Type": label}))
    (case,) = evaluate(
        system={"scripted": {"chat": HttpSystem(server.url)}},
        dataset=[{"input": {"turns": ["Refund it", "And again"]}}],
        evaluators=[ConversationCompleted()],
    ).cases()
    assert case.error is None
    turn = case.artifacts["conversation/v1"]["turns"][0]
    assert turn["answer"] == "One moment."
    assert [(call["name"], call["arguments"]) for call in turn["tool_calls"]] == [("refund", ORDER)]
    assert (case.measurements["input_tokens"], case.measurements["output_tokens"]) == (22, 8)
    assert len(case.measurements["first_token"]) == 2


PIECE = st.text(min_size=1, max_size=4) | st.sampled_from(["\r\n", "\u2028", "data: ", "[DONE]"])


@each_vendor
@settings(max_examples=3, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(PIECE, min_size=1, max_size=5), min_size=6, max_size=6))
def test_any_pieces_are_joined_as_they_were_sent(streamed, vendor, texts):
    run = streamed(*map(vendor, texts), answer=TEXT_AT[vendor])
    assert [case.output for case in run.cases()] == ["".join(pieces) for pieces in texts]


@each_vendor
def test_a_stream_cut_anywhere_before_its_end_is_no_answer(streamed, vendor):
    body = vendor(["No ", "refund"])
    endings = (
        'n": "tool_calls',
        "response.completed",
        '"message_stop',
        "STOP",
        ": true",
        '"finish"',
    )
    end = max(body.rfind(ending) for ending in endings)
    for size in range(0, end, end // 7):
        (case,) = streamed(body[:size]).cases()
        assert "broke off its stream" in case.error, body[:size]


def test_a_stream_that_broke_off_is_asked_for_again(serve):
    whole = openai(["Hello"]).encode()
    replies = iter([whole[:300], whole])
    system = HttpSystem(serve(lambda _: (200, next(replies), SSE)).url, answer=TEXT_AT[openai])
    run = evaluate(system=system, dataset=[{"input": 1}], evaluators=[{"contains": "Hello"}])
    assert run.cases()[0].output == "Hello"


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([chunk(content="No"), {"error": {"message": "fell over"}}], "fell over"),
        ([chunk(content="No"), ("error", "fell over")], "fell over"),
        ([chunk(content="No"), chunk("error")], "broke off"),
        ([{"type": "start"}, {"type": "error", "errorText": "fell over"}], "fell over"),
        ([{"type": "start"}, {"type": "finish", "finishReason": "error"}], "broke off"),
        (
            [{"type": "response.failed", "response": {"error": {"message": "fell over"}}}],
            "fell over",
        ),
        ([chunk(content="No"), {"action": "refund"}], "with the keys action"),
        ([{"type": "start"}, {"type": "tool-call", "name": "refund"}], '"tool-call"'),
        ([chunk(content="No"), '{"choices": [{"del', chunk("stop")], "cannot be read"),
        ([chunk(content="No"), {"choices": 3}], "cannot be read"),
        ([], "broke off"),
    ],
)
def test_an_error_or_an_unknown_event_makes_the_case_missing(streamed, events, cause):
    (case,) = streamed(sse(*events, "[DONE]")).cases()
    assert cause in case.error and "Traceback" not in case.error


@pytest.mark.parametrize("index", [{"index": 0}, {}])
def test_calls_that_share_an_index_stay_apart(streamed, index):
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in ("a", "b")]
    body = sse(*(chunk(tool_calls=[call | index]) for call in calls), "[DONE]")
    assert streamed(body, answer="choices.0.message.tool_calls").cases()[0].output == calls


@pytest.mark.parametrize(
    ("stream", "body"),
    [
        ("delta.text", sse({"delta": {"text": "4"}}, {"delta": {"text": "2 ok"}}, "[DONE]")),
        ("$", ": hello\r\rdata:4\r\rid: 1\rdata: 2\r\rdata:  ok\r\rdata: [DONE]"),
        ("$", sse('"42"', '" ok"', "[DONE]")),
        ({"text": "t", "end": None}, sse({"t": "42"}, {"t": " ok"})),
        ({"text": "t", "end": "last"}, '{"t": "42", "last": false}\n{"t": " ok", "last": true}'),
        (
            {"text": "$", "event": "token", "end": "end"},
            sse(("status", "busy"), ("token", "42 ok")) + "event: end\n\n",
        ),
        (
            {"text": "t", "event": "say", "end": "done"},
            sse(*({"type": kind, "t": "42 ok"} for kind in ("think", "say", "done"))),
        ),
    ],
)
def test_a_stream_of_ones_own_is_read_by_its_path(streamed, stream, body):
    assert streamed(body, stream=stream).cases()[0].output == "42 ok"


@pytest.mark.parametrize(
    ("stream", "body", "cause"),
    [
        ("t", sse({"t": "No"}), 'no "[DONE]" came'),
        ({"text": "t", "end": None}, sse({"t": "No"}) + 'data: {"t": " ref', "broke off"),
        ({"text": "$", "end": None}, sse("No") + "data: ref", "broke off"),
        ("text", sse({"t": "No"}, "[DONE]"), 'no event has text at "text"'),
        ("t", sse({"t": "No"}, {"t": ["refund"]}, "[DONE]"), "cannot be read"),
    ],
)
def test_a_stream_of_ones_own_that_is_not_whole_is_no_answer(streamed, stream, body, cause):
    assert cause in streamed(body, stream=stream).cases()[0].error


def test_events_that_the_path_leaves_out_are_noted(streamed):
    run = streamed(sse({"type": "tool", "name": "refund"}, {"t": "No"}, "[DONE]"), stream="t")
    assert 'streams had events that `stream` leaves out, such as one "tool"' in run.notes


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (sse({"token": "hello"}, "[DONE]"), "with the keys token. Say in `stream`"),
        ('{"token": "hel"}\n{"token": "lo"}\n', "Say in `stream`"),
        ('0:"hel"\n0:"lo"\n', "Ask it for server-sent events"),
    ],
)
def test_an_unknown_stream_labelled_as_text_is_not_the_answer(streamed, body, advice):
    run = streamed(body, body, headers={"Content-Type": "text/plain"})
    assert advice in run.stop_reason
    assert [case.output for case in run.cases()] == [None, None]


def test_a_key_that_is_echoed_across_two_events_is_hidden(serve):
    body = openai(["tok-7Hq2Lm", "9Xw4Tz8Vb1"]).encode()
    key = {"Authorization": "Bearer tok-7Hq2Lm9Xw4Tz8Vb1"}
    system = HttpSystem(serve(lambda _: (200, body, SSE)).url, headers=key, answer=TEXT_AT[openai])
    run = evaluate(system=system, dataset=[{"input": 1}], evaluators=[{"contains": "tok"}])
    assert run.cases()[0].output == "[hidden]"


@pytest.mark.parametrize(
    ("stream", "message"), [(True, "belongs in `body`"), ({"txt": "t"}, 'Did you mean "text"')]
)
def test_a_mistaken_stream_option_is_refused(stream, message):
    with pytest.raises(ConfigError, match=message):
        HttpSystem("http://127.0.0.1", stream=stream)
