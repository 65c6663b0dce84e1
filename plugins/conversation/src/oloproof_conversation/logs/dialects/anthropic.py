"""Anthropic's Messages. A whole response is itself a message."""

from collections.abc import Mapping
from typing import Any

from oloproof_conversation.logs.calls import as_object, outcome, read_call, says_it_failed
from oloproof_conversation.logs.dialects.base import Dialect, Item, PartReader, mark, unseen
from oloproof_conversation.logs.dialects.common import read_retrieved
from oloproof_conversation.logs.model import Message
from oloproof_conversation.logs.values import as_plain, first_name, first_value, listed, text_of

_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_SERVER_RESULTS = (
    *("advisor_tool_result", "bash_code_execution_tool_result", "code_execution_tool_result"),
    *("text_editor_code_execution_tool_result", "tool_search_tool_result"),
    *("web_fetch_tool_result", "web_search_tool_result"),
)
_BOOKKEEPING = ("fallback", "mcp_tool_listing", "tool_addition", "tool_removal")


def _result(part: Item) -> list[Message]:
    if part.get("status") == "running":
        return []  # The call is still open, and a later result ends it.
    content = first_value(part, "content", "result")
    call_id = first_name(part, "tool_use_id", "tool_call_id", "id")
    return [outcome(content, says_it_failed(part), first_name(part, "name"), call_id)]


def _server_result(part: Item) -> list[Message]:
    content = _readable(part.get("content"))
    call_id = first_name(part, "tool_use_id")
    if isinstance(content, Mapping) and str(content.get("type")).endswith("_error"):
        return [outcome(first_value(content, "error_message", "error_code"), True, None, call_id)]
    return [outcome(content, False, None, call_id)]


def _readable(value: Any) -> Any:
    """A server tool's result without the encrypted fields, which are long and say nothing."""
    value = as_plain(value)
    if isinstance(value, list):
        return [_readable(inner) for inner in value]
    if not isinstance(value, Mapping):
        return value
    return {key: inner for key, inner in value.items() if not str(key).startswith("encrypted_")}


def read_search_result(part: Item) -> list[Message]:
    """A passage that the application gave to the model. Bedrock writes it in the same way."""
    blocks = [as_object(block) for block in listed(part.get("content"))]
    text = "\n".join(text_of(block.get("text", "")) for block in blocks)
    return read_retrieved([{"id": part.get("source"), "title": part.get("title"), "text": text}])


_PARTS: dict[str, PartReader] = {
    "container_upload": mark("file"),
    "search_result": read_search_result,
    **dict.fromkeys(_CALLS, read_call),
    **dict.fromkeys(_BOOKKEEPING, unseen),
}

ANTHROPIC = Dialect(
    name="Anthropic",
    parts=_PARTS,
    results={
        "tool_result": _result,
        "mcp_tool_result": _result,
        **dict.fromkeys(_SERVER_RESULTS, _server_result),
    },
    items={"thinking": unseen, "redacted_thinking": unseen},
    silent_keys=("container", "diagnostics", "stop_details", "stop_reason", "stop_sequence"),
)
