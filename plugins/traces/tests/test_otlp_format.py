"""The format `otlp`, on spans made up for each case."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oloproof import CONVERSATION, ConfigError, evaluate, load_dataset
from oloproof.evaluators import ConversationCompleted


def chat(*texts, session="s", encode=json.dumps):
    messages = [
        {"role": ("user", "assistant")[n % 2], "parts": [{"type": "text", "content": text}]}
        for n, text in enumerate(texts)
    ]
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": session,
        "gen_ai.input.messages": encode(messages[:-1]),
        "gen_ai.output.messages": encode(messages[-1:]),
    }


def inference(kind, given, made, **more):
    return {"openinference.span.kind": kind, "input.value": given, "output.value": made, **more}


def read(*requests, **options):
    dataset = load_dataset(requests, "otlp", **options)
    return {case.id: case.artifacts[CONVERSATION]["turns"] for case in dataset}, dataset.notes


def talks(*requests, **options):
    sessions, _ = read(*requests, **options)
    return {id: [(t["asked"], t["answer"]) for t in turns] for id, turns in sessions.items()}


def test_messages_may_be_structured_values_and_sessions_numbers(otlp):
    assert talks(otlp.span(chat("q", "r", session=7, encode=list), 1, 2)) == {"7": [("q", "r")]}


@given(order=st.permutations(range(5)))
def test_a_trace_s_spans_may_come_in_any_order(otlp, order):
    requests = [
        otlp.span(inference("AGENT", "q", '{"answer": "r"}', **{"session.id": "s"}), 1, 9),
        otlp.span(inference("RETRIEVER", "rewritten", "pages"), 2, 3, parent=1),
        otlp.span(inference("TOOL", '{"n": 1}', "2", **{"tool.name": "add"}), 4, 5, parent=1),
        otlp.span(inference("LLM", "Context: pages. q", "draft"), 6, 7, parent=1),
        otlp.span(chat("q", "r", "q", "again"), 10, 11, trace=2),
    ]
    used = {"name": "add", "arguments": {"n": 1}, "result": "2"}
    assert read(*(requests[n] for n in order))[0]["s"] == [
        {"index": 1, "asked": "q", "answer": "r", "tool_calls": [used]},
        {"index": 2, "asked": "q", "answer": "again"},
    ]


def test_flattened_content_parts_are_read(otlp):
    part = "llm.input_messages.0.message.contents"
    attributes = {
        "llm.input_messages.0.message.role": "user",
        f"{part}.10.message_content.type": "image",
        f"{part}.10.message_content.image.image.url": "cat.png",
        f"{part}.2.message_content.type": "text",
        f"{part}.2.message_content.text": "Look",
    }
    assert talks(otlp.span(attributes, 1, 2)) == {"1": [("Look\n[image]", None)]}


def test_one_trace_may_hold_whole_conversations(otlp):
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.conversation.id": "a"}
    sessions, _ = read(
        otlp.span({}, 1, 99),
        otlp.span(chat("q1", "r1", session="a"), 2, 3, parent=1),
        otlp.span(chat("q", "r", session="b"), 4, 5, parent=1),
        otlp.span(tool, 6, 7, parent=1),
        otlp.span(chat("q1", "r1", "q2", "r2", session="a"), 8, 9, parent=1),
    )
    assert [(t["asked"], "tool_calls" in t) for t in sessions["a"]] == [("q1", False), ("q2", True)]
    assert [turn["asked"] for turn in sessions["b"]] == ["q"]


def test_other_traffic_is_counted_and_a_failed_call_without_text_is_kept(otlp):
    failed = {"gen_ai.operation.name": "chat", "gen_ai.conversation.id": "s"}
    sessions, notes = read(
        otlp.span(chat("q", "r"), 1, 2),
        otlp.span({"http.route": "/health"}, 3, 4, trace=2),
        otlp.span(failed, 5, 6, trace=3, status={"code": "STATUS_CODE_ERROR", "message": "boom"}),
        {"resourceMetrics": []},
    )
    assert sessions["s"][1] == {"index": 2, "asked": None, "answer": None, "error": "boom"}
    assert notes == ("traces with no recorded messages: 1",)


@pytest.mark.parametrize("code", [2, 2.0, "2"])
def test_a_failure_is_seen_however_its_code_is_written(otlp, code):
    sessions, _ = read(otlp.span(chat("q", ""), 1, 2, status={"code": code, "message": "boom"}))
    assert sessions["s"] == [{"index": 1, "asked": "q", "answer": None, "error": "boom"}]


def test_an_export_without_content_says_why_it_is_empty(otlp):
    with pytest.raises(ConfigError, match="traces with no recorded messages: 1"):
        read(otlp.span({"gen_ai.operation.name": "chat"}, 1, 2))


def test_messages_cut_by_a_length_limit_are_refused(otlp):
    cut = otlp.span(
        chat("q", "r", encode=lambda messages: json.dumps(messages)[:30]), 3, 4, trace=2
    )
    with pytest.raises(ConfigError, match=r"row 2: gen_ai\.input\.messages: .*whole"):
        read(otlp.span(chat("q", "r"), 1, 2), cut)


def test_a_skipped_span_makes_its_own_conversation_missing(otlp):
    requests = [
        otlp.span(chat("q", "r"), 1, 2),
        otlp.span({"openinference.span.kind": "hologram"}, 4, 5, parent=3, trace=2),
        otlp.span(chat("q", "r", "q2", "r2"), 3, 9, trace=2),
        otlp.span(chat("q", "r", session="other"), 1, 2, trace=3),
    ]
    dataset = load_dataset(requests, "otlp", skip_malformed=True)
    run = evaluate(dataset=dataset, evaluators=[ConversationCompleted()])
    values = {case.id: case.judgments["conversation_completed"].value for case in run.iter_cases()}
    assert values == {"s": None, "other": True}


def test_resent_history_is_not_held_in_memory(otlp):
    texts = [f"{n} " * 1000 for n in range(120)]
    read(otlp.span(chat("q", "r"), 1, 2))  # imports
    tracemalloc.start()
    requests = (otlp.span(chat(*texts[:n]), n, n + 1, trace=n) for n in range(120, 0, -2))
    dataset = load_dataset(requests, "otlp")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [case.input["turns"] for case in dataset] == [texts[::2]]
    assert peak < sum(len(text) for n in range(120, 0, -2) for text in texts[:n]) / 2


def tool(number):
    return inference("TOOL", json.dumps({"n": number}), str(number), **{"tool.name": "add"})


def test_many_parallel_calls_each_get_their_own_span_s_result(otlp):
    calls = [{"id": n, "name": "add", "arguments": {"n": n}} for n in range(300)]
    answer = json.dumps({"answer": "r", "tool_calls": calls})
    root = otlp.span(inference("AGENT", "q", answer), 1, 1000)
    sessions, _ = read(root, *(otlp.span(tool(n), 400 - n, 900, parent=1) for n in range(300)))
    ((turn,),) = sessions.values()
    found = [(call["arguments"]["n"], int(call["result"])) for call in turn["tool_calls"]]
    assert found == [(n, n) for n in reversed(range(300))]


def test_tool_traces_that_come_before_their_turn_keep_their_order(otlp):
    tools = [otlp.span(tool(n) | {"session.id": "s"}, n, n + 1, trace=n) for n in (1, 2, 3)]
    sessions, _ = read(*tools, otlp.span(chat("q", "r"), 9, 10, trace=9))
    assert [call["result"] for call in sessions["s"][0]["tool_calls"]] == ["1", "2", "3"]


def test_an_output_that_was_cut_short_is_not_taken_for_the_answer(otlp):
    attributes = inference("AGENT", "q", '{"answer": "r", "tool_calls": [{')
    with pytest.raises(ConfigError, match="JSON that was cut short"):
        read(otlp.span(attributes | {"output.mime_type": "application/json"}, 1, 2))
