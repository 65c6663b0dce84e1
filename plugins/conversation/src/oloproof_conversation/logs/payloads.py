"""Finding what was said in a request and a response, or in a function's input and output."""

import re
from contextlib import suppress
from typing import Any

from oloproof import ConfigError
from oloproof.plugin import as_text, lookup
from oloproof_conversation.logs.messages import read_message, read_messages
from oloproof_conversation.logs.model import Message
from oloproof_conversation.logs.values import from_cell

# In order of preference: beside a question, "messages" and "prompt" hold its context.
_ASKED = (
    *("user_message", "user_input", "question", "query", "message", "input", "inputs"),
    *("messages", "contents", "prompt", "text", "request"),
)
_IN_API_RESPONSE = ("choices.0.message", "candidates.0.content")
_ANSWER = (
    *_IN_API_RESPONSE,
    *("answer", "response", "reply", "output"),
    *("result", "message", "messages", "content", "text"),
)
_NOT_SPEECH = re.compile(r"(?i:(^|_)(id|key|token|secret|password|model|system|session)$)|Id$")


def asked_in(value: Any) -> list[Message]:
    """The messages in a function's input: none if the user's text cannot be told."""
    if isinstance(value, str):
        return [Message("user", value)]
    if found := _messages(value):
        return found
    if not isinstance(value, dict):
        return []
    found = next(filter(None, (asked_in(value[key]) for key in _ASKED if key in value)), [])
    if not found:
        rest = (key for key in value if key not in _ASKED and not _NOT_SPEECH.search(key))
        candidates = list(filter(None, (asked_in(value[key]) for key in rest)))
        found = candidates[0] if len(candidates) == 1 else []
    prompt = value.get("system") or value.get("instructions")
    return (_messages({"role": "system", "content": prompt}) if found else []) + found


def answer_in(value: Any) -> list[Message]:
    """The messages in a function's output. One of no known shape is the answer, as JSON."""
    if isinstance(value, list) and all(isinstance(chunk, str) for chunk in value):
        value = "".join(value)  # a streamed answer
    if value is None or value == "":
        return []
    if found := _messages(value):
        return found
    if isinstance(value, dict):
        for key in _ANSWER:
            with suppress(KeyError):
                if (inner := lookup(value, key)) is not None:
                    return answer_in(inner)
    return [Message("assistant", as_text(value))]


def _messages(value: Any) -> list[Message]:
    items = value if isinstance(value, list) else [value]
    # LangChain also takes a message as a (role, text) pair.
    items = [
        {"role": item[0], "content": item[1]} if isinstance(item, list) and len(item) == 2 else item
        for item in items
    ]
    if all(isinstance(item, dict) and item.keys() & {"role", "type"} for item in items):
        with suppress(ConfigError):
            return read_messages(items)
    return []


def answer_in_column(value: Any) -> list[Message]:
    """A log's answer is text, a list of parts, or a response that holds one of those.

    An object with several keys of its own is the answer as a whole, and so is JSON in a text.
    """
    response = from_cell(value)
    wrapper = isinstance(value, dict) and (len(value) == 1 or "role" in value)
    for path in _IN_API_RESPONSE:
        with suppress(KeyError):
            wrapper = wrapper or bool(lookup(response, path))
    if not wrapper:
        return list(read_message({"role": "assistant", "content": value}))
    messages = answer_in(response)  # Some agents return the whole conversation.
    start = max((at for at, each in enumerate(messages, 1) if each.role == "user"), default=0)
    return messages[start:]
