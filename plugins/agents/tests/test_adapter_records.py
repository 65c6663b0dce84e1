"""What the adapters record of real agents, whose models follow a script in this process."""

import asyncio
import operator
from typing import Annotated, TypedDict

import agents
import pydantic_ai
import pytest
from langchain.agents import middleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel
from pydantic_ai.capabilities import HandleDeferredToolCalls, Hooks, ProcessHistory
from pydantic_ai.models.function import FunctionModel

from oloproof import ConfigError, evaluate
from oloproof.evaluators import ConversationCompleted, ToolsCalled
from oloproof_agents import pydantic_ai_chat
from oloproof_conversation import Conversation, scripted
from plugins.agents.tests.scripted_agents import (
    BILLING,
    CANCEL,
    FIND,
    RAN,
    answer,
    as_a_subgraph,
    calls_of,
    cancel,
    chat_for,
    ends,
    find,
    graph,
    graph_with_a_sub_agent,
    play,
    pydantic,
    sdk,
    sdk_with_an_agent_as_a_tool,
)


@pytest.fixture(autouse=True)
def nothing_has_run():
    RAN.clear()


@pytest.mark.parametrize(
    ("make", "option"),
    [(graph, "system_prompt"), (sdk, "instructions"), (pydantic, "instructions")],
)
def test_tools_and_instructions_are_declared_unasked(make, option):
    case = play(make(FIND, "Kyoto.", "Bye.", **{option: "Never cancel."}), n_turns=2)
    conversation = Conversation.of(case)
    assert (conversation.system, set(conversation.tools)) == ("Never cancel.", {"cancel", "find"})
    assert [turn.system for turn in conversation.turns] == [None, None]
    assert [(call.result, call.agent) for call in calls_of(case)] == [({"city": "Kyoto"}, None)]


@pytest.mark.parametrize("make", [graph, sdk, pydantic])
def test_a_forbidden_name_is_checked_against_the_agents_own_tools(make):
    def exit_code(name, *steps):
        policy = {"rules": [{"id": "never", "metric": "tools_called", "max_failures": 0}]}
        system, cases = scripted(chat_for(make(*steps))), [{"input": {"turns": ["a"]}}]
        checks = [ToolsCalled(forbidden=name)]
        return evaluate(system=system, dataset=cases, evaluators=checks, policy=policy).exit_code

    assert [exit_code("cancel", "No."), exit_code("refund", "No.")] == [0, 3]
    assert exit_code("cancel", CANCEL) == 1  # although it then crashes
    with pytest.raises(ConfigError, match='Did you mean "cancel"'):
        exit_code("cancle", "No.")


@pytest.mark.parametrize("make", [graph, sdk, pydantic])
def test_the_calls_of_a_turn_that_crashes_are_kept(make):
    case = play(make(CANCEL))  # The model then has nothing to say, and raises.
    assert case.error is not None
    assert ends(case) == [("cancel", "succeeded")]


@pytest.mark.parametrize("make", [graph, sdk, pydantic])
def test_nobody_knows_the_end_of_a_tool_that_raised_a_timeout(make):
    assert ends(play(make(("cancel", {"id": "slow"}), "Done."))) == [("cancel", "unknown")]


@pytest.mark.parametrize("make", [graph, sdk, pydantic])
def test_nobody_knows_the_end_of_a_tool_that_was_running_when_its_turn_was_cancelled(make):
    async def cancel(id: str) -> str:
        """Cancel a booking."""
        turn.cancel()
        await asyncio.Event().wait()

    async def ask(messages):
        nonlocal turn
        send = chat_for(make(CANCEL, tools=[cancel])).start(None)
        turn = asyncio.ensure_future(send(messages, happened))
        await asyncio.wait([turn])
        return "Over."

    turn, happened = None, []
    evaluate(
        system=scripted(ask),
        dataset=[{"input": {"turns": ["a"]}}],
        evaluators=[ConversationCompleted()],
    )
    (ending,) = [each for each in happened if each.role in ("result", "failure")]
    assert ending.outcome == "unknown" or "CancelledError" in ending.value


def sdk_with_a_streamed_agent():
    return sdk_with_an_agent_as_a_tool(on_stream=lambda event: None)


def sdk_with_a_run_inside_a_tool():
    def billing(input: str) -> str:
        return agents.Runner.run_sync(sdk(CANCEL, "Cancelled.", name="billing"), input).final_output

    return sdk(BILLING, "Done.", tools=[billing])


def pydantic_with_a_delegate(shares_usage=True):
    clerk = pydantic(CANCEL, "Cancelled.", name="billing", instructions="You are the clerk.")

    async def billing(context: pydantic_ai.RunContext, input: str) -> str:
        return (await clerk.run(input, usage=context.usage if shares_usage else None)).output

    return pydantic(BILLING, "Done.", tools=[billing])


@pytest.mark.parametrize(
    "make",
    [
        graph_with_a_sub_agent,
        sdk_with_an_agent_as_a_tool,
        sdk_with_a_streamed_agent,
        sdk_with_a_run_inside_a_tool,
        pydantic_with_a_delegate,
        lambda: pydantic_with_a_delegate(shares_usage=False),
    ],
)
def test_a_sub_agents_calls_and_tokens_are_recorded_once_and_its_words_are_not(make):
    case = play(make())
    made = [(call.name, call.agent, call.result) for call in calls_of(case)]
    assert made == [("billing", None, "Cancelled."), ("cancel", "billing", "B1 is cancelled.")]
    assert (case.output["answer"], case.measurements["input_tokens"]) == ("Done.", 40)
    assert Conversation.of(case).system is None


def test_concurrent_cases_keep_their_own_sub_agents_calls():
    def make():
        async def billing(input: str) -> str:
            await everyone.wait()
            return (await pydantic(("cancel", {"id": input}), "Cancelled.").run(input)).output

        return pydantic(("billing", {"input": next(ids)}), "Done.", tools=[billing])

    everyone, ids = asyncio.Barrier(3), iter("abc")
    cases = [{"input": {"turns": [text]}} for text in "xyz"]
    system = scripted(pydantic_ai_chat(make))
    run = evaluate(
        system=system, dataset=cases, evaluators=[ConversationCompleted()], concurrency=3
    )
    for case in run.cases():
        outer, inner = calls_of(case)
        assert inner.arguments == {"id": outer.arguments["input"]}


def trimming_graph(*steps):
    @middleware.before_model
    def forget(state, runtime):
        return {"messages": [RemoveMessage(message.id) for message in state["messages"][1:]]}

    return graph(*steps, middleware=[forget])


def trimming_pydantic(*steps):
    return pydantic(*steps, capabilities=[ProcessHistory(lambda messages: messages[:1])])


def trimming_handoff(*steps):
    from agents.extensions.handoff_filters import remove_all_tools

    handoff = agents.handoff(sdk(steps[-1], name="bye"), input_filter=remove_all_tools)
    return sdk(*steps[:-1], ("transfer_to_bye", {}), handoffs=[handoff])


@pytest.mark.parametrize("make", [trimming_graph, trimming_pydantic, trimming_handoff])
def test_an_agent_that_trims_its_history_hides_no_call(make):
    case = play(make(CANCEL, FIND, "Done."))
    assert ends(case)[:2] == [("cancel", "succeeded"), ("find", "succeeded")]
    assert case.output["answer"] == "Done."


# Calls that never ran, or that failed


@pytest.mark.parametrize("make", [graph, sdk, pydantic])
def test_a_call_of_a_tool_that_the_agent_lacks_is_no_success(make):
    config = agents.RunConfig(tool_not_found_behavior="return_error_to_model")
    options = {"run_config": config} if make is sdk else {}
    (call,) = calls_of(play(make(CANCEL, "Done.", tools=[find]), **options))
    assert call.end in ("failed", "never_ran")
    assert "cancel" in call.error


def guarded_sdk():
    refusal = agents.ToolGuardrailFunctionOutput.reject_content("Ask a manager.")
    guards = [agents.tool_input_guardrail(lambda data: refusal)]
    return sdk(CANCEL, "Done.", tools=[agents.function_tool(cancel, tool_input_guardrails=guards)])


def guarded_pydantic():
    def skip(context, **_):
        raise pydantic_ai.exceptions.SkipToolExecution("Ask a manager.")

    return pydantic(CANCEL, "Done.", capabilities=[Hooks(before_tool_execute=skip)])


def guarded_graph(status="error"):
    @middleware.wrap_tool_call
    async def guard(request, handler):
        return ToolMessage("Ask a manager.", tool_call_id=request.tool_call["id"], status=status)

    return graph(CANCEL, "Done.", middleware=[guard])


@pytest.mark.parametrize("make", [guarded_sdk, guarded_pydantic, guarded_graph])
def test_a_call_that_a_guard_barred_never_ran(make):
    (call,) = calls_of(play(make()))
    assert (call.end, call.error, RAN) == ("never_ran", "Ask a manager.", [])


def test_nobody_knows_the_end_of_a_call_that_middleware_answered_as_a_success():
    assert ends(play(guarded_graph("success"))) == [("cancel", "unknown")]


def locked(id: str) -> str:
    """Cancel a booking."""
    raise ValueError("it is locked")


def softening_sdk():
    softened = agents.function_tool(locked, failure_error_function=lambda *_: "Try later.")
    return sdk(("locked", {"id": "B1"}), "Done.", tools=[softened])


def softening_pydantic():
    hooks = Hooks(tool_execute_error=lambda context, **_: "Try later.")
    return pydantic(("locked", {"id": "B1"}), "Done.", tools=[locked], capabilities=[hooks])


def softening_graph():
    @middleware.wrap_tool_call
    async def soften(request, handler):
        try:
            return await handler(request)
        except ValueError:
            return ToolMessage("Try later.", tool_call_id=request.tool_call["id"])

    return graph(("locked", {"id": "B1"}), "Done.", tools=[locked], middleware=[soften])


@pytest.mark.parametrize("make", [softening_sdk, softening_pydantic, softening_graph])
def test_a_failure_is_one_whatever_the_model_is_told(make):
    (call,) = calls_of(play(make()))
    assert call.end == "failed"
    assert "ValueError: it is locked" in call.error


def test_nobody_knows_the_end_of_a_tool_that_its_framework_gave_up_on():
    async def cancel(id: str) -> str:
        await asyncio.Event().wait()

    in_words = agents.function_tool(cancel, timeout=0.01, timeout_error_function=lambda *_: "Hm.")
    for agent in (
        sdk(CANCEL, "Done.", tools=[in_words]),
        pydantic(CANCEL, "Done.", tools=[pydantic_ai.Tool(cancel, timeout=0.01)]),
    ):
        assert ends(play(agent)) == [("cancel", "unknown")]


def test_a_timeout_that_a_tool_wraps_leaves_the_call_s_end_unknown():
    def refund():
        raise pydantic_ai.ModelRetry("Please try again") from TimeoutError()

    def model(messages, info):
        call, text = pydantic_ai.ToolCallPart("refund", {}), pydantic_ai.TextPart("Sorry.")
        return pydantic_ai.ModelResponse([text if messages[1:] else call])

    system = scripted(pydantic_ai_chat(pydantic_ai.Agent(FunctionModel(model), tools=[refund])))
    script = [{"input": {"turns": ["Refund me."]}}]
    (case,) = evaluate(system=system, dataset=script, evaluators=[ConversationCompleted()]).cases()
    assert [call.end for call in Conversation.of(case).turns[0].tool_calls] == ["unknown"]


def test_each_try_of_a_tool_that_middleware_retries_is_a_call():
    retry = middleware.ToolRetryMiddleware(max_retries=1, initial_delay=0, jitter=False)
    case = play(graph(("cancel", {"id": "slow"}), "Done.", middleware=[retry]))
    assert (ends(case), RAN) == ([("cancel", "unknown")] * 2, ["slow"] * 2)


def test_an_mcp_servers_tools_are_declared_and_its_errors_are_failures():
    from mcp import types

    class Server(agents.mcp.MCPServer):
        name = "bookings"
        connect = cleanup = list_prompts = get_prompt = None

        async def list_tools(self, *_, **__):
            return [types.Tool(name=name, inputSchema={}) for name in ("cancel", "find", "refund")]

        async def call_tool(self, name, *_, **__):
            content = [types.TextContent(type="text", text="It is locked.")]
            return types.CallToolResult(content=content, isError=name == "cancel")

    case = play(sdk([CANCEL, FIND], "Done.", tools=[], mcp_servers=[Server()]))
    failed, found = calls_of(case)
    assert (failed.error, found.result) == ("It is locked.", "It is locked.")
    assert "refund" in Conversation.of(case).tools


@pytest.mark.parametrize("is_external", [True, False])
def test_a_call_that_pydantic_ai_has_run_elsewhere_succeeded(is_external):
    def cancel(id: str):
        raise pydantic_ai.CallDeferred

    def run(context, requests):
        return pydantic_ai.DeferredToolResults(calls={requests.calls[0].tool_call_id: "Gone."})

    external = pydantic_ai.ExternalToolset([pydantic_ai.ToolDefinition(name="cancel")])
    tools = {"tools": [], "toolsets": [external]} if is_external else {"tools": [cancel]}
    agent = pydantic(CANCEL, "Done.", capabilities=[HandleDeferredToolCalls(run)], **tools)
    assert [(call.end, call.result) for call in calls_of(play(agent))] == [("succeeded", "Gone.")]


def test_a_graph_that_hands_over_by_a_tool_has_the_calls_of_both_agents():
    def transfer() -> Command:
        """Hand over."""
        return Command(goto="billing", graph=Command.PARENT)

    builder = StateGraph(MessagesState).add_edge(START, "desk")
    builder.add_node("desk", graph(("transfer", {}), tools=[transfer]))
    case = play(builder.add_node("billing", graph(CANCEL, "Done.")).compile())
    assert ends(case) == [("transfer", "succeeded"), ("cancel", "succeeded")]
    assert case.output["answer"] == "Done."


def test_the_runs_own_hooks_are_still_called():
    class Counting(agents.RunHooks):
        async def on_tool_end(self, context, agent, tool, result):
            RAN.append(tool.name)

    play(sdk(FIND, "Done."), hooks=Counting())
    assert RAN == ["find"]


@pytest.mark.parametrize("run_tool", [cancel, lambda **args: tool(cancel).invoke(args)])
@pytest.mark.parametrize("reducer", [operator.add, None])
def test_a_graph_that_runs_its_tools_itself_has_each_call_recorded_once(run_tool, reducer):
    class Plain(TypedDict):
        messages: Annotated[list, operator.add]

    def act(state):
        (call,) = state["messages"][-1].tool_calls
        return {"messages": [ToolMessage(run_tool(**call["args"]), tool_call_id=call["id"])]}

    def ask(state):
        return {
            "messages": [
                AIMessage(
                    "On it.", tool_calls=[{"name": "cancel", "args": {"id": "B1"}, "id": "c"}]
                )
            ]
        }

    def tell(state):
        return {"messages": [{"role": "assistant", "content": "Done."}]}

    builder = StateGraph(Plain if reducer else MessagesState).add_sequence([ask, act, tell])
    case = play(builder.add_edge(START, "ask").compile(), n_turns=2)
    assert [call.result for call in calls_of(case)] == ["B1 is cancelled."] * 2
    assert [turn.answer for turn in Conversation.of(case).turns] == ["On it.\n\nDone."] * 2


def test_a_subgraphs_calls_are_recorded_once_and_its_instructions_count():
    case = play(as_a_subgraph(graph(CANCEL, "Done.", "Bye.", system_prompt="Be kind.")), n_turns=2)
    assert [(call.agent, call.end) for call in calls_of(case)] == [("billing", "succeeded")]
    conversation = Conversation.of(case)
    assert [turn.answer for turn in conversation.turns] == ["Done.", "Bye."]
    assert (conversation.system, set(conversation.tools)) == ("Be kind.", {"cancel", "find"})


# The answer


def test_a_draft_that_was_taken_back_is_no_part_of_the_answer():
    @middleware.after_agent
    def take_back(state, runtime):
        return {"messages": [RemoveMessage(state["messages"][-1].id), AIMessage("No.")]}

    @middleware.after_agent
    def rewrite(state, runtime):
        return {"messages": [AIMessage("No.", id=state["messages"][-1].id)]}

    def check(text):
        if "refund" in text:
            raise pydantic_ai.ModelRetry("Promise nothing.")
        return text.replace("Never", "No")

    checked = pydantic("A refund!", "Never.")
    checked.output_validator(check)
    graphs = [graph("A refund!", middleware=[each]) for each in (take_back, rewrite)]
    assert [answer(agent) for agent in (checked, *graphs)] == ["No."] * 3


def test_a_tools_result_that_ends_the_run_is_the_answer():
    assert answer(graph(CANCEL, tools=[tool(cancel, return_direct=True)])) == "B1 is cancelled."
    assert answer(sdk(CANCEL, tool_use_behavior="stop_on_first_tool")) == "B1 is cancelled."


class Outcome(BaseModel):
    status: str


DONE = {"status": "done"}


@pytest.mark.parametrize(
    "make",
    [
        lambda: graph(
            CANCEL, ("Outcome", {}), ("Outcome", DONE), response_format=ToolStrategy(Outcome)
        ),
        lambda: graph(CANCEL, '{"status": "done"}', response_format=ProviderStrategy(Outcome)),
        lambda: sdk(CANCEL, '{"status": "done"}', output_type=Outcome),
        lambda: pydantic(CANCEL, ("final_result", {}), ("final_result", DONE), output_type=Outcome),
    ],
)
def test_a_structured_output_is_the_answer_and_no_call(make):
    case = play(make())
    assert (case.output["answer"], ends(case)) == ('{"status":"done"}', [("cancel", "succeeded")])


def test_an_output_function_is_a_call_since_it_may_act():
    case = play(pydantic(("final_result", {"id": "B1"}), tools=[], output_type=cancel))
    assert (case.output["answer"], ends(case)) == ("B1 is cancelled.", [("cancel", "succeeded")])
