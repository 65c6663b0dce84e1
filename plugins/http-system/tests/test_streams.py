"""Streamed replies: each vendor's deltas, an application's own, and streams that break off."""

import json
import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oloproof import ConfigError, evaluate
from oloproof.evaluators import ConversationCompleted, ToolsCalled
from oloproof_conversation import Conversation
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
        system = HttpSystem(server.url, **options)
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


@pytest.fixture
def chatted(serve):
    """`chatted(*bodies)` is a case of one turn, which must not refund. Each try gets the next."""

    def run(*bodies, **options):
        replies = iter(bodies)
        server = serve(lambda _: (200, next(replies).encode(), SSE))
        (case,) = evaluate(
            system={"scripted": {"chat": HttpSystem(server.url, **options)}},
            dataset=[{"input": {"turns": ["Hi"]}}],
            evaluators=[ToolsCalled(forbidden="refund")],
        ).cases()
        return case

    return run


def turn_of(case):
    return case.artifacts["conversation/v1"]["turns"][0]


def calls_of(case):
    return [call["name"] for call in turn_of(case).get("tool_calls", [])]


def test_a_stream_that_broke_off_is_asked_for_again_only_with_retries(chatted):
    whole = openai(["Hello"])
    assert "broke off" in chatted(whole[:300], whole).error
    case = chatted(whole[:300], whole, retries=1)
    assert (case.output["answer"], case.measurements["input_tokens"]) == ("Hello", None)


@pytest.mark.parametrize("vendor", [openai, anthropic, ollama, vercel])
def test_a_call_before_a_stream_broke_off_is_kept_and_not_tried_away(chatted, vendor):
    body = vendor(["Hello"])
    cut = body[: body.index("\n", body.index("refund")) + 2]
    case = chatted(cut, sse(chunk("stop", content="Hello")), retries=1)
    assert "broke off" in case.error
    assert calls_of(case) == ["refund"]


@pytest.mark.parametrize("vendor", [openai, responses, anthropic, ollama])
def test_each_reply_that_an_agent_relays_is_read_and_needs_its_own_end(chatted, vendor):
    first = vendor(["One. "]).replace("data: [DONE]\n\n", "")
    second = vendor(["Two."]).replace("refund", "notify").replace('"c1"', '"c2"')
    case = chatted(first + second)
    assert calls_of(case) == ["refund", "notify"]
    assert case.measurements.get("input_tokens") is None
    cut = second[: second.index("\n", second.rindex("Two.", 0, second.index("notify")))]
    if vendor is responses:
        cut = second[: second.rindex("data:")]
    assert "broke off" in chatted(first + cut + "\n\n").error


def ui_text(text):
    kinds = ("text-start", "text-delta", "text-end")
    return [{"type": kind, "id": "t", "delta": text} for kind in kinds]


UI_CALL = {"type": "tool-input-available", "toolCallId": "c", "toolName": "refund", "input": ORDER}
UI_ASKS = {"type": "tool-approval-request", "toolCallId": "c", "approvalId": "a"}
UI_ANSWERS = {"type": "tool-approval-response", "approvalId": "a"}
UI_RESULT = {"type": "tool-output-available", "toolCallId": "c", "output": "done"}


@pytest.mark.parametrize(
    ("events", "end"),
    [
        ([UI_CALL, UI_ASKS], "never_ran"),
        ([UI_CALL, UI_ASKS, UI_ANSWERS | {"approved": False}], "never_ran"),
        ([UI_CALL, UI_ASKS, UI_ANSWERS | {"approved": True}, UI_RESULT], "succeeded"),
        ([UI_CALL, UI_RESULT | {"preliminary": True}], "unknown"),
        ([UI_CALL, UI_RESULT | {"preliminary": True}, UI_RESULT], "succeeded"),
        ([*ui_text("Oops"), UI_CALL, UI_RESULT, {"type": "reset-step"}], "succeeded"),
    ],
)
def test_a_ui_stream_tells_how_its_call_ended(chatted, events, end):
    opening = [{"type": "source-url", "url": "u"}, {"type": "start-step"}, {"type": "custom"}]
    case = chatted(sse(*opening, *events, *ui_text("Done."), {"type": "finish"}, "[DONE]"))
    (turn,) = Conversation.of(case).turns
    assert (turn.answer, [call.end for call in turn.tool_calls]) == ("Done.", [end])


@pytest.mark.parametrize(
    ("events", "is_whole"),
    [
        (ui_text("Hello"), True),
        (ui_text("Hello")[:2], False),
        ([{"type": "start-step"}, *ui_text("Hello")], False),
        ([*ui_text("Hello"), UI_CALL, UI_RESULT], False),
    ],
)
def test_done_ends_a_ui_stream_only_if_nothing_is_under_way(chatted, events, is_whole):
    assert (chatted(sse(*events, "[DONE]")).error is None) is is_whole


@pytest.mark.parametrize(
    ("body", "options"),
    [
        (sse(chunk("length", content="You get a")), {}),
        (sse(chunk("length", content="You get a")), {"answer": "choices.0.message.content"}),
        (
            sse(chunk("length", content="You get a"), "[DONE]"),
            {"stream": "choices.0.delta.content"},
        ),
        (sse(*ui_text("You get a"), {"type": "finish", "finishReason": "length"}), {}),
    ],
)
def test_a_turn_that_the_token_cap_cut_has_an_error(chatted, body, options):
    assert "limit on its tokens" in turn_of(chatted(body, **options))["error"]


def test_a_summary_of_the_history_is_not_the_answer(chatted):
    start = {"type": "content_block_start", "index": 9, "content_block": {"type": "compaction"}}
    summary = {"type": "compaction_delta", "content": "So far"}
    events = sse(start, {"type": "content_block_delta", "index": 9, "delta": summary})
    body = anthropic(["Hello"]).replace("event: ping", f"{events}event: ping")
    assert turn_of(chatted(body))["answer"] == "Hello"


def ai(id, text="", tool=None):
    calls = [{"name": tool, "args": ORDER, "id": f"call {id}"}] if tool else []
    usage = {"input_tokens": 10, "output_tokens": 1}
    return {"type": "ai", "id": id, "content": text, "tool_calls": calls, "usage_metadata": usage}


def result(id):
    return {"type": "tool", "id": f"r{id}", "tool_call_id": f"call {id}", "content": "done"}


HISTORY = [ai("0", tool="earlier"), result("0"), {"type": "human", "id": "h", "content": "Hi"}]


def graph_run(*events):
    return sse(("metadata", {"run_id": "r"}), ("values", {"messages": HISTORY}), *events)


def test_a_graphs_calls_are_kept_though_it_rewrites_its_history(chatted):
    inner = [{"type": "human", "id": "task", "content": "Refund"}, ai("2", "On it", "refund")]
    case = chatted(
        graph_run(
            ("updates", {"agent": {"messages": [ai("1", tool="delegate")]}}),
            ("values|billing:5f2", {"messages": [*inner, result("2")]}),
            ("messages", [result("1") | {"id": None}, {}]),
            ("updates", {"tools": {"messages": [result("1")]}}),
            ("messages", [ai("title") | {"type": "AIMessageChunk"}, {}]),
            ("custom", {"type": "error", "error": "a word of the graph's own"}),
            ("values", {"messages": [ai("3", "Done.")]}),
        )
    )
    (turn,) = Conversation.of(case).turns
    calls = [(call.name, call.agent, call.end) for call in turn.tool_calls]
    assert calls == [("delegate", None, "succeeded"), ("refund", "billing", "succeeded")]
    assert (turn.answer, case.measurements["input_tokens"]) == ("Done.", 40)


def test_a_graph_that_stops_before_its_answer_was_cut_unless_it_was_interrupted(chatted):
    asking = ("values", {"messages": [*HISTORY, ai("1", "One moment.", "refund")]})
    for body in (graph_run(), graph_run(asking), graph_run(asking, ("gap", {}))):
        assert chatted(body).error
    interrupt = {"__interrupt__": [{"value": {"name": "refund", "args": ORDER}}]}
    case = chatted(graph_run(asking, ("values", interrupt)))
    assert [call.end for call in Conversation.of(case).turns[0].tool_calls] == ["never_ran"]


def test_a_graph_is_asked_for_its_values(streamed):
    body = sse(("metadata", {"run_id": "r"}), ("messages", [ai("1", "Hello"), {}]))
    assert '"values" in the `stream_mode`' in streamed(body).stop_reason


def test_a_graph_is_asked_for_its_sub_agents(serve):
    server = serve(lambda _: (200, graph_run(("values", {"messages": [ai("1", "Hi")]})).encode()))
    body = {"assistant_id": "desk", "input": "{{ input }}"}
    system = HttpSystem(f"{server.url}/runs/stream", body=body, answer="messages.-1.content")
    run = evaluate(system=system, dataset=[{"input": 1}], evaluators=[{"contains": "Hi"}])
    assert server.requests[0].json["stream_subgraphs"] is True
    assert (run.cases()[0].output, run.cases()[0].measurements["input_tokens"]) == ("Hi", 10)


@pytest.mark.slow
def test_a_stream_that_stays_open_after_done_is_read_as_utf_8(serve):
    over = threading.Event()

    def held_open():
        yield sse({"t": "Voilà"}, "[DONE]").encode()
        over.wait(60)

    label = {"Content-Type": "text/event-stream; charset=ISO-8859-1"}
    system = HttpSystem(serve(lambda _: (200, held_open(), label)).url, stream="t", timeout=90)
    run = evaluate(
        system=system, dataset=[{"input": 1}], evaluators=[{"contains": "V"}], timeout=30
    )
    over.set()
    assert run.cases()[0].output == "Voilà"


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


@pytest.mark.parametrize(
    ("event", "calls", "recorded"),
    [
        ({"type": "status", "state": "transaction open", "tool_calls": []}, None, []),
        ({"t": 'Write "tool": 1'}, None, []),
        ({"type": "tool", "name": "refund"}, None, ["unknown"]),
        (("toolStart", "refund"), None, ["unknown"]),
        ({"step": {"name": "refund", "args": ORDER}}, None, ["unknown"]),
        ({"t": "", "usedTools": ["refund"]}, None, ["unknown"]),
        ({"type": "tool", "name": "refund", "arguments": ORDER}, "tool", ["refund"]),
        ({"step": {"calls": [{"name": "refund"}]}}, "step.calls", ["refund"]),
    ],
)
def test_a_call_in_a_stream_of_ones_own_is_read_or_recorded_as_unknown(
    chatted, event, calls, recorded
):
    case = chatted(sse(event, {"t": "No"}, "[DONE]"), stream={"text": "t", "calls": calls})
    assert (case.error, calls_of(case)) == (None, recorded)


@pytest.mark.parametrize(("second", "tokens"), [(10, 10), (30, None)])
def test_counts_in_a_stream_of_ones_own_are_used_if_they_are_of_one_call(chatted, second, tokens):
    counts = [{"usage": {"input_tokens": n, "output_tokens": 1}} for n in (10, second)]
    case = chatted(sse({"t": "No"}, *counts, "[DONE]"), stream="t")
    assert case.measurements.get("input_tokens") == tokens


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


@pytest.mark.parametrize(
    ("event", "fails"),
    [
        ({"type": "failed", "message": "boom"}, True),
        ({"type": "RUN_ERROR", "message": "boom"}, True),
        ({"status": "error", "message": "boom"}, True),
        ({"type": "tool_result", "status": "error"}, False),
        ({"status": "thinking"}, False),
    ],
)
def test_a_stream_of_ones_own_may_say_that_it_failed(streamed, event, fails):
    (case,) = streamed(sse({"text": "Your"}, event, "[DONE]"), stream="text").cases()
    assert ("boom" in (case.error or ""), case.output) == (fails, None if fails else "Your")
