"""Messages in the dialects that chat APIs and their logs use, read into one flat form."""

from collections.abc import Iterator, Mapping
from typing import Any

from oloproof import ConfigError
from oloproof.plugin import as_text
from oloproof_conversation.logs.model import Message, Role
from oloproof_conversation.logs.values import from_cell, from_json

_SPELLINGS: dict[Role, str] = {
    "system": "system developer",
    "user": "user human customer",
    "assistant": "assistant gpt chatgpt ai bot chatbot model agent bard bing",
    "call": "function_call tool_call",
    "result": "tool function observation function_response tool_response function_call_output",
}
_ROLES = {name: role for role, names in _SPELLINGS.items() for name in names.split()}

ASKED = ("asked", "user", "human", "question", "query", "prompt", "input", "user_message")
ANSWER = ("answer", "assistant", "bot", "ai", "response", "reply", "output", "assistant_message")

_CALL_PARTS = ("tool_use", "tool_call", "server_tool_use")
_RESULT_PARTS = ("tool_result", "tool_call_response")
_UNSEEN_PARTS = ("thinking", "redacted_thinking", "reasoning")  # The user never saw these.


def read_messages(items: Any, *, roles: Any = None, usage: bool = False) -> list[Message]:
    """From a list of messages, or of {user, bot} pairs. Raises ConfigError."""
    items = from_cell(items)
    if not isinstance(items, list | tuple):
        raise ConfigError(
            'the messages must be a JSON list such as [{"role": "user", "content": "Hi"}], '
            f"not {items!r:.60}. Check that it is whole."
        )
    found: list[Message] = []
    for number, item in enumerate(items, 1):
        try:
            found += read_message(item)
        except ConfigError as error:
            raise ConfigError(f"message {number}: {error}") from None
    return found


def read_message(item: Any) -> Iterator[Message]:
    if not isinstance(item, Mapping):
        raise ConfigError(f'expected an object with "role" and "content", not {item!r:.60}.')
    spelled = _first(item, "role", "from", "speaker", "type")
    if spelled is None:
        yield from _pair(item)
        return
    if spelled in _UNSEEN_PARTS:
        return
    if str(spelled).endswith("_call") and spelled not in _ROLES:  # a tool that the API ran itself
        arguments = _first(item, "arguments", "action", "input", "queries")
        yield Message("call", from_json(arguments), _name(item, "name", "type"))
        if (output := _first(item, "output", "results")) is not None:
            yield Message("result", from_json(output), _name(item, "name", "type"))
        return
    role = _ROLES.get(str(spelled).strip().lower())
    if role is None:
        raise ConfigError(f'unknown role "{spelled!s:.40}". Use system, user, assistant or tool.')
    if isinstance(item.get("data"), Mapping):  # as LangChain saves a message
        item = item["data"]
    keys = ("content", "value", "parts", "contents", "text", "message", "output", "refusal")
    content = _first(item, *keys)
    calls = item.get("tool_calls") or item.get("function_call")
    if role == "call":
        yield from read_calls(content or [item])
    elif role == "result" and not any(map(_is_result, _listed(content))):
        yield _result(item, content)
    elif not calls and item.keys().isdisjoint(keys) and item.keys() - {"role", "name"}:
        raise ConfigError(f'it has no "content", only {", ".join(map(str, item)):.200}.')
    else:
        said = [*read_content(role, content), *read_calls(calls)]
        if not said and role == "assistant" and _listed(content):
            yield Message(role, "")  # An empty answer is still an answer, to be judged.
        yield from said


def read_content(role: Role, content: Any) -> Iterator[Message]:
    """Text, or a list of parts. What is not text leaves a mark such as "[image]"."""
    texts: list[str] = []
    tools: list[Message] = []
    for part in _listed(content):
        if not isinstance(part, Mapping):
            texts.append(_text(part))
        elif _is_result(part):
            part = _first(part, "functionResponse", "function_response") or part
            yield _result(part, _first(_object(part), "content", "result", "response"))
        elif part.get("type") in _CALL_PARTS or _first(part, "functionCall", "function_call"):
            tools += read_calls([_first(part, "functionCall", "function_call") or part])
        elif part.get("type") not in _UNSEEN_PARTS and not part.get("thought"):
            texts.append(_part_text(part))
    text = "\n".join(texts)
    # An empty user message still opens a turn, unless it only carried tools' results.
    if text.strip() or (role == "user" and (texts or not content)):
        yield Message("assistant" if role == "result" else role, text)
    yield from tools


def read_calls(calls: Any) -> Iterator[Message]:
    """Tool calls, each followed by its outcome if it holds one."""
    for call in _listed(from_cell(calls) or None):
        function = _object(_object(call).get("function") or call)
        name, call_id = _name(function, "name"), _name(call, "call_id", "id")
        if name is None:
            raise ConfigError('a tool call has no "name".')
        arguments = _first(function, "arguments", "input", "args", "parameters")
        yield Message("call", from_json(arguments), name, call_id)
        if call.get("error"):
            yield Message("failure", _text(call["error"]), name, call_id)
        elif "result" in call:
            yield Message("result", from_json(call["result"]), name, call_id)


def _pair(item: Mapping[str, Any]) -> Iterator[Message]:
    asked, answer = ([key for key in keys if key in item] for keys in (ASKED, ANSWER))
    if not (asked or answer) or len(asked) > 1 or len(answer) > 1:
        raise ConfigError(
            f'expected "role" and "content", or "user" and "bot", '
            f"not {', '.join(map(str, item)) or 'an empty object':.200}."
        )
    if not (asked and answer) and (rest := item.keys() - {*asked, *answer, "tool_calls"}):
        raise ConfigError(
            f'cannot tell whose text "{min(map(str, rest))}" is. Use "user" and "bot".'
        )
    if (text := _first(item, *asked)) is not None:
        yield from read_content("user", text)
    yield from read_calls(item.get("tool_calls"))
    yield from read_content("assistant", _first(item, *answer))


def _is_result(part: Any) -> bool:
    return isinstance(part, Mapping) and bool(
        part.get("type") in _RESULT_PARTS or _first(part, "functionResponse", "function_response")
    )


def _result(item: Mapping[str, Any], value: Any) -> Message:
    parts = value if isinstance(value, list) else []
    if parts and all(isinstance(p, Mapping) and p.get("type") in ("text", "image") for p in parts):
        value = "\n".join(map(_part_text, parts))
    # A message's own "id" is not its call's; a part's is.
    ids = ("tool_call_id", "tool_use_id", "call_id", *(() if "role" in item else ("id",)))
    call = _name(item, "name"), _name(item, *ids)
    if item.get("is_error") or item.get("status") == "error":
        return Message("failure", _text(value), *call)
    return Message("result", from_json(value), *call)


def _part_text(part: Mapping[str, Any]) -> str:
    kind = str(part.get("type") or "")
    if kind in ("", "text", "input_text", "output_text", "refusal"):
        if (text := _first(part, "text", "content", "refusal")) is not None:
            return _text(text)
        return "" if kind else _text(part)
    if any(word in kind for word in ("image", "audio", "video", "file", "document", "blob", "uri")):
        return f"[{part.get('modality') or kind.removeprefix('input_').removesuffix('_url')}]"
    return _text(part)


def _text(value: Any) -> str:
    try:
        return as_text(value)
    except (TypeError, ValueError, RecursionError):
        raise ConfigError(f"expected text or JSON data, not {type(value).__name__}.") from None


def _object(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ConfigError(f"a tool's call or result must be a JSON object, not {value!r:.60}.")
    return value


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _first(item: Mapping[str, Any], *keys: str) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _name(item: Mapping[str, Any], *keys: str) -> str | None:
    value = _first(item, *keys)
    return None if value in (None, "") else str(value)
