"""What is special to each convention, and what none of them may pass over."""

import json

import pytest

from oloproof import ConfigError

ASKED = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": "q"}
PROMPT = {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "q"}
STRANGE = json.dumps([{"role": "user", "content": [{"type": "hologram", "tool": "refund"}]}])


def said(role, *parts):
    listed = [{"type": "text", "content": p} if isinstance(p, str) else p for p in parts]
    return {"role": role, "parts": listed}


def chat(inputs, outputs):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": "s",
        "gen_ai.input.messages": json.dumps(inputs),
        "gen_ai.output.messages": json.dumps(outputs),
    }


def inference(kind, given=None, made=None, **more):
    return {"openinference.span.kind": kind, "input.value": given, "output.value": made, **more}


def answered(*texts):
    attributes = inference("LLM") | ASKED
    for number, text in enumerate(texts):
        attributes[f"llm.output_messages.{number}.message.role"] = "assistant"
        attributes[f"llm.output_messages.{number}.message.content"] = text
    return attributes


def observation(kind, given=None, made=None, **more):
    values = {"type": kind, "input": given, "output": made, **more}
    return {f"langfuse.observation.{key}": value for key, value in values.items()}


def traceloop(kind, given, made):
    return {
        "traceloop.span.kind": kind,
        "traceloop.entity.input": json.dumps(given),
        "traceloop.entity.output": json.dumps(made),
    }


def under_root(otlp, *inner):
    root = otlp.span(inference("AGENT", "q", "r"), 1, 99)
    return [root] + [otlp.span(each, 2 * n, parent=1) for n, each in enumerate(inner, 1)]


@pytest.mark.parametrize(
    "attributes",
    [
        chat([said("user", "q")], [said("assistant", {"type": "hologram"})]),
        {"gen_ai.operation.name": "hologram", "gen_ai.tool.call.arguments": "{}"},
        inference("hologram"),
        inference("LLM", STRANGE),
        ASKED | {"llm.input_messages.0.message.hologram.0.name": "refund"},
        ASKED | {"llm.input_messages.0.message.contents.0.message_content.type": "hologram"},
        {"traceloop.span.kind": "hologram"},
        PROMPT | {"gen_ai.completion.0.hologram.name": "refund"},
        PROMPT | {"gen_ai.prompt.0.content": '[{"type": "hologram"}]'},
        {"ai.operationId": "ai.hologram"},
        {"ai.operationId": "ai.generateText.doGenerate", "ai.prompt.messages": STRANGE},
        observation("hologram"),
        observation("generation", STRANGE),
    ],
)
def test_what_is_unknown_is_refused_by_name_even_under_a_readable_root(otlp, attributes):
    with pytest.raises(ConfigError, match=r"row 2: .*hologram"):
        otlp.turns(*under_root(otlp, attributes))


@pytest.mark.parametrize(
    "attributes",
    [
        inference("CHAIN", "q", '{"plan": [1]}'),
        observation("span", "q", '{"plan": [1]}'),
        traceloop("workflow", {"args": ["q"], "kwargs": {}}, {"plan": [1]}),
        traceloop(
            "workflow",
            {"inputs": {"question": "q"}, "tags": [], "metadata": {}, "kwargs": {"name": "Chain"}},
            {"outputs": {"plan": [1]}, "kwargs": {}},
        ),
        {"langfuse.trace.input": "q", "langfuse.trace.output": '{"plan": [1]}'},
        {
            "ai.operationId": "ai.generateObject",
            "ai.prompt": '{"prompt": "q"}',
            "ai.response.object": '{"plan": [1]}',
        },
    ],
)
def test_an_application_s_own_output_is_the_answer_as_json(otlp, attributes):
    assert otlp.turns(otlp.span(attributes)) == [
        {"index": 1, "asked": "q", "answer": '{"plan": [1]}'}
    ]


TWO_CHOICES = [
    chat([said("user", "q")], [said("assistant", "Yes"), said("assistant", "No")]),
    answered("Yes", "No"),
    PROMPT | {"gen_ai.completion.0.content": "Yes", "gen_ai.completion.1.content": "No"},
    observation(
        "generation",
        "q",
        json.dumps({"choices": [{"message": {"role": "assistant", "content": c}} for c in "YN"]}),
    ),
]
REDACTED = [
    inference("CHAIN", "__REDACTED__", "__REDACTED__"),
    inference("CHAIN", "q", "__REDACTED__"),
    answered("__REDACTED__"),
    answered("r") | {"llm.input_messages.0.message.content": "__REDACTED__"},
]


@pytest.mark.parametrize("attributes", TWO_CHOICES)
def test_two_choices_are_not_joined(otlp, attributes):
    with pytest.raises(ConfigError, match="several choices"):
        otlp.turns(otlp.span(attributes))


@pytest.mark.parametrize("attributes", REDACTED)
def test_a_redacted_text_is_not_speech(otlp, attributes):
    with pytest.raises(ConfigError, match="replaced by __REDACTED__"):
        otlp.turns(otlp.span(attributes))


@pytest.mark.parametrize("attributes", TWO_CHOICES + REDACTED)
def test_neither_matters_where_the_root_says_what_the_user_saw(otlp, attributes):
    assert otlp.turns(*under_root(otlp, attributes)) == [{"index": 1, "asked": "q", "answer": "r"}]


def test_a_redacted_call_is_still_a_call(otlp):
    tool = inference("TOOL", "__REDACTED__", "__REDACTED__", **{"tool.name": "refund"})
    (turn,) = otlp.turns(*under_root(otlp, tool))
    assert turn["tool_calls"] == [{"name": "refund", "arguments": None}]


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.operation.name": "execute_tool", "error.type": "denied"},
        observation("tool", level="ERROR", status_message="denied"),
        inference("TOOL", made='{"content": "denied", "isError": true}'),
        traceloop(
            "tool",
            {"input_str": "7", "inputs": None, "kwargs": {}},
            {
                "kwargs": {},
                "output": {
                    "lc": 1,
                    "type": "constructor",
                    "id": ["langchain", "schema", "messages", "ToolMessage"],
                    "kwargs": {
                        "type": "tool",
                        "content": "denied",
                        "tool_call_id": "c",
                        "status": "error",
                    },
                },
            },
        ),
    ],
)
def test_a_call_that_failed_is_seen_without_an_error_status(otlp, attributes):
    (turn,) = otlp.turns(*under_root(otlp, attributes))
    assert [call.get("error") for call in turn["tool_calls"]] == ["denied"]


def call(name, id, **arguments):
    return {"type": "tool_call", "id": id, "name": name, "arguments": arguments}


def test_calls_without_spans_are_kept_from_every_model_call(otlp):
    first = chat(
        [said("user", "q")], [said("assistant", call("look", "a", n=1), call("look", "b", n=2))]
    )
    tool = inference("TOOL", '{"n": 2}', "found", **{"tool.name": "look"})
    helper = chat([said("user", "Refund it")], [said("assistant", call("refund", "c"))])
    (turn,) = otlp.turns(*under_root(otlp, first, tool, helper))
    assert turn["tool_calls"] == [
        {"name": "look", "arguments": {"n": 1}},
        {"name": "look", "arguments": {"n": 2}, "result": "found"},
        {"name": "refund", "arguments": {}},
    ]


def test_a_call_that_two_libraries_traced_is_one_call(otlp):
    tool = inference("TOOL", '{"n": 2}', "found", **{"tool.name": "look"})
    (turn,) = otlp.turns(*under_root(otlp, tool), otlp.span(tool, 2.1, 2.9, parent=2))
    assert len(turn["tool_calls"]) == 1


def test_a_result_sent_without_its_history_joins_its_turn(otlp):
    result = said("tool", {"type": "tool_call_response", "id": "a", "response": "found"})
    first = chat([said("user", "q")], [said("assistant", "Wait.", call("look", "a"))])
    second = chat([result], [said("assistant", "r")])
    (turn,) = otlp.turns(otlp.span(first), otlp.span(second, 5, trace=2))
    assert turn["tool_calls"] == [{"name": "look", "arguments": {}, "result": "found"}]
    assert turn["order"] == [{"text": "Wait."}, {"call": 0}, {"text": "r"}]


def test_openinference_s_contents_keep_their_order_and_list_a_call_once(otlp):
    message = "llm.output_messages.0.message"
    attributes = ASKED | {f"{message}.role": "assistant"}
    for number, kind in enumerate(["reasoning", "tool_use", "text"]):
        attributes[f"{message}.contents.{number}.message_content.type"] = kind
        attributes[f"{message}.contents.{number}.message_content.text"] = kind
    for place in ("contents.1", "tool_calls.0"):
        attributes[f"{message}.{place}.tool_call.function.name"] = "look"
    (turn,) = otlp.turns(otlp.span(attributes))
    assert (turn["answer"], len(turn["tool_calls"]), "order" in turn) == ("text", 1, False)


def test_genai_s_messages_are_read_from_the_details_event_and_refused_in_older_events(otlp):
    details = chat([said("user", "q")], [said("assistant", "r")])
    event = ("gen_ai.client.inference.operation.details", 1, details)
    assert otlp.turns(otlp.span({}, events=[event]))[0]["answer"] == "r"
    with pytest.raises(ConfigError, match=r'events such as "gen_ai\.choice"'):
        otlp.turns(otlp.span({}, events=[("gen_ai.choice", 1, {"message": "r"})]))


def test_openllmetry_s_filtered_answer_is_an_error_and_not_speech(otlp):
    filtered = {"finish_reason": "content_filter", "content": "FILTERED", "role": "assistant"}
    attributes = PROMPT | {f"gen_ai.completion.0.{key}": value for key, value in filtered.items()}
    (turn,) = otlp.turns(otlp.span(attributes))
    assert (turn["answer"], turn["error"]) == (None, "the provider filtered the answer")


def test_an_error_of_langfuse_s_first_span_fails_the_turn_though_it_has_a_parent(otlp):
    root = observation("span", "q", level="ERROR", status_message="down")
    root["langfuse.internal.is_app_root"] = True
    assert otlp.turns(otlp.span(root, parent=77))[0]["error"] == "down"


def documents(kind, key, *ids):
    attributes = inference(kind, "query")
    for number, name in enumerate(ids):
        attributes[f"{key}.{number}.document.id"] = name
        attributes[f"{key}.{number}.document.content"] = f"About {name}"
    return attributes


def retrieved(*ids):
    return documents("RETRIEVER", "retrieval.documents", *ids)


PAGES = [{"page_content": f"About {name}", "metadata": {"id": name}} for name in "ab"]


@pytest.mark.parametrize(
    "attributes",
    [
        retrieved("a", "b"),
        {
            "gen_ai.operation.name": "retrieval",
            "gen_ai.retrieval.documents": [
                {"id": n, "content": f"About {n}", "score": 0.5} for n in "ab"
            ],
        },
        traceloop("task", {"query": "x", "kwargs": {}}, {"documents": PAGES, "count": 2})
        | {"gen_ai.operation.name": "vector_db_retrieve"},
        observation("retriever", "x", json.dumps(PAGES)),
        {
            "ai.operationId": "ai.rerank.doRerank",
            "ai.documents": [json.dumps(page) for page in PAGES[::-1]],
            "ai.ranking": ['{"index": 1}', '{"index": 0}'],
        },
    ],
)
def test_a_retriever_s_documents_are_the_turn_s_passages(otlp, attributes):
    (turn,) = otlp.turns(*under_root(otlp, attributes))
    assert turn["passages"] == [{"id": "a", "text": "About a"}, {"id": "b", "text": "About b"}]
    assert "tool_calls" not in turn


def test_passages_are_those_that_reached_the_model(otlp):
    def ids(*requests):
        (turn,) = otlp.turns(*requests)
        return "".join(passage["id"] for passage in turn["passages"])

    assert ids(*under_root(otlp, retrieved(*"ab"), retrieved(*"bc"))) == "abc"
    reranked = documents("RERANKER", "reranker.output_documents", "c", "a")
    assert ids(*under_root(otlp, retrieved(*"abc"), reranked)) == "ca"
    inner = otlp.span(retrieved(*"abc"), 2.1, 2.5, parent=2)
    assert ids(*under_root(otlp, retrieved("b")), inner) == "b"
    assert ids(*under_root(otlp, inference("RETRIEVER", "x", '{"documents": []}'))) == ""


def test_passages_are_not_recorded_if_one_retriever_s_are_not(otlp):
    (turn,) = otlp.turns(*under_root(otlp, retrieved("a"), inference("RETRIEVER", "x")))
    assert "passages" not in turn


def test_spans_that_are_each_other_s_parents_are_refused(otlp):
    with pytest.raises(ConfigError, match="name each other as parents"):
        otlp.turns(otlp.span(answered("r"), 1, parent=2), otlp.span({}, 2, parent=1))


def test_the_tools_that_langfuse_lists_among_the_messages_are_not_results(otlp):
    offered = {"role": "tool", "content": {"type": "function", "function": {"name": "refund"}}}
    given = json.dumps([{"role": "user", "content": "q"}, offered])
    assert otlp.turns(otlp.span(observation("generation", given, "r"))) == [
        {"index": 1, "asked": "q", "answer": "r"}
    ]


def test_a_text_precedes_all_the_parallel_calls_that_it_led_to(otlp):
    begun = said("assistant", "Wait.", call("look", "a", n=1), call("look", "b", n=2))
    tools = [
        {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "look",
            "gen_ai.tool.call.id": name,
            "gen_ai.tool.call.result": '"found"',
        }
        for name in "ba"
    ]
    last = chat([said("user", "q"), begun], [said("assistant", "r")])
    (turn,) = otlp.turns(
        *(otlp.span(each, n, parent=77) for n, each in enumerate([*tools, last], 1))
    )
    assert turn["order"] == [{"text": "Wait."}, {"call": 0}, {"call": 1}, {"text": "r"}]
    assert turn["tool_calls"][0] == {"name": "look", "arguments": {"n": 2}, "result": "found"}
