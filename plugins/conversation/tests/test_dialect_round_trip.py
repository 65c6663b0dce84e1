"""Random conversations, written in each dialect, read back as the same texts, calls and errors."""

import json
from itertools import count
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oloproof import CONVERSATION, load_dataset
from oloproof_conversation.artifact import Turn
from oloproof_conversation.replies import read_reply


class Call(NamedTuple):
    name: str
    arguments: dict
    outcome: str
    failed: bool
    id: str = ""


def says(role, content, **keys):
    return {"role": role, "content": content, **keys}


# Each writer takes what one message of the assistant's holds: a text or None, and then its calls.
# Results are written last to first wherever something ties them to their calls.


def openai_chat(text, calls):
    made = [
        {"id": c.id, "function": {"name": c.name, "arguments": json.dumps(c.arguments)}}
        for c in calls
    ]
    yield says("assistant", text, tool_calls=made, refusal=None)
    for c in reversed(calls):
        yield says("tool", c.outcome, tool_call_id=c.id)


def openai_responses(text, calls):
    yield {"type": "reasoning", "summary": []}
    if text:
        yield says("assistant", [{"type": "output_text", "text": text}], type="message")
    for c in calls:
        made = {"name": c.name, "arguments": json.dumps(c.arguments)}
        if c.failed:
            yield {"type": "mcp_call", "id": c.id, "error": c.outcome, **made}
        else:
            yield {"type": "function_call", "id": "fc", "call_id": c.id, **made}
            yield {"type": "function_call_output", "call_id": c.id, "output": c.outcome}


def anthropic_parts(text, calls):
    parts = [{"type": "thinking", "thinking": "hm"}]
    parts += [{"type": "text", "text": text}] if text else []
    return parts + [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls
    ]


def anthropic(text, calls):
    yield says("assistant", anthropic_parts(text, calls))
    results = [
        {"type": "tool_result", "tool_use_id": c.id, "is_error": c.failed}
        | {"content": [{"type": "text", "text": c.outcome}]}
        for c in reversed(calls)
    ]
    if results:
        yield says("user", results)


def gemini(text, calls):
    parts = [{"text": "hm", "thought": True}] + ([{"text": text}] if text else [])
    parts += [{"functionCall": {"name": c.name, "args": c.arguments}} for c in calls]
    yield {"role": "model", "parts": parts}
    for c in calls:
        response = {"error": c.outcome} if c.failed else c.outcome
        yield {"parts": [{"function_response": {"name": c.name, "response": response}}]}


def bedrock(text, calls):
    parts = [{"text": text}] if text else []
    parts += [{"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}} for c in calls]
    yield says("assistant", [{"reasoningContent": {}}, *parts])
    for c in reversed(calls):
        result = {"toolUseId": c.id, "content": [{"text": c.outcome}]}
        yield says(
            "user", [{"toolResult": result | {"status": "error" if c.failed else "success"}}]
        )


def ollama(text, calls):
    made = [{"function": {"name": c.name, "arguments": c.arguments}} for c in calls]
    yield says("assistant", text or "", thinking="hm", tool_calls=made)
    for c in sorted(calls, key=lambda c: c.name, reverse=True):
        yield says("tool", c.outcome, tool_name=c.name)


def langchain(text, calls):
    made = [{"type": "tool_call", "id": c.id, "name": c.name, "args": c.arguments} for c in calls]
    yield {"type": "ai", "data": {"content": anthropic_parts(text, calls), "tool_calls": made}}
    for c in reversed(calls):
        status = "error" if c.failed else "success"
        kwargs = {"content": c.outcome, "tool_call_id": c.id, "status": status}
        yield {"lc": 1, "type": "constructor", "id": ["messages", "ToolMessage"], "kwargs": kwargs}


def vercel_model(text, calls):
    parts = [{"type": "text", "text": text}] if text else []
    for c in calls:
        made = {"toolCallId": c.id, "toolName": c.name, "input": c.arguments}
        parts.append({"type": "tool-call", **made})
    yield says("assistant", parts)
    for c in reversed(calls):
        output = {"type": "error-text" if c.failed else "text", "value": c.outcome}
        yield says("tool", [{"type": "tool-result", "toolCallId": c.id, "output": output}])


def vercel_ui(text, calls):
    parts = [{"type": "step-start"}] + ([{"type": "text", "text": text}] if text else [])
    for c in calls:
        ending = {"state": "output-available", "output": c.outcome}
        if c.failed:
            ending = {"state": "output-error", "errorText": c.outcome}
        parts.append({"type": f"tool-{c.name}", "toolCallId": c.id, "input": c.arguments, **ending})
    yield {"id": "m", "role": "assistant", "parts": parts}


def sharegpt(text, calls):
    if text:
        yield {"from": "gpt", "value": text}
    for c in calls:
        made = json.dumps({"name": c.name, "arguments": c.arguments})
        yield {"from": "function_call", "value": made}
        yield {"from": "observation", "value": c.outcome}


def hermes(text, calls):
    made = [json.dumps({"name": c.name, "arguments": c.arguments}) for c in calls]
    tags = "".join(f"\n<tool_call>\n{each}\n</tool_call>" for each in made)
    yield {"from": "gpt", "value": (text or "") + tags}
    for c in calls:
        result = json.dumps({"name": c.name, "content": c.outcome})
        yield {"from": "tool", "value": f"<tool_response>\n{result}\n</tool_response>"}


def deepeval(text, calls):
    if text:
        yield says("assistant", text, tools_called=None, retrieval_context=None)
    made = [{"name": c.name, "inputParameters": c.arguments, "output": c.outcome} for c in calls]
    if made:
        yield says("assistant", "", tools_called=made)


def genai(text, calls):
    parts = [{"type": "text", "content": text}] if text else []
    for c in calls:
        parts.append({"type": "tool_call", "id": c.id, "name": c.name, "arguments": c.arguments})
    yield {"role": "assistant", "parts": parts}
    for c in reversed(calls):
        result = {"type": "tool_call_response", "id": c.id, "response": c.outcome}
        yield {"role": "tool", "parts": [result]}


WITH_ERRORS = [openai_responses, anthropic, gemini, bedrock, langchain, vercel_model, vercel_ui]
WITHOUT_ERRORS = [openai_chat, ollama, sharegpt, hermes, deepeval, genai]

TEXTS = st.text('ab \n"{[é\u2028', max_size=6).map("x{}x".format)
ARGUMENTS = st.dictionaries(st.sampled_from(["id", "type", "text"]), TEXTS | st.integers())
CALLS = st.lists(
    st.builds(Call, st.sampled_from("fg"), ARGUMENTS, TEXTS, st.booleans()), max_size=3
)
MESSAGES = st.tuples(st.none() | TEXTS, CALLS).filter(any)
CONVERSATIONS = st.lists(st.tuples(TEXTS, st.lists(MESSAGES, max_size=3)), min_size=1, max_size=3)


def steps_of(turn):
    steps = Turn.model_validate(turn).steps()
    return [s if isinstance(s, str) else s.model_dump(exclude_unset=True) for s in steps]


@pytest.mark.parametrize("write", WITH_ERRORS + WITHOUT_ERRORS)
@settings(max_examples=25)
@given(conversation=CONVERSATIONS)
def test_a_conversation_reads_back_as_it_was_written(write, conversation):
    ids = count()
    log, wanted = [], []
    for asked, messages in conversation:
        log.append(says("user", asked))
        steps = []
        for text, calls in messages:
            calls = [c._replace(id=f"c{next(ids)}") for c in calls]
            if write in WITHOUT_ERRORS:
                calls = [c._replace(failed=False) for c in calls]
            log += write(text, calls)
            steps += [text] if text else []
            for c in calls:
                ending = {"error" if c.failed else "result": c.outcome}
                steps.append({"name": c.name, "arguments": c.arguments, **ending})
        wanted.append((asked, joined(steps)))

    (case,) = load_dataset([{"messages": log}], "chat")
    turns = case.artifacts[CONVERSATION]["turns"]
    assert [(turn["asked"], joined(steps_of(turn))) for turn in turns] == wanted
    assert {"index": len(turns), "asked": asked, **read_reply(log).turn} == turns[-1]


def joined(steps):
    """The steps, with texts that no call separates as one."""
    merged = []
    for step in steps:
        if merged and isinstance(step, str) and isinstance(merged[-1], str):
            merged[-1] += "\n\n" + step
        else:
            merged.append(step)
    return merged
