"""Each framework's real agent, against a model on loopback and with its trace upload off."""

import json
from types import SimpleNamespace

import pytest

from oloproof import CONVERSATION, ConfigError, evaluate
from oloproof.evaluators import StateMatches, ToolCallsMatch
from oloproof_agents import langgraph_chat, openai_agents_chat, pydantic_ai_chat
from oloproof_conversation import scripted

CASE = {
    "input": {"turns": ["Cancel B9", "Cancel B1"]},
    "expected": {"calls": [{"name": "cancel", "arguments": {"id": "B1"}}], "state": ["B2"]},
}


def hotel(input):
    active = ["B1", "B2"]
    yield SimpleNamespace(active=active, state=lambda: active)


def model(request, usage=True):
    """Chat Completions: it cancels the booking that the user named, and then says so."""
    last = request.json["messages"][-1]
    message = {"role": "assistant", "content": "Done."}
    if last["role"] == "user":
        function = {"name": "cancel", "arguments": json.dumps({"id": last["content"][-2:]})}
        call = {"id": f"c{len(request.json['messages'])}", "type": "function", "function": function}
        message = {"role": "assistant", "content": "One moment.", "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    body = {"id": f"r{len(request.json['messages'])}", "object": "chat.completion", "created": 1}
    body |= {"model": "m", "choices": [choice]}
    if usage:
        body["usage"] = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        body["usage"]["prompt_tokens_details"] = {"cached_tokens": 40, "cache_write_tokens": 10}
    return 200, body, {"Content-Type": "application/json"}


def langgraph_agent(url, **options):
    from langchain.agents import create_agent
    from langchain.tools import ToolRuntime, tool
    from langchain_core.tools import ToolException
    from langchain_openai import ChatOpenAI

    @tool
    def cancel(id: str, runtime: ToolRuntime[object]) -> str:
        """Cancel a booking."""
        if id not in runtime.context.active:
            raise ToolException("no such booking")
        runtime.context.active.remove(id)
        return "cancelled"

    cancel.handle_tool_error = True
    return create_agent(ChatOpenAI(model="m", base_url=url, api_key="made-up"), [cancel], **options)


def langgraph(url):
    return langgraph_chat(langgraph_agent(url))


def langgraph_made_afresh_with_a_checkpointer(url):
    from langgraph.checkpoint.memory import InMemorySaver

    return langgraph_chat(lambda: langgraph_agent(url, checkpointer=InMemorySaver()))


def openai_agents(url):
    from agents import (
        Agent,
        OpenAIChatCompletionsModel,
        RunConfig,
        RunContextWrapper,
        function_tool,
    )
    from openai import AsyncOpenAI

    @function_tool
    def cancel(run: RunContextWrapper, id: str) -> str:
        run.context.active.remove(id)
        return "cancelled"

    client = AsyncOpenAI(base_url=url, api_key="made-up")
    agent = Agent(name="desk", model=OpenAIChatCompletionsModel("m", client), tools=[cancel])
    return openai_agents_chat(agent, run_config=RunConfig(tracing_disabled=True))


def pydantic_model(url):
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    return OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="made-up"))


def pydantic_ai(url):
    from pydantic_ai import Agent, ModelRetry

    def make(environment):
        def cancel(id: str) -> str:
            if id not in environment.active:
                raise ModelRetry("no such booking")
            environment.active.remove(id)
            return "cancelled"

        return Agent(pydantic_model(url), tools=[cancel])  # It sends no traces unless instrumented.

    return pydantic_ai_chat(make)


def play(chat, **options):
    system = scripted(chat, environment=hotel, system_prompt="Be brief.")
    checks = [ToolCallsMatch(), StateMatches()]
    return evaluate(system=system, dataset=[CASE], evaluators=checks, **options).cases()


FRAMEWORKS = [langgraph, openai_agents, pydantic_ai]


@pytest.mark.parametrize("make", [*FRAMEWORKS, langgraph_made_afresh_with_a_checkpointer])
def test_an_agents_calls_errors_and_usage_are_recorded(serve, make):
    server = serve(model)
    prices = {"m": {"input": 1_000_000, "cached_input": 0, "cache_write": 2_000_000, "output": 0}}
    for case in play(make(server.url), repeats=2, prices=prices):
        assert case.error is None
        first, second = case.artifacts[CONVERSATION]["turns"]
        assert first["tool_calls"][0]["arguments"] == {"id": "B9"}
        assert first["tool_calls"][0]["error"]
        cancelled = {"name": "cancel", "arguments": {"id": "B1"}, "result": "cancelled"}
        assert second["tool_calls"] == [cancelled]
        assert second["order"] == [{"text": "One moment."}, {"call": 0}, {"text": "Done."}]
        assert [judgment.passed for judgment in case.judgments.values()] == [True, True]
        measured = [case.measurements[name] for name in ("input_tokens", "output_tokens", "cost")]
        assert measured == [400, 40, pytest.approx(280)]
    longest = max((request.json["messages"] for request in server.requests), key=len)
    one_turn = ["user", "assistant", "tool", "assistant"]
    assert [message["role"] for message in longest] == ["system", *one_turn, *one_turn[:3]]


@pytest.mark.parametrize("make", FRAMEWORKS)
def test_one_model_call_without_usage_makes_the_tokens_missing(serve, make):
    server = serve(lambda request: model(request, usage=len(server.requests) != 2))
    (case,) = play(make(server.url))
    assert case.error is None
    assert case.measurements.get("input_tokens") is None


def responses_model(request):
    """The Responses API: the first agent hands over, and the second answers."""
    number = len(request.json["input"])
    if request.json["tools"]:
        item = {"type": "function_call", "name": "transfer_to_refunds", "arguments": "{}"}
        item |= {"call_id": "c1"}
    else:
        text = {"type": "output_text", "text": request.json["instructions"], "annotations": []}
        item = {"type": "message", "role": "assistant", "status": "completed", "content": [text]}
    thought = {"type": "reasoning", "id": f"rs{number}", "summary": []}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    usage |= {"input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}}
    usage |= {"output_tokens_details": {"reasoning_tokens": 0}}
    body = {"id": f"r{number}", "object": "response", "created_at": 1, "status": "completed"}
    body |= {"model": "m", "output": [thought, item | {"id": f"i{number}"}], "usage": usage}
    return 200, body, {"Content-Type": "application/json"}


def test_after_a_handoff_the_new_agent_goes_on_at_its_own_price(serve):
    from agents import Agent, OpenAIResponsesModel, RunConfig
    from openai import AsyncOpenAI

    client = AsyncOpenAI(base_url=serve(responses_model).url, api_key="made-up")
    refunds = Agent("refunds", instructions="Refunds.", model=OpenAIResponsesModel("big", client))
    small = OpenAIResponsesModel("small", client)
    desk = Agent("desk", instructions="Route.", handoffs=[refunds], model=small)
    chat = openai_agents_chat(desk, run_config=RunConfig(tracing_disabled=True))
    (case,) = play(
        chat, prices={"small": {"input": 1e4, "output": 0}, "big": {"input": 1e5, "output": 0}}
    )
    first, second = case.artifacts[CONVERSATION]["turns"]
    assert [call["name"] for call in first["tool_calls"]] == ["transfer_to_refunds"]
    assert first["tool_calls"][0]["result"] == {"assistant": "refunds"}
    assert second == {"index": 2, "system": "Refunds.", "asked": "Cancel B1", "answer": "Refunds."}
    assert (case.measurements["input_tokens"], case.measurements["cost"]) == (
        300,
        pytest.approx(21),
    )


@pytest.mark.parametrize("wrap", [langgraph_chat, openai_agents_chat, pydantic_ai_chat])
def test_what_is_no_agent_is_refused(wrap):
    with pytest.raises(ConfigError, match="or a function that makes one, not str"):
        wrap("agent")


@pytest.mark.parametrize(
    ("wrap", "options", "message"),
    [
        (openai_agents_chat, {"session": object()}, "`session` would carry over"),
        (openai_agents_chat, {"conversation_id": "c"}, "from one case to the next"),
        (pydantic_ai_chat, {"message_history": []}, "from one case to the next"),
        (langgraph_chat, {"approve": "yes"}, "True, False, or a function"),
    ],
)
def test_a_mistake_in_the_options_is_refused(wrap, options, message):
    with pytest.raises(ConfigError, match=message):
        wrap(lambda: None, **options)
