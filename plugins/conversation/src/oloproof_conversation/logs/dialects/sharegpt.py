"""ShareGPT's `{from, value}`, with calls as messages of their own or in Hermes's tags."""

from collections.abc import Mapping
from typing import Any

from oloproof import ConfigError
from oloproof_conversation.logs.dialects.base import Dialect, Item
from oloproof_conversation.logs.values import from_cell


def _unwrap(item: Item) -> Item:
    text = item.get("value")
    speaker = item.get("from")
    if speaker is None or not isinstance(text, str):
        return item
    if speaker == "gpt" and "<functioncall>" in text:
        raise ConfigError(
            'a call in a "<functioncall>" tag cannot be read. '
            'Write it as a message from "function_call".'
        )
    if speaker == "gpt" and "<tool_call>" in text:
        return {**item, "value": _parts(text, "tool_call")}
    if speaker == "tool" and "<tool_response>" in text:
        return {**item, "value": _parts(text, "tool_response")}
    return item


def _parts(text: str, tag: str) -> list[Any]:
    """The text around each pair of tags, and the call or the result between them."""
    first, *pieces = text.split(f"<{tag}>")
    parts: list[Any] = [first.strip()]
    for piece in pieces:
        inside, _, after = piece.partition(f"</{tag}>")
        value = from_cell(inside.strip())
        if tag == "tool_response":
            if not isinstance(value, Mapping) or "content" not in value:
                value = {"content": value}
            parts.append({**value, "type": "tool_result"})
        elif isinstance(value, Mapping):
            parts.append({**value, "type": "tool_call"})
        else:
            raise ConfigError(f'a "<{tag}>" tag must hold a JSON object, not {inside!r:.60}.')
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
