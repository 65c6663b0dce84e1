"""Reading what `chat` returns, by a log's rules, so that a replay reads like its recording."""

import json
from collections.abc import Collection, Container, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from oloproof import CaseError, ConfigError
from oloproof.plugin import add_note, hide_keys
from oloproof_conversation.call_ends import end_of
from oloproof_conversation.logs.calls import calls_of_other_tools, refuse_unread_calls, tools_called
from oloproof_conversation.logs.endings import with_ending, with_error
from oloproof_conversation.logs.messages import (
    EVENT_KEYS,
    KNOWN_KEYS,
    is_message,
    read_answer,
    read_content,
    read_conversation,
    read_message,
    read_response,
    with_stated_usage,
)
from oloproof_conversation.logs.model import Asked, Message, reply_to
from oloproof_conversation.logs.output_calls import UNKNOWN_CALL, unread_tools, with_calls_beside
from oloproof_conversation.logs.parts import as_response, is_known_part, unwrapped
from oloproof_conversation.logs.payloads import answer_in, answer_in_column
from oloproof_conversation.logs.thoughts import split_thoughts
from oloproof_conversation.logs.transcript import Transcript
from oloproof_conversation.logs.usage import usage_in
from oloproof_conversation.logs.values import as_plain, listed
from oloproof_conversation.unread_calls import names_another_tool

# Not "stop_reason", which some APIs put on every message.
_END = "end_conversation"
_TOOLS = "declared_tools"  # Not "tools", under which an application may list those that it used.
_OWN_KEYS = EVENT_KEYS.union(
    ["answer", "content", "messages", "model", "usage", "error", _END, _TOOLS]
)
_FORMS = 'Return text, {"answer": ..., "tool_calls": ...}, or a model\'s messages or response'


class Reply(NamedTuple):
    """What the assistant said and did in one turn."""

    answer: str | None
    tool_calls: list[dict[str, Any]]
    stop_reason: str | None
    """Why the assistant ended the conversation, if it did."""
    order: list[dict[str, Any]] | None
    passages: list[dict[str, str]] | None
    usage: list[dict[str, Any] | None]
    """What each call to a model used, or None where that is not known. Empty if none is known."""
    tools: list[str] | None
    """All the tools that the assistant has, if the reply says."""
    error: str | None
    with_thoughts: str | None

    @property
    def turn(self) -> dict[str, Any]:
        """The keys that the reply gives to its turn of `conversation/v1`."""
        turn: dict[str, Any] = {"answer": self.answer}
        if self.tool_calls:
            turn["tool_calls"] = self.tool_calls
        if self.order is not None:
            turn["order"] = self.order
        if self.passages is not None:
            turn["passages"] = self.passages
        if self.error is not None:
            turn["error"] = self.error
        if self.with_thoughts is not None:
            turn["with_thoughts"] = self.with_thoughts
        return turn


class ModelText(str):
    """A model's own reply, which no application has made ready for a user."""


class Excerpt(NamedTuple):
    """The part of an endpoint's reply that its `answer` names, and the whole reply."""

    part: Any
    whole: Any


def read_reply(
    reply: Any,
    happened: Sequence[Message] = (),
    declared: Collection[str] | None = None,
    earlier: Sequence[dict[str, Any]] = (),
    asked: Asked = None,
) -> Reply:
    """Read what `chat` returned, after what it had already reported as it `happened`.

    `declared` are the assistant's tools, and `earlier` the calls of earlier turns. Raises
    CaseError for anything that cannot be recorded.
    """
    whole = None
    if isinstance(reply, Excerpt):
        reply, whole = reply
    is_blank = isinstance(reply, str) and not reply.strip()
    transcript = Transcript(earlier)
    if isinstance(reply, str):
        transcript.open_turn(None)  # so that a text of nothing but thoughts is an empty answer
    try:
        items = [] if is_blank or (reply is None and happened) else _items(reply)
        messages = _messages(items, asked)
        if whole is not None:
            messages = _with_rest_of(whole, messages, asked)
        explained = {call["name"] for call in earlier} | tools_called([*happened, *messages])
        if UNKNOWN_CALL not in messages:
            messages += _unread_calls([*items, whole], declared, explained)
        transcript.extend(each for each in happened if each.role != "system")
        transcript.extend(reply_to(asked, messages))
        conversation = transcript.artifact()
        turn = conversation["turns"][-1]
        # A copy, since the assistant may go on to change what a tool returned.
        calls = json.loads(json.dumps(turn.get("tool_calls", []), allow_nan=False))
    except ConfigError as error:
        raise CaseError(f"chat's reply, {error}") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise CaseError(f"chat's tool calls are not JSON data: {error}") from None
    for call in calls:  # A tool's exception may quote the URL that it asked, key and all.
        for key in ("error", "result") if end_of(call) != "succeeded" else ():
            if isinstance(call.get(key), str):
                call[key] = hide_keys(call[key])
    return Reply(
        answer=reply if is_blank else turn["answer"],
        tool_calls=calls,
        stop_reason=_stop_reason(items),
        order=turn.get("order"),
        passages=turn.get("passages"),
        usage=transcript.measurements().get("usage", []),
        tools=conversation.get("tools"),
        error=turn.get("error"),
        with_thoughts=_with_thoughts(reply),
    )


def _with_thoughts(reply: Any) -> str | None:
    """An application's own answer is what its user sees, even with a model's reasoning in it."""
    text = reply.get("answer") if isinstance(reply, Mapping) else reply
    if not isinstance(text, str) or isinstance(text, ModelText):
        return None
    return text if split_thoughts(text)[0] != text else None


def _with_rest_of(whole: Any, messages: list[Message], asked: Asked) -> list[Message]:
    """The messages of an excerpt, with the calls, usage and error that the whole reply tells of."""
    messages = with_calls_beside(messages, whole, asked)
    if usage_in(whole):
        messages = with_stated_usage(messages, usage_in(whole), None)
    with suppress(ConfigError):  # Only the excerpt has to be readable.
        messages += [each for each in reply_to(asked, answer_in(whole)) if each.role == "error"]
    if isinstance(whole, Mapping) and not any(each.role == "error" for each in messages):
        messages = with_ending(messages, whole)
    if unread_tools(whole, messages):
        add_note(
            "a reply seems to hold tool calls outside `answer`, in a form that is not known. They "
            'are recorded as a call of "unknown". Send them under "tool_calls"'
        )
        messages.append(UNKNOWN_CALL)
    return messages


def _unread_calls(
    items: list[Any], declared: Collection[str] | None, called: Collection[str]
) -> list[Message]:
    """A call of "unknown" if a key that is not read names a tool that was not recorded."""
    for item in map(unwrapped, items):
        if not isinstance(item, Mapping) or as_response(item) is not None or is_known_part(item):
            continue
        for key, value in item.items():
            is_read = key in _OWN_KEYS or key in KNOWN_KEYS
            if not is_read and names_another_tool(key, value, declared, called):
                add_note(
                    f'the key "{key!s:.60}" of chat\'s reply seems to name a tool, so a call of '
                    '"unknown" is recorded. Return calls under "tool_calls" or, if it names none, '
                    "give the system its `tools`"
                )
                return [UNKNOWN_CALL]
    return []


def _items(reply: Any) -> list[Mapping[str, Any]]:
    if isinstance(reply, str):
        return [{"answer": reply}]
    items = []
    for item in reply if isinstance(reply, list) else [reply]:
        plain = as_plain(item)
        if not isinstance(plain, Mapping):
            raise CaseError(f"chat returned {type(item).__name__}. {_FORMS}")
        items.append(plain)
    return items


def _messages(items: list[Mapping[str, Any]], asked: Asked) -> list[Message]:
    streamed = as_response(items)
    if streamed is not None:
        return read_response(streamed)
    if items and all(_is_typed_part(item) for item in items):
        return read_content("assistant", items)
    messages = []
    for number, item in enumerate(items, 1):
        try:
            messages += _read_item(item, asked)
        except ConfigError as error:
            raise ConfigError(f"message {number}: {error}") from None
    return messages


def _is_typed_part(item: Mapping[str, Any]) -> bool:
    has_a_speaker = "role" in item or "answer" in item
    return "type" in item and not has_a_speaker and is_known_part(item)


def _read_item(item: Mapping[str, Any], asked: Asked) -> list[Message]:
    if "answer" not in item:
        response = as_response(item)
        if response is not None:
            return read_response(response)
        message = unwrapped(item)
        if "role" in message or "type" in message or message.keys() >= {"from", "value"}:
            messages = read_message(message)
            if not is_known_part(message):
                _note_unrecorded(message, KNOWN_KEYS.union([_END, "is_error", "error"]))
            return messages
    if item.keys().isdisjoint(("answer", "content", "messages", "tool_calls", _END)):
        raise CaseError(
            f"chat returned no answer, only the keys {list(item)!r:.100}. {_FORMS}; or, for an "
            "HTTP endpoint, give the path to one as its `answer`"
        )
    return _read_own_form(item, asked)


def _read_own_form(item: Mapping[str, Any], asked: Asked) -> list[Message]:
    """An answer, an agent's messages or both, with any calls, passages and usage beside them."""
    answer = item.get("answer", item.get("content"))
    history = listed(item.get("messages"))
    has_history = answer is None or any(map(is_message, history))
    recorded_keys = _OWN_KEYS if has_history else _OWN_KEYS - {"messages"}
    refuse_unread_calls(item, recorded_keys)
    _note_unrecorded(item, recorded_keys)
    beside = read_answer(None, item)
    events = [message for message in beside if message.role != "usage"]
    said = reply_to(asked, read_conversation(history)) if has_history else []
    if any(message.role == "call" for message in events):
        events += calls_of_other_tools(said, known=events)
        said = [each for each in said if each.role not in ("call", "result", "failure")]
    if answer is not None:
        # The user saw the answer, whatever the agent wrote on its way there.
        said = [message for message in said if message.role != "assistant"]
        has_usage = any(message.role == "usage" for message in said)
        said += [
            each for each in _read_answer(answer, asked) if each.role != "usage" or not has_usage
        ]
    said = with_error(said, item)
    if item.get(_TOOLS) is not None:
        events.append(Message("tools", item[_TOOLS]))
    if item.get("usage") is None:
        return events + said
    return with_stated_usage(events + said, listed(item["usage"]), item.get("model"))


def _read_answer(answer: Any, asked: Asked) -> list[Message]:
    if isinstance(answer, dict) and len(answer) == 1:
        return read_content("assistant", answer, asked)  # a structured answer, and no wrapper
    return answer_in_column(answer, asked)


def _note_unrecorded(item: Mapping[str, Any], recorded_keys: Container[str]) -> None:
    for key, value in item.items():
        if key not in recorded_keys and value is not None:
            add_note(
                f'the key "{key!s:.60}" of chat\'s reply is not recorded, so no evaluator sees it. '
                'The keys that are: "answer", "tool_calls", "passages" and "usage"'
            )


def _stop_reason(items: list[Mapping[str, Any]]) -> str | None:
    ended = items[-1].get(_END) if items else None
    if ended is True:
        return "the assistant ended it"
    return str(ended) if ended else None
