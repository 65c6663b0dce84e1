"""Random conversations, written as each convention's libraries write them, and read back."""

import json
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oloproof import CONVERSATION, load_dataset


class Call(NamedTuple):
    name: str
    arguments: dict
    result: dict
    error: str | None
    id: str = ""

    @property
    def outcome(self):
        return self.error or json.dumps(self.result)


class Said(NamedTuple):
    """A message: the system's, the user's, the assistant's with any calls, or a tool's."""

    role: str
    text: str | None = None
    calls: tuple[Call, ...] = ()


texts = st.text('ab é\n"\\日,:', max_size=8).map(lambda text: f"T{text}.")
data = st.dictionaries(st.sampled_from("xy"), st.integers(0, 2) | texts, max_size=2)
calls = st.builds(Call, st.sampled_from(["look", "refund"]), data, data, st.none() | texts)
steps = st.tuples(st.none() | texts, st.lists(calls, min_size=1, max_size=3))
turns = st.tuples(texts, st.lists(steps, max_size=3), texts)


def flat(prefix, items):
    return {f"{prefix}.{n}.{k}": v for n, item in enumerate(items) for k, v in item.items()}


def openai(said):
    if said.role == "tool":
        return {"role": "tool", "tool_call_id": said.calls[0].id, "content": said.calls[0].outcome}
    message = {"role": said.role, "content": said.text}
    for call in said.calls:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        message.setdefault("tool_calls", []).append(
            {"id": call.id, "type": "function", "function": function}
        )
    return message


class GenAI:
    session = "gen_ai.conversation.id"

    def message(self, said):
        parts = [{"type": "text", "content": said.text}] if said.text else []
        for call in said.calls:
            if said.role == "tool":
                parts.append(
                    {"type": "tool_call_response", "id": call.id, "response": call.outcome}
                )
            else:
                fields = {"id": call.id, "name": call.name, "arguments": call.arguments}
                parts.append({"type": "tool_call", **fields})
        return {"role": said.role, "parts": parts}

    def root(self, history, answer):
        return {"gen_ai.operation.name": "invoke_agent"}

    def model(self, history, reply):
        return {
            "gen_ai.operation.name": "chat",
            "gen_ai.system_instructions": json.dumps(self.message(history[0])["parts"]),
            "gen_ai.input.messages": json.dumps([self.message(said) for said in history[1:]]),
            "gen_ai.output.messages": json.dumps([self.message(reply)]),
        }

    def tool(self, call):
        return {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.name,
            "gen_ai.tool.call.id": call.id,
            "gen_ai.tool.call.arguments": json.dumps(call.arguments),
            "gen_ai.tool.call.result": None if call.error else call.outcome,
        }


class OpenInference:
    session = "session.id"

    def message(self, said):
        message = openai(said)
        fields = {f"message.{key}": message.get(key) for key in ("role", "content", "tool_call_id")}
        listed = [
            {"tool_call.id": call["id"]}
            | {f"tool_call.function.{key}": value for key, value in call["function"].items()}
            for call in message.get("tool_calls", ())
        ]
        return fields | flat("message.tool_calls", listed)

    def root(self, history, answer):
        return {"openinference.span.kind": "AGENT", "input.value": history[-1].text}

    def model(self, history, reply):
        inputs = flat("llm.input_messages", map(self.message, history))
        outputs = flat("llm.output_messages", [self.message(reply)])
        return {"openinference.span.kind": "LLM"} | inputs | outputs

    def tool(self, call):
        return {
            "openinference.span.kind": "TOOL",
            "tool.name": call.name,
            "input.value": json.dumps(call.arguments),
            "output.value": None if call.error else call.outcome,
        }


class OpenLLMetry(GenAI):
    session = "traceloop.association.properties.session_id"

    def root(self, history, answer):
        given = json.dumps({"args": [history[-1].text], "kwargs": {}})
        return {"traceloop.span.kind": "workflow", "traceloop.entity.input": given}

    def tool(self, call):
        return {
            "traceloop.span.kind": "tool",
            "traceloop.entity.name": call.name,
            "traceloop.entity.input": json.dumps({"args": [], "kwargs": call.arguments}),
            "traceloop.entity.output": None if call.error else call.outcome,
        }


class OldOpenLLMetry(OpenLLMetry):
    def message(self, said):
        message = openai(said)
        listed = [{"id": call["id"], **call["function"]} for call in message.pop("tool_calls", ())]
        return message | flat("tool_calls", listed)

    def model(self, history, reply):
        prompts = flat("gen_ai.prompt", map(self.message, history))
        return (
            {"llm.request.type": "chat"}
            | prompts
            | flat("gen_ai.completion", [self.message(reply)])
        )


class Vercel:
    session = "ai.telemetry.metadata.sessionId"

    def message(self, said):
        if said.role == "system":
            return {"role": "system", "content": said.text}
        parts = [{"type": "text", "text": said.text}] if said.text else []
        for call in said.calls:
            part = {"toolCallId": call.id, "toolName": call.name}
            if said.role != "tool":
                part |= {"type": "tool-call", "input": call.arguments}
            elif call.error:
                part |= {
                    "type": "tool-result",
                    "output": {"type": "error-text", "value": call.error},
                }
            else:
                part |= {"type": "tool-result", "output": {"type": "json", "value": call.result}}
            parts.append(part)
        return {"role": said.role, "content": parts}

    def root(self, history, answer):
        prompt = {"system": history[0].text, "messages": list(map(self.message, history[1:]))}
        return {
            "ai.operationId": "ai.streamText",
            "ai.prompt": json.dumps(prompt),
            "ai.response.text": answer,
        }

    def model(self, history, reply):
        listed = [
            {"toolCallId": call.id, "toolName": call.name, "input": json.dumps(call.arguments)}
            for call in reply.calls
        ]
        return {
            "ai.operationId": "ai.streamText.doStream",
            "ai.prompt.messages": json.dumps(list(map(self.message, history))),
            "ai.response.text": reply.text or "",
            "ai.response.toolCalls": json.dumps(listed) if listed else None,
        }

    def tool(self, call):
        return {
            "ai.operationId": "ai.toolCall",
            "ai.toolCall.name": call.name,
            "ai.toolCall.id": call.id,
            "ai.toolCall.args": json.dumps(call.arguments),
            "ai.toolCall.result": None if call.error else call.outcome,
        }


class Langfuse:
    session = "session.id"

    def observation(self, kind, given, made):
        values = {"type": kind, "input": json.dumps(given), "output": made}
        return {f"langfuse.observation.{key}": value for key, value in values.items()}

    def root(self, history, answer):
        return self.observation(
            "span", {"args": [], "kwargs": {"question": history[-1].text}}, None
        )

    def model(self, history, reply):
        return self.observation("generation", list(map(openai, history)), json.dumps(openai(reply)))

    def tool(self, call):
        made = None if call.error else call.outcome
        return self.observation("tool", call.arguments, made)


class Mlflow(Langfuse):
    def observation(self, kind, given, made):
        kind = {"span": "AGENT", "generation": "CHAT_MODEL", "tool": "TOOL"}[kind]
        values = {"Type": json.dumps(kind), "Inputs": json.dumps(given), "Outputs": made}
        return {f"mlflow.span{key}": value for key, value in values.items() if value}

    def root(self, history, answer):
        return self.observation("span", {"question": history[-1].text}, None)


def played(writer, script):
    """Each turn's spans as (attributes, name, error), the root first; and what should be read."""
    history = [Said("system", "Be brief.")]
    traces = []
    wanted = []
    for number, (asked, steps, answer) in enumerate(script):
        history.append(Said("user", asked))
        spans = [(writer.root(history, answer), "turn", None)]
        happened = []
        for step, (text, made) in enumerate([*steps, (answer, [])]):
            made = [call._replace(id=f"c{number}.{step}.{n}") for n, call in enumerate(made)]
            reply = Said("assistant", text, tuple(made))
            spans.append((writer.model(history, reply), "model", None))
            history.append(reply)
            happened += [text] if text else []
            for call in made:
                spans.append((writer.tool(call), call.name, call.error))
                history.append(Said("tool", calls=(call,)))
                outcome = {"error": call.error} if call.error else {"result": call.result}
                happened.append({"name": call.name, "arguments": call.arguments} | outcome)
        traces.append(spans)
        wanted.append((asked, happened))
    return traces, wanted


def read_back(rows, format):
    (case,) = load_dataset(rows, format)
    conversation = case.artifacts[CONVERSATION]
    assert (case.id, conversation["system"]) == ("s", "Be brief.")
    found = []
    for turn in conversation["turns"]:
        made = turn.get("tool_calls", [])
        happened = [*made, turn["answer"]]
        if "order" in turn:
            happened = [step.get("text") or made[step["call"]] for step in turn["order"]]
        found.append((turn["asked"], happened))
    return found


CONVENTIONS = [GenAI, OpenInference, OpenLLMetry, OldOpenLLMetry, Vercel, Langfuse]
scripts = st.lists(turns, min_size=1, max_size=3)


@pytest.mark.parametrize("convention", CONVENTIONS)
@settings(max_examples=30)
@given(script=scripts, has_roots=st.booleans(), random=st.randoms(use_true_random=True))
def test_spans_give_back_the_texts_calls_and_errors(otlp, convention, script, has_roots, random):
    """Without roots, each model call and each tool call is a trace of its own."""
    traces, wanted = played(convention(), script)
    requests = []
    for number, spans in enumerate(traces, 1):
        start = number * 100
        for offset, (attributes, name, error) in enumerate(spans):
            place = {"trace": start + offset}
            if has_roots:
                place = (
                    {"trace": start, "parent": start}
                    if offset
                    else {"trace": start, "end": start + 99}
                )
            elif offset == 0:
                continue
            status = {"code": 2, "message": error} if error else {}
            attributes[convention.session] = "s"
            requests.append(
                otlp.span(attributes, start + offset, name=name, status=status, **place)
            )
    random.shuffle(requests)
    assert read_back(requests, "otlp") == wanted


@settings(max_examples=30)
@given(scripts)
def test_mlflow_s_traces_give_back_the_texts_calls_and_errors(script):
    traces, wanted = played(Mlflow(), script)
    rows = []
    for number, spans in enumerate(traces, 1):
        listed = [
            {
                "span_id": f"s{offset}",
                "parent_span_id": "s0" if offset else None,
                "name": name,
                "start_time_unix_nano": number * 100 + offset,
                "end_time_unix_nano": number * 100 + (offset or 99),
                "status": {"code": "STATUS_CODE_ERROR", "message": error} if error else {},
                "attributes": attributes,
            }
            for offset, (attributes, name, error) in enumerate(spans)
        ]
        info = {"trace_id": f"t{number}", "trace_metadata": {"mlflow.trace.session": "s"}}
        rows.append({"info": info, "data": {"spans": listed}})
    assert read_back(rows[::-1], "mlflow") == wanted
