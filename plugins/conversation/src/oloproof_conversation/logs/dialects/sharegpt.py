"""ShareGPT's `{from, value}`, and tools' results in Hermes's and Qwen's tags."""

from collections.abc import Mapping
from typing import Any

from oloproof_conversation.logs.dialects.base import Dialect, Item
from oloproof_conversation.logs.values import from_cell

_OPENING = "<tool_response>"
_CLOSING = "</tool_response>"


def _unwrap(item: Item) -> Item:
    key = "value" if "from" in item else "content"
    text = item.get(key)
    if not isinstance(text, str) or _OPENING not in text or item.get("tool_call_id"):
        return item
    speaker = item.get("from") or item.get("role")
    # Qwen's template gives results to the user, in a message that holds nothing else.
    is_all_tags = text.lstrip().startswith(_OPENING) and text.rstrip().endswith(_CLOSING)
    if speaker == "tool":
        return {**item, key: _parts(text, item.get("name"))}
    if speaker in ("user", "human") and is_all_tags:
        return {**item, key: _parts(text, None)}
    return item


def _parts(text: str, tool: Any) -> list[Any]:
    """The text around each pair of tags, and the result between them."""
    first, *pieces = text.split(_OPENING)
    parts: list[Any] = [first.strip()]
    for piece in pieces:
        inside, _, after = piece.partition(_CLOSING)
        value = from_cell(inside.strip())
        if not isinstance(value, Mapping) or "content" not in value:
            value = {"content": value}
        parts.append({"name": tool, **value, "type": "tool_result"})
        parts.append(after.strip())
    return [part for part in parts if part]


SHAREGPT = Dialect(
    name="ShareGPT",
    roles={
        "bard": "assistant",
        "bing": "assistant",
        "chatgpt": "assistant",
        "gpt": "assistant",
        "function_call": "call",
        "tool_call": "call",
        "function_call_output": "result",
        "function_response": "result",
        "observation": "result",
        "tool_response": "result",
    },
    unwrap=_unwrap,
)
