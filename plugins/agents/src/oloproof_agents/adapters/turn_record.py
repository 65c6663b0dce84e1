"""What an agent did in one turn, written down as its framework tells of it."""

import json
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from oloproof_conversation.logs import Message, read_messages

Outcome = Literal["succeeded", "failed", "never_ran", "unknown"] | None

CURRENT_RECORD: ContextVar["TurnRecord | None"] = ContextVar("turn_record", default=None)
"""The turn in whose course this code runs. It is how a sub-agent inside a tool is found."""


@dataclass(eq=False)
class RecordedCall:
    """A call, as far as it has got."""

    name: str
    arguments: Any
    id: str | None
    agent: str | None
    outcome: Outcome = None
    """Its end, where `ending` does not tell it."""
    ending: Message | None = None
    """Its result or its failure."""
    has_started: bool = False

    def succeed(self, result: Any) -> None:
        """The tool returned."""
        self.ending, self.outcome = Message("result", _as_result(result)), None

    def fail(self, error: Any, outcome: Outcome = None) -> None:
        """The tool raised, or gave an error. Unless `outcome` is given, its words tell the end."""
        if isinstance(error, BaseException):
            # One that asks the model to try again may wrap a timeout, after which nobody knows.
            raised = filter(None, [error, error.__cause__ or error.__context__])
            error = ", from ".join(f"{type(e).__name__}: {e}".removesuffix(": ") for e in raised)
        self.ending, self.outcome = Message("failure", as_words(_as_result(error))), outcome

    def hold(self) -> None:
        """It waits for approval, and starts afresh if that is given."""
        self.ending, self.outcome, self.has_started = None, "never_ran", False

    def report(self, reply: Any, is_error: bool = False) -> None:
        """What the model was told of it. That may soften a failure, but cannot undo one."""
        words = as_words(_as_result(reply))
        if self.ending is not None and self.ending.role == "failure":
            cause = self.ending.value
            self.fail(cause if words in cause else f"{words} ({cause})", self.outcome)
        elif self.outcome == "never_ran":
            self.fail(reply, "never_ran")
        elif not is_error:
            self.succeed(reply)
        elif self.ending is None:
            self.fail(reply)

    def messages(self, id: str) -> list[Message]:
        """The call and its end. Models reuse ids, so it is given one of its own."""
        ending, outcome = self.ending, self.outcome
        if ending is None and self.has_started:
            ending, outcome = Message("failure", "the tool had not returned"), "unknown"
        made = Message("call", self.arguments, self.name, id, outcome, self.agent)
        return [made, ending._replace(call_id=id, outcome=outcome)] if ending else [made]


class TurnRecord:
    """One turn's calls, texts and usage. `agent` is a sub-agent's name, or None for the agent."""

    def __init__(self) -> None:
        self.calls: list[RecordedCall] = []
        self.usage: list[dict[str, Any] | None] = []
        """What each call to a model used, or None where that is not known."""
        self.tools: dict[str, None] = {}
        self.instructions: dict[str | None, str] = {}
        """By the agent or the node that was given them."""
        self._texts: dict[RecordedCall | None, list[str]] = {}
        self._passages: list[Message] = []

    def declare(self, tools: Iterable[str]) -> None:
        """Add to the tools that the agent or a sub-agent has."""
        self.tools.update(dict.fromkeys(tools))

    def say(self, text: str, before: RecordedCall | None = None) -> None:
        """Add a text that the user gets: before a call, or else at the end."""
        self._texts.setdefault(before, []).append(text)

    def request(self, name: str, arguments: Any, id: str | None, agent: str | None) -> RecordedCall:
        """Add a call that a model asked for."""
        self.calls.append(RecordedCall(name, as_json(arguments), id, agent))
        return self.calls[-1]

    def start(self, name: str, arguments: Any, id: str | None, agent: str | None) -> RecordedCall:
        """A tool begins to run: for a call that waited, or else as a call of its own."""
        waiting = [call for call in self.waiting() if call.name == name and id in (None, call.id)]
        call = max(
            waiting, key=lambda c: (c.agent == agent, c.arguments == arguments), default=None
        )
        call = call or self.request(name, arguments, id, agent)
        call.arguments = as_json(arguments)  # A person or a guard may have changed them.
        call.agent, call.outcome, call.has_started = agent, None, True
        return call

    def waiting(self) -> list[RecordedCall]:
        """The calls that have neither begun nor been answered."""
        return [call for call in self.calls if not call.has_started and call.ending is None]

    def latest(self, id: str | None, agent: str | None) -> RecordedCall | None:
        """An agent's last call with this id."""
        calls = (call for call in reversed(self.calls) if (call.id, call.agent) == (id, agent))
        return next(calls, None)

    def take(self, response: Iterable[Message], agent: str | None) -> list[str]:
        """Add a model's response. Return its last texts, which no call follows.

        The user does not get a sub-agent's texts, so those are left out.
        """
        texts: list[str] = []
        for message in response:
            call = self.latest(message.call_id, agent) if message.call_id else None
            if message.role == "assistant" and agent is None and message.value:
                texts.append(message.value)
            elif message.role == "passages":
                self._passages.append(message)
            elif message.role == "call":
                # A call that the model's server runs is told of again once it is approved.
                if call is None or call.outcome != "never_ran" or call.ending or message.outcome:
                    call = self.request(str(message.tool), message.value, message.call_id, agent)
                call.outcome = message.outcome
                for text in texts:
                    self.say(text, before=call)
                texts = []
            elif message.role in ("result", "failure") and self.calls:
                call = call or self.calls[-1]
                call.ending, call.outcome = Message(message.role, message.value), message.outcome
        return texts

    def forget(self, calls: Iterable[RecordedCall]) -> None:
        """Take out what turned out to be no calls, as when a model hands in its answer by one."""
        for call in list(calls):
            self.calls.remove(call)
            for text in self._texts.pop(call, ()):
                self.say(text)

    def messages(self) -> Iterator[Message]:
        """All that has been written down."""
        for instructions in self.instructions.values():
            yield Message("system", instructions)
        if self.tools:
            yield Message("tools", list(self.tools))
        yield from self._passages
        for number, call in enumerate(self.calls, 1):
            yield from (Message("assistant", text) for text in self._texts.get(call, ()))
            yield from call.messages(str(number))
        yield from (Message("assistant", text) for text in self._texts.get(None, ()))
        yield from (Message("usage", usage) for usage in self.usage)


def as_json(value: Any) -> Any:
    """A copy of any value, as JSON data."""
    if isinstance(value, Iterator):  # Reading it would leave the agent nothing.
        return repr(value)
    data = to_jsonable_python(value, bytes_mode="base64", fallback=str)
    return json.loads(json.dumps(data), parse_constant=str)


def as_words(value: Any) -> str:
    """A text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(as_json(value), ensure_ascii=False, separators=(",", ":"))


def _as_result(value: Any) -> Any:
    """A tool's result as a log's is read: JSON text is parsed, and parts become one text."""
    data = as_json(value)
    if isinstance(data, dict) and data.keys() in ({"type", "text"}, {"type", "image_url"}):
        data = [data]
    return read_messages([{"type": "function_call_output", "output": data}])[0].value
