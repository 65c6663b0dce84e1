"""What the adapters record of real agents, whose models follow a script in this process."""

import asyncio
import operator
from collections import deque
from typing import Annotated, TypedDict

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent, middleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel
from pydantic_ai.capabilities import HandleDeferredToolCalls, Hooks, ProcessHistory
from pydantic_ai.models.function import FunctionModel

from oloproof import ConfigError, evaluate
from oloproof.evaluators import ConversationCompleted, ToolsCalled
from oloproof_agents import langgraph_chat, openai_agents_chat, pydantic_ai_chat
from oloproof_conversation import Conversation, scripted

CANCEL, FIND = ("cancel", {"id": "B1"}), ("find", {"id": "B1"})
BILLING = ("billing", {"input": "Cancel it."})
RAN = []


@pytest.fixture(autouse=True)
def nothing_has_run():
    RAN.clear()


def cancel(id: str) -> str:
    """Cancel a booking."""
    RAN.append(id)
    if id == "slow":
        raise TimeoutError
    return f"{id} is cancelled."


def find(id: str) -> dict:
    """Find a booking."""
    return {"city": "Kyoto"}


class Outcome(BaseModel):
    status: str


# A model's step is a text, a call or a list of calls, and uses 10 tokens of input. An agent and
# its sub-agent give their calls the same ids.


def calls_in(step):
    return [] if isinstance(step, str) else step if isinstance(step, list) else [step]


class ChatModel(BaseChatModel):
    steps: deque
    _llm_type = property(lambda self: "scripted")

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, *_, **__):
        step = self.steps.popleft()
        calls = [
            {"name": name, "args": args, "id": f"c{len(self.steps)}-{n}"}
            for n, (name, args) in enumerate(calls_in(step))
        ]
        usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
        message = AIMessage("" if calls else step, tool_calls=calls, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


def graph(*steps, tools=(cancel, find), **options):
    return create_agent(ChatModel(steps=deque(steps)), list(tools), **options)


def sdk(*steps, tools=(cancel, find), name="desk", **options):
    def items(at, step):
        calls = [
            function_call(*call, call_id=f"c{at}-{n}") for n, call in enumerate(calls_in(step))
        ]
        return calls or [assistant_message(step, item_id=f"m{at}")]

    usage = agents.Usage(requests=1, input_tokens=10, output_tokens=1, total_tokens=11)
    model = ScriptedModel([items(*each) for each in enumerate(steps)], default_usage=usage)
    tools = [
        agents.function_tool(t) if callable(t) and hasattr(t, "__code__") else t for t in tools
    ]
    return agents.Agent(name, model=model, tools=tools, **options)


def pydantic(*steps, tools=(cancel, find), **options):
    waiting = deque(steps)

    def model(messages, info):
        step = waiting.popleft()
        calls = [
            pydantic_ai.ToolCallPart(*call, f"c{len(waiting)}-{n}")
            for n, call in enumerate(calls_in(step))
        ]
        usage = pydantic_ai.RequestUsage(input_tokens=10, output_tokens=1)
        return pydantic_ai.ModelResponse(calls or [pydantic_ai.TextPart(step)], usage=usage)

    return pydantic_ai.Agent(FunctionModel(model), tools=list(tools), **options)


def chat_for(agent, **options):
    if isinstance(agent, agents.Agent):
        return openai_agents_chat(agent, **options)
    is_pydantic = isinstance(agent, pydantic_ai.Agent)
    return (pydantic_ai_chat if is_pydantic else langgraph_chat)(agent, **options)


def play(agent, n_turns=1, **options):
    case = {"input": {"turns": ["Cancel B1"] * n_turns}}
    system = scripted(chat_for(agent, **options))
    return evaluate(system=system, dataset=[case], evaluators=[ConversationCompleted()]).cases()[0]


def calls_of(case):
    return [call for turn in Conversation.of(case).turns for call in turn.tool_calls or ()]


def ends(case):
    return [(call.name, call.end) for call in calls_of(case)]


def answer(agent, **options):
    case = play(agent, **options)
    assert case.error is None
    return case.output["answer"]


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


def graph_with_a_sub_agent(**options):
    clerk = graph(CANCEL, "Cancelled.", system_prompt="You are the clerk.", **options)

    def billing(input: str) -> str:
        """Ask the clerk."""
        return clerk.invoke({"messages": [input]})["messages"][-1].text

    return graph(BILLING, "Done.", tools=[billing], checkpointer=InMemorySaver())


def sdk_with_an_agent_as_a_tool(tools=(cancel,), **options):
    clerk = sdk(
        CANCEL, "Cancelled.", name="billing", tools=tools, instructions="You are the clerk."
    )
    return sdk(BILLING, "Done.", tools=[clerk.as_tool("billing", "Ask the clerk.", **options)])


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


def as_a_subgraph(inner):
    builder = StateGraph(MessagesState).add_node("billing", inner).add_edge(START, "billing")
    return builder.compile(checkpointer=InMemorySaver())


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


# Approvals

TWO = [CANCEL, ("cancel", {"id": "B2"})]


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
