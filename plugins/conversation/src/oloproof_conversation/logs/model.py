"""The message model: the one form into which every log, trace and live reply is read."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from oloproof_conversation.call_ends import End

Role = Literal[
    "system",
    "user",
    "assistant",
    "call",
    "result",
    "failure",
    "passages",
    "usage",
    "tools",
    "error",
    "earlier",
]
Asked = str | Sequence[str] | None
"""What the user said in a turn or, where that is known, in every turn up to it."""


class Message(NamedTuple):
    """One thing that happened in a conversation.

    Args:
        role: What kind of thing it is. "system", "user" and "assistant" are texts. "call" is the
            use of a tool, which a "result" or a "failure" ends. "passages" were retrieved, and
            "usage" is what one call to a model used. "tools" declares tools that the assistant
            has. "error" says that the turn went wrong, as when the token cap cut its reply.
            "earlier" stands for a call that was left out because it seemed to be an earlier turn's.
        value: The text, the call's arguments, its result, or its error as text. For "passages",
            what `read_passages` returns, and for "usage", what `read_usage` returns. For "tools",
            a list of names or function schemas.
        tool: The tool's name.
        call_id: What ties a result to its call. Without it, the tool's name and the order do. For
            "usage", what names the model call, in a log that tells of one several times.
        outcome: The call's end, where its result or error does not tell it: "never_ran" for a
            call that was refused or awaits approval, or "unknown". A later result replaces it.
        agent: The sub-agent that made the call.

    Example:
        >>> Message("call", {"order": 7}, tool="refund", call_id="c1").tool
        'refund'
    """

    role: Role
    value: Any
    tool: str | None = None
    call_id: str | None = None
    outcome: End | None = None
    agent: str | None = None


class Continuation(Message):
    """An assistant's text that goes on, after a tool call, within the same message."""

    __slots__ = ()


class Fragment(Message):
    """A text that was cut by a citation or by a stream, and so joins its neighbours directly."""

    __slots__ = ()


class Approved(Message):
    """More about a call that was logged when approval was asked for it. It may name no tool."""

    __slots__ = ()


class Cut(Message):
    """The error of a reply that stopped short. It is void if the assistant goes on in that turn."""

    __slots__ = ()


def after_last_question(messages: list[Message]) -> list[Message]:
    """What follows the user's last message."""
    for position in reversed(range(len(messages))):
        if messages[position].role == "user":
            return messages[position + 1 :]
    return messages


def question_in(messages: list[Message]) -> str | None:
    """The user's last text."""
    return next((each.value for each in reversed(messages) if each.role == "user"), None)


def reply_to(asked: Asked, returned: list[Message]) -> list[Message]:
    """One turn's part of what an agent returned, which may be the whole conversation.

    An agent may add messages in the user's name, such as a prompt to reflect. They open no turn.

    Args:
        asked: The user's text, or a list of all their texts so far. None if it is not known.
        returned: The agent's messages.

    Example:
        >>> returned = [Message("user", "Hi"), Message("call", {}, "find"), Message("user", "On!")]
        >>> [message.role for message in reply_to("Hi", returned)]
        ['call']
    """
    users = [place for place, message in enumerate(returned) if message.role == "user"]
    if not users or not asked:
        return after_last_question(returned)
    question = (asked if isinstance(asked, str) else asked[-1]).strip()

    def find(is_it: Callable[[str], bool], among: list[int]) -> int:
        """The place after the question, or 0. The user may have said the same before."""
        places = [place for place in among if is_it(returned[place].value or "")]
        times = None if isinstance(asked, str) else sum(map(is_it, asked))
        return places[:times][-1] + 1 if places else 0

    start = find(lambda text: text.strip() == question, users)
    opening = {message.role for message in returned[: users[0]]}
    earlier = []
    if not start and "call" not in opening:
        # A template may have wrapped or replaced the question, which follows no tool's result.
        users = [at for at in users if not at or returned[at - 1].role not in ("result", "failure")]
        start = find(lambda text: question in text, users)
        if not start and "assistant" not in opening:
            start = find(lambda text: True, users)
        # That is a guess, which only a reader who knows the earlier turns can check.
        earlier = [m._replace(role="earlier") for m in returned[:start] if m.role == "call"]
    return earlier + [message for message in returned[start:] if message.role != "user"]
