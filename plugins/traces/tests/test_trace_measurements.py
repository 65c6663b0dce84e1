"""Times, tokens and cost, from spans to a run's cases."""

import json

import pytest

from oloproof import evaluate, load_dataset
from oloproof.evaluators import ConversationCompleted

FAILED = {"code": 2, "message": "down"}


def measured(rows, format="otlp"):
    run = evaluate(dataset=load_dataset(rows, format), evaluators=[ConversationCompleted()])
    return {case.id: case.measurements for case in run.iter_cases()}


def root(asked="q", **more):
    talk = {"input.value": asked, "output.value": "r"}
    return {"openinference.span.kind": "AGENT", "session.id": "s", **talk, **more}


def model(tokens=None, kind="chat", cost=None):
    return {
        "gen_ai.operation.name": kind,
        "gen_ai.usage.input_tokens": tokens,
        "gen_ai.usage.output_tokens": tokens and 1,
        "gen_ai.usage.cost": cost,
    }


def test_latency_is_the_root_spans_time_without_the_user_s_pauses(otlp):
    later_work = otlp.span({}, 2, 50, parent=1)
    found = measured([otlp.span(root(), 1, 3), later_work, otlp.span(root(), 60, 60.5, trace=2)])[
        "s"
    ]
    assert (found["latency"], list(found["turn_latency"])) == (2.5, [2, 0.5])
    assert found.get("input_tokens") is None


@pytest.mark.parametrize("fault", [{"status": FAILED}, {"endTimeUnixNano": None}, {"end": 2}])
def test_a_turn_that_failed_or_has_no_true_end_has_no_latency(otlp, fault):
    found = measured([otlp.span(root(), 1, 3), otlp.span(root(), 5, trace=2, **fault)])["s"]
    assert (found.get("latency"), list(found["turn_latency"])) == (None, [2, None])


def test_a_turn_known_only_from_a_history_makes_time_and_tokens_missing(otlp):
    history = [{"role": role, "content": role} for role in ("user", "assistant", "user")]
    spans = [otlp.span(root(json.dumps(history)), 1, 9), otlp.span(model(10), 2, parent=1)]
    found = measured(spans)["s"]
    assert (found.get("latency"), found.get("input_tokens")) == (None, None)


@pytest.mark.parametrize(
    ("spans", "tokens"),
    [
        ([(2, 1, model(10)), (3, 1, model(20))], 30),
        ([(2, 1, model(30, "invoke_agent")), (3, 2, model(10)), (4, 2, model(20))], 30),
        ([(2, 1, model(10)), (3, 2, {}), (4, 3, model(10))], 10),
        ([(2, 1, model(10)), (3, 2, model())], 10),
        ([(2, 1, model()), (3, 2, model(10))], 10),
        ([(2, 1, model(30, "invoke_agent"))], 30),
        ([(2, 1, model(10)), (3, 1, model(kind="execute_tool")), (4, 3, model(5))], 15),
        ([(2, 1, model(10)), (3, 1, model())], None),
        ([(2, 1, model(10, "invoke_agent")), (3, 2, model(10)), (4, 2, model())], None),
    ],
)
def test_each_model_call_counts_once_and_one_without_usage_makes_it_missing(otlp, spans, tokens):
    inner = [otlp.span(attributes, start, parent=parent) for start, parent, attributes in spans]
    assert measured([otlp.span(root(), 1, 9), *inner])["s"].get("input_tokens") == tokens


USAGES = [
    {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "m",
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.cache_read.input_tokens": 40,
        "gen_ai.usage.output_tokens": 7,
    },
    {
        "openinference.span.kind": "LLM",
        "llm.model_name": "m",
        "llm.token_count.prompt": 100,
        "llm.token_count.prompt_details.cache_read": 40,
        "llm.token_count.completion": 7,
    },
    {
        "llm.request.type": "chat",
        "gen_ai.response.model": "m",
        "gen_ai.usage.prompt_tokens": 100,
        "gen_ai.usage.cache_read_input_tokens": 40,
        "gen_ai.usage.completion_tokens": 7,
    },
    {
        "ai.operationId": "ai.streamText.doStream",
        "ai.model.id": "m",
        "ai.usage.inputTokens": 100,
        "ai.usage.cachedInputTokens": 40,
        "ai.usage.outputTokens": 7,
    },
    *(
        {
            "langfuse.observation.type": "generation",
            "langfuse.observation.model.name": "m",
            "langfuse.observation.usage_details": json.dumps(details),
        }
        for details in (
            {"input": 60, "input_cache_read": 40, "output": 5, "output_reasoning": 2, "total": 107},
            {
                "prompt_tokens": 100,
                "completion_tokens": 7,
                "prompt_tokens_details": {"cached_tokens": 40},
            },
        )
    ),
]


@pytest.mark.parametrize("attributes", USAGES)
def test_each_convention_s_tokens_are_priced_with_the_cached_ones_apart(otlp, attributes):
    named = {key: "gpt-4.1" if value == "m" else value for key, value in attributes.items()}
    found = measured([otlp.span(root(), 1, 9), otlp.span(named, 2, parent=1)])["s"]
    assert (found["input_tokens"], found["output_tokens"]) == (100, 7)
    assert found["cost"] == pytest.approx((60 * 2 + 40 * 0.5 + 7 * 8) / 1e6)


def langfuse_details(**more):
    details = {"input": 10, "input_cache_read": 40, "output": 7, **more}
    return {"langfuse.observation.usage_details": json.dumps(details)}


@pytest.mark.parametrize(
    "attributes",
    [
        USAGES[0] | {"gen_ai.usage.cache_write.input_tokens": 50},
        USAGES[0] | {"gen_ai.usage.cache_creation.input_tokens": 50},
        USAGES[0] | {"gen_ai.usage.cache_creation_input_tokens": 50},
        USAGES[1] | {"llm.token_count.prompt_details.cache_write": 50},
        USAGES[3] | {"ai.usage.inputTokenDetails.cacheWriteTokens": 50},
        USAGES[4] | langfuse_details(input_cache_creation=50),
    ],
)
def test_tokens_written_to_a_cache_have_their_own_price(otlp, attributes):
    named = {
        key: "claude-sonnet-4-5" if value == "m" else value for key, value in attributes.items()
    }
    found = measured([otlp.span(root(), 1, 9), otlp.span(named, 2, parent=1)])["s"]
    assert found["cost"] == pytest.approx((10 * 3 + 40 * 0.3 + 50 * 3.75 + 7 * 15) / 1e6)


@pytest.mark.parametrize(
    ("attributes", "cost"),
    [
        (USAGES[0], None),
        (USAGES[0] | {"gen_ai.usage.cost": 0.25}, 0.25),
        (USAGES[1] | {"llm.cost.total": 0.25}, 0.25),
        (USAGES[4] | {"langfuse.observation.cost_details": '{"input": 0.2, "output": 0.05}'}, 0.25),
    ],
)
def test_a_stated_cost_is_taken_and_an_unknown_one_is_missing(otlp, attributes, cost):
    found = measured([otlp.span(root(), 1, 9), otlp.span(attributes, 2, parent=1)])["s"]
    assert found.get("cost") == cost


ANSWERS = {"openinference.span.kind": "LLM", "input.value": "q", "output.value": "r"}


@pytest.mark.parametrize(
    ("attributes", "event"),
    [
        ({"gen_ai.response.time_to_first_chunk": 0.5}, "other"),
        ({}, "First Token Stream Event"),
        ({}, "llm.content.completion.chunk"),
        (
            {"ai.operationId": "ai.streamText.doStream", "ai.response.msToFirstChunk": 500.0},
            "other",
        ),
        ({"langfuse.observation.completion_start_time": '"1970-01-01T00:00:04.500Z"'}, "other"),
    ],
)
def test_the_first_token_is_timed_from_the_turn_s_start_to_the_answer_s_stream(
    otlp, attributes, event
):
    router = ANSWERS | {"output.value": "billing", "gen_ai.response.time_to_first_chunk": 0.1}
    streamed = otlp.span(ANSWERS | attributes, 4, 6, parent=1, events=[(event, 4.5, {})])
    found = measured([otlp.span(root(), 1, 9), otlp.span(router, 2, parent=1), streamed])["s"]
    assert list(found["first_token"]) == [3.5]


def test_real_exports_give_the_sum_of_their_model_calls(shared):
    """For its seven calls, the scripted server reported 40, 80, ... 280 tokens in, and 15 out."""
    for name in ("otlp_genai", "otlp_genai_openai_v2", "otlp_openinference"):
        found = measured(shared / f"data/traces/{name}.jsonl")
        travel = found["conv-travel"]
        assert (travel["input_tokens"], travel["output_tokens"]) == (
            sum(range(40, 281, 40)),
            7 * 15,
        )
        assert len(travel["turn_latency"]) == 6
        assert travel["latency"] == pytest.approx(sum(travel["turn_latency"]))
        assert found["conv-router"].get("latency") is None  # One of its turns failed.


def test_mlflow_s_stream_is_timed_at_the_root(shared):
    (found,) = measured(shared / "data/dialects/mlflow_streamed.jsonl", "mlflow").values()
    assert found["latency"] == pytest.approx(0.105065242)
    assert list(found["first_token"]) == [pytest.approx(0.061777061)]
    assert found.get("input_tokens") is None


@pytest.mark.parametrize(
    ("place", "library", "tokens"),
    [({"parent": 1}, "client", 10), ({"trace": 2}, "client", 10), ({"parent": 1}, "framework", 20)],
)
def test_a_call_that_two_libraries_traced_side_by_side_counts_once(otlp, place, library, tokens):
    """Two overlapping spans of one library are two calls."""
    attributes = ANSWERS | model(10) | {"session.id": "s"}
    spans = [otlp.span(attributes, 2, 5, parent=1), otlp.span(attributes, 3, 4, **place)]
    for request, name in zip(spans, ("framework", library), strict=True):
        request["resourceSpans"][0]["scopeSpans"][0]["scope"] = {"name": name}
    found = measured([otlp.span(root(), 1, 9), *spans])["s"]
    assert (found["input_tokens"], len(found["turn_latency"])) == (tokens, 1)
