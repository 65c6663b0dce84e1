"""Logs of three-turn conversations, in each format whose memory speed.py measures."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TURNS = 3


def turns(conversations: int) -> Iterator[tuple[int, str, list[dict[str, str]]]]:
    """Each turn's number, session and messages. Every session is open until the export's end."""
    for turn in range(TURNS):
        for session in range(conversations):
            messages = [{"role": "system", "content": "Answer from the price list. " * 10}]
            for number in range(turn + 1):
                asked = f"What does plan {session} include in month {number}? " * 3
                answer = f"In month {number}, plan {session} includes five seats. " * 8
                messages.append({"role": "user", "content": asked})
                messages.append({"role": "assistant", "content": answer})
            yield turn * conversations + session + 1, f"session-{session}", messages


def otlp(number: int, session: str, messages: list[dict[str, str]]) -> Any:
    parts = [
        {"role": each["role"], "parts": [{"type": "text", "content": each["content"]}]}
        for each in messages
    ]
    root = {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": session}
    model = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(parts[:-1]),
        "gen_ai.output.messages": json.dumps(parts[-1:]),
    }
    spans = []
    for name, parent, attributes in (("a", "", root), ("b", "a", model)):
        pairs = [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]
        span = {"traceId": f"{number:032x}", "spanId": name, "parentSpanId": parent}
        times = {"startTimeUnixNano": f"{number}000000000", "endTimeUnixNano": f"{number}500000000"}
        spans.append(span | times | {"attributes": pairs})
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def mlflow(number: int, session: str, messages: list[dict[str, str]]) -> Any:
    root = {"Type": "AGENT", "Inputs": messages[-2]["content"], "Outputs": messages[-1]["content"]}
    model = {"Type": "CHAT_MODEL", "Inputs": {"messages": messages[:-1]}, "Outputs": messages[-1]}
    spans = []
    for name, parent, values in (("a", None, root), ("b", "a", model)):
        attributes = {f"mlflow.span{key}": json.dumps(value) for key, value in values.items()}
        start = number * 10**9
        times = {"start_time_unix_nano": start, "end_time_unix_nano": start + 10**8}
        spans.append({"span_id": name, "parent_span_id": parent, "attributes": attributes} | times)
    info = {"trace_id": f"tr-{number:032x}", "trace_metadata": {"mlflow.trace.session": session}}
    return {"info": info, "data": {"spans": spans}}


def table_row(number: int, session: str, messages: list[dict[str, str]]) -> Any:
    return {"session_id": session, "user": messages[-2]["content"], "bot": messages[-1]["content"]}


FORMATS = {"turns": table_row, "otlp": otlp, "mlflow": mlflow}


def write_log(path: Path, format: str, conversations: int) -> None:
    with path.open("w") as file:
        for turn in turns(conversations):
            print(json.dumps(FORMATS[format](*turn)), file=file)
