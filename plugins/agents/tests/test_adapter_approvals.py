"""Agents that pause for approval: how the adapters answer, and what they record."""

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message
from langchain.agents import middleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from oloproof import evaluate
from oloproof.evaluators import ConversationCompleted
from oloproof_agents import openai_agents_chat
from oloproof_conversation import Conversation, scripted
from plugins.agents.tests.scripted_agents import (
    CANCEL,
    RAN,
    as_a_subgraph,
    calls_of,
    cancel,
    ends,
    graph,
    graph_with_a_sub_agent,
    play,
    pydantic,
    sdk,
    sdk_with_an_agent_as_a_tool,
)

TWO = [CANCEL, ("cancel", {"id": "B2"})]


@pytest.fixture(autouse=True)
def nothing_has_run():
    RAN.clear()


def reviewed_graph(*steps, **options):
    review = middleware.HumanInTheLoopMiddleware({"cancel": True}, **options)
    return graph(*steps, middleware=[review], checkpointer=InMemorySaver())


def graph_reviewed_per_call(*steps):
    return reviewed_graph(*steps, interrupt_mode="per_call")


def reviewed_sdk(*steps):
    return sdk(*steps, tools=[agents.function_tool(cancel, needs_approval=True)])


def reviewed_pydantic(*steps):
    tools = [pydantic_ai.Tool(cancel, requires_approval=True)]
    return pydantic(*steps, tools=tools, output_type=[str, pydantic_ai.DeferredToolRequests])


def graph_with_a_breakpoint(*steps):
    return graph(*steps, interrupt_before=["tools"], checkpointer=InMemorySaver())


def subgraph_with_a_breakpoint(*steps):
    return as_a_subgraph(graph(*steps, interrupt_before=["tools"]))


CALL_BY_CALL = [reviewed_graph, graph_reviewed_per_call, reviewed_sdk, reviewed_pydantic]
PAUSING = [*CALL_BY_CALL, graph_with_a_breakpoint, subgraph_with_a_breakpoint]


@pytest.mark.parametrize("make", PAUSING)
def test_a_pause_that_nobody_answers_is_an_error_and_its_call_never_ran(make):
    case = play(make(CANCEL, "Done."))
    assert "`approve`" in case.error
    assert (ends(case), RAN) == ([("cancel", "never_ran")], [])


@pytest.mark.parametrize("make", PAUSING)
@pytest.mark.parametrize(("approve", "end"), [(True, "succeeded"), (False, "never_ran")])
def test_a_pause_is_answered_and_the_conversation_goes_on(make, approve, end):
    case = play(make(CANCEL, "Done.", "Bye."), n_turns=2, approve=approve)
    assert (case.error, ends(case), bool(RAN)) == (None, [("cancel", end)], approve)
    assert [turn.answer for turn in Conversation.of(case).turns] == ["Done.", "Bye."]
    assert case.measurements["input_tokens"] == 30


@pytest.mark.parametrize("make", CALL_BY_CALL)
def test_a_function_answers_for_each_call(make):
    case = play(make(TWO, "Done."), approve=lambda call: call["arguments"]["id"] == "B2")
    assert (ends(case), RAN) == ([("cancel", "never_ran"), ("cancel", "succeeded")], ["B2"])


@pytest.mark.parametrize(("approve", "end"), [(True, "succeeded"), (False, "never_ran")])
def test_a_sub_agents_pause_is_answered(approve, end):
    review = middleware.HumanInTheLoopMiddleware({"cancel": True})
    for agent in (
        graph_with_a_sub_agent(middleware=[review]),
        sdk_with_an_agent_as_a_tool([agents.function_tool(cancel, needs_approval=True)]),
    ):
        case = play(agent, approve=approve)
        assert ends(case) == [("billing", "succeeded"), ("cancel", end)]
        assert case.measurements["input_tokens"] == 40


def test_an_approved_tool_acts_on_the_cases_own_environment():
    def cancel(context: agents.RunContextWrapper, id: str) -> str:
        context.context.append(id)
        return "ok"

    agent = sdk(CANCEL, "Done.", tools=[agents.function_tool(cancel, needs_approval=True)])
    system = scripted(openai_agents_chat(agent, approve=True), environment=lambda input: RAN)
    evaluate(
        system=system, dataset=[{"input": {"turns": ["a"]}}], evaluators=[ConversationCompleted()]
    )
    assert RAN == ["B1"]


@pytest.mark.parametrize(("approve", "end"), [(True, "succeeded"), (False, "never_ran")])
def test_a_call_that_the_models_server_runs_once_approved_is_one_call(approve, end):
    from openai.types.responses.response_output_item import McpApprovalRequest, McpCall

    call = {"name": "cancel", "arguments": '{"id": "B1"}', "server_label": "hotel"}
    asked = McpApprovalRequest(id="r1", type="mcp_approval_request", **call)
    made = McpCall(id="c1", type="mcp_call", approval_request_id="r1", output="ok", **call)
    model = ScriptedModel([[asked], [*[made] * approve, assistant_message("Done.")]])
    config = {"type": "mcp", "server_label": "hotel", "require_approval": "always"}
    agent = agents.Agent("desk", model=model, tools=[agents.HostedMCPTool(config)])
    case = play(agent, approve=approve)
    assert (ends(case), case.output["answer"]) == ([("cancel", end)], "Done.")


@pytest.mark.parametrize(("approve", "end"), [(True, "succeeded"), (False, "never_ran")])
def test_a_shell_call_that_needs_approval(approve, end):
    from openai.types.responses import ResponseFunctionShellToolCall as ShellCall

    call = ShellCall(
        id="s", call_id="c", type="shell_call", status="completed", action={"commands": ["ls"]}
    )
    shell = agents.ShellTool(executor=lambda request: "a.txt", needs_approval=True)
    model = ScriptedModel([[call], [assistant_message("Done.")]])
    case = play(agents.Agent("desk", model=model, tools=[shell]), approve=approve)
    assert (ends(case), Conversation.of(case).tools) == ([("shell_call", end)], ("shell_call",))


def test_an_interrupt_of_the_graphs_own_gets_whatever_the_function_returns():
    def cancel(id: str) -> str:
        """Cancel a booking."""
        return f"They said {interrupt('May I?')}."

    agent = graph(CANCEL, "Done.", tools=[cancel], checkpointer=InMemorySaver())
    (call,) = calls_of(play(agent, approve=lambda call: f"yes to {call['name']}"))
    assert call.result == "They said yes to cancel."


@pytest.mark.parametrize("returned", [None, "no"])
def test_a_function_that_gives_no_yes_or_no_approves_nothing(returned):
    case = play(reviewed_pydantic(CANCEL, "Done."), approve=lambda call: returned)
    assert ("True or False" in case.error, RAN) == (True, [])
