"""Sub-agents, calls that are told twice, and what a trace does not show."""

import json

import pytest

from oloproof import CONVERSATION, ConfigError, evaluate, load_dataset
from oloproof.evaluators import ConversationCompleted

ORDER = {"order": 7}


def says(*texts):
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]


def chat(*texts, kind="chat", tokens=100, calls=(), **more):
    """A span whose last text is its reply."""
    made = [{"id": id, "name": name, "arguments": ORDER} for id, name in calls]
    reply = {"role": "assistant", "content": texts[-1], "tool_calls": made}
    return {
        "gen_ai.operation.name": kind,
        "gen_ai.conversation.id": "s",
        "gen_ai.input.messages": json.dumps(says(*texts[:-1])),
        "gen_ai.output.messages": json.dumps([reply]),
        "gen_ai.usage.input_tokens": tokens if kind == "chat" else None,
        **more,
    }


def agent(*texts, **more):
    return chat(*texts, kind="invoke_agent", **more)


def tool(name, arguments=ORDER, result="ok", id=None):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": id,
        "gen_ai.tool.call.arguments": json.dumps(arguments),
        "gen_ai.tool.call.result": json.dumps(result),
    }


def judged(*requests, **options):
    dataset = load_dataset(requests, "otlp", **options)
    return evaluate(dataset=dataset, evaluators=[ConversationCompleted()])


def summary(*requests, **options):
    """Each turn's question, answer and calls. A sub-agent's is written "agent:tool"."""
    (case,) = load_dataset(requests, "otlp", **options)
    return [
        (turn["asked"], turn["answer"], *map(named, turn.get("tool_calls", ())))
        for turn in case.artifacts[CONVERSATION]["turns"]
    ]


def named(call):
    return ":".join(filter(None, [call.get("agent"), call["name"]])) + "!" * ("error" in call)


@pytest.mark.parametrize(("parent", "name"), [(11, "billing:refund"), (10, "refund")])
def test_a_sub_agent_that_is_given_an_earlier_question_keeps_its_calls(otlp, parent, name):
    assert summary(
        otlp.span(agent("Refund.", "Sure?"), 1),
        otlp.span(agent("Refund.", "Sure?", "Yes.", "Done."), 10, 19, trace=2),
        otlp.span(tool("billing"), 11, 18, parent=10, trace=2),
        otlp.span(agent("Refund.", "Paid."), 12, 17, parent=parent, trace=2),
        otlp.span(tool("refund"), 13, parent=12, trace=2),
    ) == [("Refund.", "Sure?"), ("Yes.", "Done.", "billing", name)]


@pytest.mark.parametrize(("task", "is_sub_agent"), [("Pay back order 7.", True), ("Hello?", False)])
def test_a_trace_within_a_tool_s_time_is_a_sub_agent_s_if_the_tool_asked_it(
    otlp, task, is_sub_agent
):
    requests = [
        otlp.span(agent("Refund.", "Done."), 1, 9),
        otlp.span(tool("billing", {"task": "Pay back order 7."}), 2, 8, parent=1),
        otlp.span(agent(task, "Paid."), 3, 7, trace=2),
        otlp.span(chat(task, None, calls=[("c", "refund")]), 4, parent=3, trace=2),
        otlp.span(tool("refund", id="c"), 5, parent=3, trace=2),
    ]
    one = [("Refund.", "Done.", "billing", "billing:refund")]
    two = [("Refund.", "Done.", "billing"), (task, "Paid.", "refund")]
    assert summary(*requests) == (one if is_sub_agent else two)
    assert judged(*requests).case("s").measurements["input_tokens"] == 100


@pytest.mark.parametrize("outer", ["chat", "invoke_agent"])
def test_a_span_that_holds_a_sub_agent_keeps_its_own_tokens(otlp, outer):
    run = judged(
        otlp.span(chat("q", "r", kind=outer) | {"gen_ai.usage.input_tokens": 100}, 1, 9),
        otlp.span(tool("clerk"), 2, 8, parent=1),
        otlp.span(chat("task", "done", tokens=40), 3, parent=2),
    )
    assert run.case("s").measurements["input_tokens"] == 140


def test_a_guardrail_s_model_does_not_give_the_answer(otlp):
    assert summary(
        otlp.span({}, 1, 9),
        otlp.span(chat("q", "r"), 2, parent=1),
        otlp.span({"openinference.span.kind": "GUARDRAIL"}, 4, 7, parent=1),
        otlp.span(chat("q", "SAFE"), 5, parent=4),
    ) == [("q", "r")]


@pytest.mark.parametrize(
    ("calls", "returned", "answer", "doubts"),
    [
        ([("Route: Hours?", "faq"), ("Hours?", "Nine.")], None, "Nine.", []),
        ([("Hours?", "Nine."), ("Is it safe? Nine.", "SAFE")], None, "SAFE", ["answer_guessed"]),
        ([("Hours?", "Nine.")], "Nine. Call 555.", "Nine. Call 555.", []),
        ([("Hours?", "Nine.")], '{"status": 200}', "Nine.", []),
        ([("Hours?", "Nine.")], "Go away.", "Nine.", ["answer_guessed"]),
    ],
)
def test_under_a_root_with_no_question_the_answer_is_sure_or_doubted(
    otlp, calls, returned, answer, doubts
):
    root = otlp.span({"output.value": returned}, 1, 9)
    run = judged(root, *(otlp.span(chat(*call), n, parent=1) for n, call in enumerate(calls, 2)))
    assert run.case("s").output["answer"] == answer
    assert [doubt.kind for doubt in run.doubts] == doubts


FAILURE = {"content": [{"type": "text", "text": "Locked."}], "isError": True}


@pytest.mark.parametrize(
    ("results", "calls"),
    [
        (["ok"], ["shop__refund"]),
        ([FAILURE], ["shop__refund!"]),
        (["ok", "ok"], ["shop__refund", "refund"]),
    ],
)
def test_an_mcp_client_s_span_is_the_framework_s_call_and_a_retry_is_another(otlp, results, calls):
    inner = [
        otlp.span(tool("refund", result=result), 3 + 2 * n, parent=2)
        for n, result in enumerate(results)
    ]
    outer = [otlp.span(agent("q", "r"), 1, 9), otlp.span(tool("shop__refund"), 2, 8, parent=1)]
    assert summary(*outer, *inner) == [("q", "r", *calls)]


def test_ids_that_two_libraries_made_up_do_not_double_a_call(otlp):
    assert summary(
        otlp.span(agent("q", "r"), 1, 9),
        otlp.span(chat("q", None, calls=[("gen-1", "refund")]), 2, parent=1),
        otlp.span(tool("refund", id="adk-1"), 4, parent=1),
    ) == [("q", "r", "refund")]


def test_a_hand_off_s_own_span_is_no_second_call(otlp):
    assert summary(
        otlp.span(agent("q", "r"), 1, 9),
        otlp.span(chat("q", None, calls=[("c", "transfer_to_billing")]), 2, parent=1),
        otlp.span({"openinference.span.kind": "TOOL"}, 4, parent=1, name="handoff to Billing"),
    ) == [("q", "r", "transfer_to_billing")]


def test_a_call_before_a_prompt_that_quotes_the_question_is_not_passed_over(otlp):
    drafted = {"role": "assistant", "content": "Draft.", "tool_calls": [{"name": "refund"}]}
    returned = json.dumps({"messages": [*says("Oui"), drafted, *says("Check: Yes", "Done.")]})
    (turn,) = otlp.turns(otlp.span({"input.value": "Yes", "output.value": returned}))
    assert [call["name"] for call in turn["tool_calls"]] == ["unknown"]


def test_a_call_that_awaits_approval_never_ran(otlp):
    asks = {"type": "mcp_approval_request", "id": "c", "name": "refund"}
    response = json.dumps({"object": "response", "output": [asks]})
    (turn,) = otlp.turns(otlp.span({"input.value": "q", "output.value": response}))
    assert turn["tool_calls"] == [{"name": "refund", "arguments": None, "outcome": "never_ran"}]


def test_an_earlier_turn_of_the_same_trace_keeps_the_calls_that_its_history_lacks(otlp):
    assert summary(
        otlp.span({}, 1, 9),
        otlp.span(tool("refund"), 2, parent=1),
        otlp.span(chat("q1", "r1"), 4, parent=1),
        otlp.span(chat("q1", "r1", "q2", "r2"), 6, parent=1),
    ) == [("q1", "r1", "refund"), ("q2", "r2")]


def test_a_turn_with_no_trace_may_have_called_any_tool_that_the_assistant_has(otlp):
    later = otlp.span(agent("q1", "r1", "q2", "r2"), 1, 9)
    assert summary(later) == [("q1", "r1"), ("q2", "r2")]
    assert summary(later, tools=["refund"]) == [("q1", "r1", "unknown"), ("q2", "r2")]
    assert summary(later, otlp.span(tool("find"), 2, parent=1))[0] == ("q1", "r1", "unknown")


def test_a_turn_with_no_trace_is_not_taken_for_an_earlier_one_with_the_same_answer(otlp):
    first = otlp.span(agent("q1", "Done."))
    third = otlp.span(agent("q1", "Done.", "q2", "Done.", "q3", "Bye."), 5, trace=3)
    assert summary(first, third) == [("q1", "Done."), ("q2", "Done."), ("q3", "Bye.")]


def test_model_calls_with_no_messages_are_not_passed_over(otlp):
    silent = otlp.span({"gen_ai.operation.name": "chat", "session.id": "s"}, 5, trace=2)
    with pytest.raises(ConfigError, match="none of its messages"):
        judged(silent, otlp.span(chat("q", "r") | {"gen_ai.conversation.id": "other"}))
    (doubt,) = judged(silent, otlp.span(chat("q", "r"))).doubts
    assert doubt.kind == "text_not_recorded"


@pytest.mark.parametrize(("last", "is_cut"), [("You get a", True), ("You get a refund.", False)])
def test_an_answer_that_the_token_cap_cut_is_an_error(otlp, last, is_cut):
    cut = chat("q", "You get a") | {"gen_ai.response.finish_reasons": ["length"]}
    (turn,) = otlp.turns(otlp.span(agent("q", last), 1, 9), otlp.span(cut, 2, parent=1))
    assert ("error" in turn) == is_cut


SCHEMA = {"type": "function", "name": "refund"}


@pytest.mark.parametrize(
    "listed",
    [
        {"gen_ai.tool.definitions": json.dumps([SCHEMA])},
        {"llm.tools.0.tool.json_schema": json.dumps(SCHEMA)},
        {"llm.request.functions.0.name": "refund"},
        {"ai.operationId": "ai.generateText.doGenerate", "ai.prompt.tools": [json.dumps(SCHEMA)]},
        {"input.value": json.dumps({"messages": says("q"), "tools": [SCHEMA]})},
    ],
)
def test_the_tools_that_a_model_was_offered_are_declared(otlp, listed):
    (case,) = load_dataset([otlp.span(chat("q", "r") | listed)], "otlp")
    assert case.artifacts[CONVERSATION]["tools"] == ["refund"]


def test_a_text_in_numbered_parts_is_read_once(otlp):
    numbered = {"gen_ai.prompt.0.content.0.type": "text", "gen_ai.prompt.0.content.0.text": "q"}
    reply = "llm.output_messages.0.message"
    twice = {f"{reply}.role": "assistant", f"{reply}.content": "a\nb"}
    twice |= {f"{reply}.contents.{n}.message_content.text": text for n, text in enumerate("ab")}
    assert summary(otlp.span(numbered | twice)) == [("q", "a\nb")]


def test_the_chunks_of_one_document_are_passages_under_its_uri(otlp):
    chunks = [{"page_content": text, "metadata": {"doc_uri": "hours.md"}} for text in "aba"]
    search = {"openinference.span.kind": "RETRIEVER", "output.value": json.dumps(chunks)}
    (turn,) = otlp.turns(otlp.span(agent("q", "r"), 1, 9), otlp.span(search, 2, parent=1))
    assert turn["passages"] == [{"id": "hours.md", "text": text} for text in "ab"]


def test_a_first_chunk_of_reasoning_is_no_first_token(otlp):
    parts = [{"type": "reasoning", "content": "hm"}, {"type": "text", "content": "r"}]
    streamed = chat("q", "r") | {"gen_ai.response.time_to_first_chunk": 0.5}
    assert judged(otlp.span(streamed)).case("s").measurements["first_token"] == [0.5]
    streamed["gen_ai.output.messages"] = json.dumps([{"role": "assistant", "parts": parts}])
    assert "first_token" not in judged(otlp.span(streamed)).case("s").measurements


def from_tempo(spans):
    return {"batches": [{"instrumentationLibrarySpans": [{"spans": spans}]}]}


def from_jaeger(spans):
    def rewritten(span):
        start, end = (int(span[f"{side}TimeUnixNano"]) // 1000 for side in ("start", "end"))
        tags = [
            {"key": each["key"], "value": each["value"]["stringValue"]}
            for each in span["attributes"]
        ]
        if "status" in span:
            tags += [{"key": "error", "value": True}]
        parent = {"refType": "CHILD_OF", "traceID": "1", "spanID": span["parentSpanId"]}
        ids = {"traceID": "1", "spanID": span["spanId"]}
        ids["references"] = [parent] if span["parentSpanId"] else []
        return {**ids, "startTime": start, "duration": end - start, "tags": tags}

    return {"data": [{"traceID": "1", "spans": [rewritten(span) for span in spans]}]}


@pytest.mark.parametrize("download", [from_tempo, from_jaeger])
def test_a_download_from_tempo_or_jaeger_reads_as_its_otlp_does(otlp, download):
    requests = [
        otlp.span(agent("q", "r"), 1, 4),
        otlp.span(tool("refund"), 2, parent=1, status={"code": 2}),
    ]
    spans = [request["resourceSpans"][0]["scopeSpans"][0]["spans"][0] for request in requests]
    assert summary(download(spans)) == summary(*requests) == [("q", "r", "refund!")]
    assert judged(download(spans)).case("s").measurements["latency"] == 3
    (doubt,) = judged(download(spans) | {"errors": [{"msg": "trace not found"}]}).doubts
    assert doubt.kind == "log_incomplete"
