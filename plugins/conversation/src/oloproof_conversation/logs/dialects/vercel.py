"""Vercel's AI SDK, versions 4 to 6: model messages, UI messages and `generateText`'s result."""

from collections.abc import Mapping
from typing import Any

from oloproof import ConfigError
from oloproof_conversation.logs.calls import as_object, call, finished_call, outcome, read_call
from oloproof_conversation.logs.dialects.base import (
    Dialect,
    Item,
    PartReader,
    Response,
    mark,
    speech,
    unseen,
)
from oloproof_conversation.logs.model import Message
from oloproof_conversation.logs.values import first_name, first_value, listed

_DENIED = "the call was not approved"
_OPEN_STATES = (
    *("approval-requested", "approval-responded", "input-available", "input-streaming"),
    *("call", "partial-call"),
)
_UNSEEN = (
    *("redacted-reasoning", "source", "source-document", "source-url", "step-start"),
    "tool-approval-request",  # The call is a part of its own, and so is a denial.
)


def _result(part: Item) -> list[Message]:
    value = first_value(part, "output", "result", "error")
    failed = bool(part.get("isError")) or part["type"] == "tool-error"
    kind = value.get("type") if isinstance(value, Mapping) else None
    if kind == "execution-denied":
        value, failed = value.get("reason") or _DENIED, True
    elif kind in ("error-text", "error-json"):
        value, failed = value.get("value"), True
    elif kind == "content":
        value = [_result_part(as_object(inner)) for inner in listed(value.get("value"))]
    elif kind in ("text", "json") and "value" in value:
        value = value["value"]
    return [outcome(value, failed, first_name(part, "toolName"), first_name(part, "toolCallId"))]


def _result_part(part: Item) -> Item:
    kind = str(part.get("type"))
    if kind.startswith("image-"):
        return {"type": "image"}
    if kind.startswith("file-") or kind == "media":
        return {"type": "input_file"}
    return part


def _invocation(part: Item) -> list[Message]:
    """A UI message's call, which holds its own outcome."""
    arguments = first_value(part, "input", "args", "rawInput")
    made = call(first_name(part, "toolName"), arguments, first_name(part, "toolCallId"))
    state = part.get("state")
    if state in ("output-available", "result"):
        return finished_call(made, first_value(part, "output", "result"), failed=False)
    if state == "output-error":
        return finished_call(made, part.get("errorText"), failed=True)
    if state == "output-denied":
        return finished_call(made, _DENIED, failed=True)
    if state in _OPEN_STATES:
        return [made]
    raise ConfigError(f'the call to "{made.tool}" is in the unknown state "{state!s:.40}".')


def _nested_invocation(part: Item) -> list[Message]:
    return _invocation(as_object(part.get("toolInvocation")))


def _invocations(items: Any) -> list[Message]:
    messages = []
    for item in listed(items):
        messages += _invocation(as_object(item))
    return messages


def _attachments(items: Any) -> list[Message]:
    return speech("[file]") * len(listed(items))


def _unwrap(item: Item) -> Item:
    kind = str(item.get("type"))
    if kind.startswith("tool-") and "state" in item and "toolCallId" in item:
        return {**item, "type": "dynamic-tool", "toolName": kind.removeprefix("tool-")}
    if kind.startswith("data-") and "data" in item:
        return {"type": "data-*"}
    parts = item.get("parts")
    if isinstance(item.get("content"), str) and isinstance(parts, list) and parts:
        # Version 4 writes the text and the calls twice, and only the parts have their order.
        return {**item, "content": None, "toolInvocations": None}
    return item


def _response(item: Item) -> Response | None:
    response = item.get("response")
    if not isinstance(response, Mapping) or not isinstance(response.get("messages"), list):
        return None
    if "finishReason" not in item:
        return None
    usage = first_value(item, "totalUsage", "usage")
    return Response(response["messages"], usage, response.get("modelId"))


_PARTS: dict[str, PartReader] = {
    "data-*": mark("data"),
    "dynamic-tool": _invocation,
    "tool-call": read_call,
    "tool-invocation": _nested_invocation,
    **dict.fromkeys(_UNSEEN, unseen),
}

VERCEL = Dialect(
    name="Vercel AI SDK",
    parts=_PARTS,
    results={"tool-approval-response": unseen, "tool-error": _result, "tool-result": _result},
    keys_before_text={"toolInvocations": _invocations},
    keys_after_text={"experimental_attachments": _attachments},
    silent_keys=("createdAt", "providerMetadata", "providerOptions"),
    unwrap=_unwrap,
    response=_response,
)
