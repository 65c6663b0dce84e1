"""Real agents of each framework, whose models follow a script in this process."""

from collections import deque

import agents
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from pydantic_ai.models.function import FunctionModel

from oloproof import evaluate
from oloproof.evaluators import ConversationCompleted
from oloproof_agents import langgraph_chat, openai_agents_chat, pydantic_ai_chat
from oloproof_conversation import Conversation, scripted

CANCEL, FIND = ("cancel", {"id": "B1"}), ("find", {"id": "B1"})
BILLING = ("billing", {"input": "Cancel it."})
RAN = []


def cancel(id: str) -> str:
    """Cancel a booking."""
    RAN.append(id)
    if id == "slow":
        raise TimeoutError
    return f"{id} is cancelled."


def find(id: str) -> dict:
    """Find a booking."""
    return {"city": "Kyoto"}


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


def as_a_subgraph(inner):
    builder = StateGraph(MessagesState).add_node("billing", inner).add_edge(START, "billing")
    return builder.compile(checkpointer=InMemorySaver())
