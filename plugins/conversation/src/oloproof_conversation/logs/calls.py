"""Tool calls and their outcomes, in the forms that several dialects share."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import Any

from oloproof import ConfigError
from oloproof_conversation.artifact import UNKNOWN_TOOL
from oloproof_conversation.call_ends import ENDS, error_of
from oloproof_conversation.logs.model import Message
from oloproof_conversation.logs.values import (
    as_plain,
    first_name,
    first_value,
    from_cell,
    from_json,
    listed,
    text_of,
)

_OWN_CALL = "(the call before)"
_NAMES = ("name", "tool_name", "toolName", "tool")
_ARGUMENTS = (
    *("arguments", "input", "args", "parameters", "params", "tool_input"),
    *("input_parameters", "inputParameters"),
)
_TEXT_RESULTS = ("text", "input_text")
_MEDIA_RESULTS = {"image": "[image]", "input_image": "[image]", "input_file": "[file]"}

_NAMED_FOR_CALLS = re.compile(
    r"(tool|function)s?[_-]?(call|use|invo|result|response|output|run|ran|exec)|(^|_)calls$"
    r"|(used|called|invoked|executed)[_-]?(tool|function)s",
    re.IGNORECASE,
)
_NAMED_FOR_A_REFERENCE = re.compile(r"expected|reference|gold|ground|available", re.IGNORECASE)
_NAME_AND_NO_ID = re.compile(r"(?!call_|toolu_|fc_)[A-Za-z_.-][A-Za-z_.-]*\d{0,3}")
_DEEPEST_SEARCH = 5


def call(name: str | None, arguments: Any, call_id: str | None) -> Message:
    """A call to a tool. Arguments that hold JSON are parsed."""
    if name is None:
        raise ConfigError('a tool call has no "name".')
    return Message("call", from_json(as_plain(arguments)), name, call_id)


def outcome(value: Any, failed: bool, name: str | None, call_id: str | None) -> Message:
    """A call's result or its error. A list of text and image parts becomes text."""
    value = _as_one_text(as_plain(value))
    if failed:
        error = "the call failed" if value is None else text_of(value)
        return Message("failure", error, name, call_id)
    return Message("result", from_json(value), name, call_id)


def read_result(result: Any) -> Message:
    """What a tool returned, as a "result" or, if it is marked as an error, a "failure".

    Args:
        result: JSON data. MCP marks an error with `isError`.

    Example:
        >>> read_result({"content": "Locked.", "isError": True})[:2]
        ('failure', 'Locked.')
    """
    error = error_of({"result": result})
    if error is None:
        return Message("result", result)
    return Message(
        "failure", result["content"] if isinstance(result.get("content"), str) else error
    )


def denial(reason: Any, name: str | None, call_id: str | None) -> Message:
    """The end of a call that was not approved."""
    refusal = outcome(reason or "the call was not approved", True, name, call_id)
    return refusal._replace(outcome="never_ran")


def finished_call(made: Message, value: Any, failed: bool) -> list[Message]:
    """A call and its outcome, where a log writes the two as one object."""
    # Without an id, the outcome could go to an earlier call of the same tool.
    call_id = made.call_id or _OWN_CALL
    ended = outcome(value, failed, made.tool, call_id)._replace(outcome=made.outcome)
    return [made._replace(call_id=call_id), ended]


def calls_of_other_tools(messages: list[Message], known: list[Message]) -> list[Message]:
    """The calls among `messages`, with their outcomes, to tools that `known` does not call.

    Where a reply tells of its calls twice, neither account is sure to have them all.
    """
    known_tools = {message.tool for message in known if message.role == "call"}
    calls = [each for each in messages if each.role in ("call", "earlier")]
    calls = [each for each in calls if each.tool is not None and each.tool not in known_tools]
    tools = {each.tool for each in calls}
    ids = {each.call_id for each in calls} - {None}
    kept = []
    for message in messages:
        if message.tool in tools or (message.tool is None and message.call_id in ids):
            kept.append(message)
    return kept


def says_it_failed(item: Mapping[str, Any]) -> bool:
    """Whether a tool's result is flagged as an error."""
    if item.get("is_error") or item.get("isError") or item.get("successful") is False:
        return True
    return item.get("status") in ("error", "failed")


def read_calls(calls: Any) -> list[Message]:
    """A list of tool calls, each followed by its outcome if it holds one."""
    messages = []
    for item in listed(from_cell(calls) or None):
        messages += read_call(item)
    return messages


def read_call(item: Any) -> list[Message]:
    """A call as `{name, arguments}`, or under "function" or "custom", with any outcome."""
    item = as_object(item)
    function = as_object(item.get("function") or item.get("custom") or item)
    call_id = first_name(item, "call_id", "tool_call_id", "toolCallId", "id")
    made = call(first_name(function, *_NAMES), first_value(function, *_ARGUMENTS), call_id)
    stated = next((end for end in ENDS if end == item.get("outcome")), None)
    made = made._replace(outcome=stated, agent=first_name(item, "agent"))
    if item.get("error"):
        return finished_call(made, item["error"], failed=True)
    result = first_value(item, "result", "output")
    if result is not None or "result" in item or says_it_failed(item):
        return finished_call(made, result, says_it_failed(item))
    return [made]


def as_object(value: Any) -> Mapping[str, Any]:
    """A call, a result or a piece of one, which has to be an object."""
    value = as_plain(value)
    if not isinstance(value, Mapping):
        raise ConfigError(f"a tool's call or result must be a JSON object, not {value!r:.60}.")
    return value


def refuse_unread_calls(item: Mapping[str, Any], known_keys: Container[str]) -> None:
    """Refuse a key that seems to hold tool calls and that no dialect reads.

    If it were passed over, a rule against using a tool would pass although the tool was used.
    """
    for key, value in item.items():
        if key not in known_keys and seems_to_hold_calls(key, value):
            if _only_names_its_calls(value, item):
                continue
            raise ConfigError(
                f'the key "{key!s:.60}" seems to hold tool calls, in a form that is not known. '
                'Write them under "tool_calls", each with its "name" and "arguments".'
            )


def _only_names_its_calls(value: Any, item: Mapping[str, Any]) -> bool:
    if not isinstance(value, list) or not all(map(_is_a_name, value)):
        return False
    return set(value) <= tools_called(read_calls(item.get("tool_calls")))


def seems_to_hold_calls(key: Any, value: Any) -> bool:
    """Whether a key's name, or the shape of its value, suggests calls that were made."""
    value = as_plain(from_cell(value))
    if not isinstance(value, Mapping | list | tuple) or not value:
        return False
    if _NAMED_FOR_A_REFERENCE.match(str(key)):
        return False
    return is_named_for_calls(key) or bool(_tools_in(value, 0, among_calls=False))


def is_named_for_calls(key: Any) -> bool:
    """Whether a key has a name such as "toolCalls" or "function_results"."""
    return _NAMED_FOR_CALLS.search(str(key)) is not None


def tools_mentioned(item: Mapping[str, Any]) -> set[str]:
    """The tools whose calls an object's keys seem to hold. UNKNOWN_TOOL is one with no name."""
    tools: set[str] = set()
    for key, value in item.items():
        if seems_to_hold_calls(key, value):
            tools |= _tools_in(from_cell(value), 0, is_named_for_calls(key)) or {UNKNOWN_TOOL}
    return tools


def tools_called(messages: Iterable[Message]) -> set[str]:
    """The tools that some messages call, or give a result of."""
    return {message.tool for message in messages if message.tool is not None}


def unexplained(mentioned: set[str], called: set[str]) -> set[str]:
    """The mentioned tools that were not called. Any call explains a mention with no name.

    Args:
        mentioned: What `unread_tools` gave.
        called: The names of the calls that are known.

    Example:
        >>> unexplained({"find", "refund"}, {"find"})
        {'refund'}
    """
    return mentioned - called - {UNKNOWN_TOOL} if called else mentioned


def _tools_in(value: Any, depth: int, among_calls: bool) -> set[str]:
    """The names in the calls that a value holds. `among_calls`, a name alone makes a call."""
    tools: set[str] = set()
    if depth > _DEEPEST_SEARCH:
        return tools
    value = as_plain(value)
    if isinstance(value, Mapping):
        name = first_name(value, *_NAMES)
        if name is not None and (among_calls or _is_shaped_like_a_call(value)):
            return {name}
        for key, inner in value.items():
            if not isinstance(inner, str):
                tools |= _tools_in(inner, depth + 1, among_calls or is_named_for_calls(key))
    elif isinstance(value, list | tuple):
        for inner in value:
            if depth == 0 and among_calls and _is_a_name(inner):
                tools.add(inner)
            else:
                tools |= _tools_in(inner, depth + 1, among_calls or _names_a_tool(inner))
    return tools


def _is_a_name(item: Any) -> bool:
    return isinstance(item, str) and _NAME_AND_NO_ID.fullmatch(item) is not None


def _names_a_tool(item: Any) -> bool:
    """Whether an item of a list is one such as {"tool": "refund", "order": 7}."""
    if not isinstance(item, Mapping) or "description" in item:
        return False
    return isinstance(first_value(item, *_NAMES[1:]), str)


def _is_shaped_like_a_call(item: Mapping[str, Any]) -> bool:
    if first_value(item, "arguments", "args", "tool_input") is not None:
        return True
    arguments = from_json(first_value(item, *_ARGUMENTS))
    if not isinstance(arguments, Mapping):
        return False
    is_described = "description" in item and "parameters" in item
    is_a_definition = is_described or arguments.get("type") == "object"
    return not is_a_definition


def _as_one_text(value: Any) -> Any:
    if not isinstance(value, list) or not value:
        return value
    texts = []
    for part in map(as_plain, value):
        kind = str(part.get("type")) if isinstance(part, Mapping) else None
        if kind in _TEXT_RESULTS and isinstance(part.get("text"), str):
            texts.append(part["text"])
        elif kind in _MEDIA_RESULTS:
            texts.append(_MEDIA_RESULTS[kind])
        else:
            return value
    return "\n".join(texts)
