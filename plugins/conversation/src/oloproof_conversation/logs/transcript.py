"""From messages to the turns of `conversation/v1`."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

from oloproof_conversation.artifact import UNKNOWN_TOOL
from oloproof_conversation.call_ends import settled
from oloproof_conversation.declared_tools import read_tools
from oloproof_conversation.logs.model import Approved, Continuation, Cut, Message
from oloproof_conversation.logs.thoughts import split_thoughts

_Call = dict[str, Any]
_Key = tuple[str, str | None]


class Transcript:
    """A conversation, built from its messages in order. Each user message opens a turn.

    Args:
        earlier: The calls that were made before its first message.

    Example:
        >>> transcript = Transcript()
        >>> transcript.extend([Message("user", "Hi"), Message("assistant", "Hello")])
        >>> transcript.artifact()["turns"]
        [{'index': 1, 'asked': 'Hi', 'answer': 'Hello'}]
    """

    def __init__(self, earlier: Iterable[dict[str, Any]] = ()) -> None:
        self.turns: list[dict[str, Any]] = []
        """The turns so far. Until `artifact` joins them, "answer" is a list of texts."""
        self.usage: list[dict[str, Any] | None] = []
        """What each call to a model used, or None where that is not known."""
        self.tools: dict[str, None] | None = None
        """The names of the tools that were declared, in order. None if none were."""
        self._system: list[str] = []
        self._standing_prompt: str | None = None
        self._notices: list[str] = []  # system messages that wait for their turn
        self._arguments: dict[str | None, list[Any]] = defaultdict(list)  # of all calls, by tool
        for call in earlier:
            self._arguments[call["name"]].append(call.get("arguments"))
        self._open_calls = _OpenCalls()
        self._usage_places: dict[str, int] = {}  # of this turn's model calls that have a name
        self._is_cut = False

    @property
    def failed(self) -> bool:
        """Whether any turn has an error."""
        return any("error" in turn for turn in self.turns)

    def extend(self, messages: Iterable[Message]) -> None:
        """Add messages, in the order in which they happened."""
        for message in messages:
            if message.role == "system":
                self._add_system(message.value)
            elif message.role == "user":
                self.open_turn(message.value)
            elif message.role == "assistant":
                self._add_text(message)
            elif message.role == "call":
                self._open_call(message)
            elif message.role == "passages":
                self._current().setdefault("passages", []).extend(message.value)
            elif message.role == "usage":
                self._add_usage(message)
            elif message.role == "tools":
                self.declare(message.value)
            elif message.role == "error":
                self._add_error(message)
            elif message.role == "earlier":
                self._check_is_earlier(message)
            else:
                self._add_outcome(message)

    def declare(self, tools: Any) -> None:
        """Add to the tools that the assistant has: a list of names or function schemas."""
        self.tools = (self.tools or {}) | dict.fromkeys(read_tools(tools))

    def instruct(self, prompt: str | None) -> None:
        """Add a system prompt if it has changed, for a log that repeats it with every turn."""
        if prompt and prompt != self._standing_prompt:
            self._standing_prompt = prompt
            self._add_system(prompt)

    def open_turn(self, asked: str | None) -> None:
        """Begin a turn with the user's text, or with None if the assistant speaks unasked."""
        self._open_calls.end_batch()
        self._usage_places = {}
        self._is_cut = False
        self.turns.append({"index": len(self.turns) + 1, "asked": asked, "answer": []})
        self._current()

    def fail(self, error: str) -> None:
        """Mark the last turn as failed. An empty text in it is then no answer."""
        turn = self._current()
        turn["error"] = error
        self._is_cut = False
        turn["answer"] = [text for text in turn["answer"] if text]

    def artifact(self) -> dict[str, Any]:
        """The conversation as a `conversation/v1`."""
        self._current()
        artifact: dict[str, Any] = {}
        if self._system:
            artifact["system"] = "\n\n".join(self._system)
        if self.tools is not None:
            artifact["tools"] = list(self.tools)
        artifact["turns"] = [_finished(turn) for turn in self.turns]
        artifact["declared_turns"] = len(self.turns)
        return artifact

    def measurements(self) -> dict[str, Any]:
        """The counts of `turns` and `tool_calls`, and the `usage` if any of it is known."""
        calls = sum(len(turn.get("tool_calls", ())) for turn in self.turns)
        measurements: dict[str, Any] = {"turns": len(self.turns), "tool_calls": calls}
        if self.failed:  # It might have gone on to need more.
            measurements = dict.fromkeys(measurements)
        if any(self.usage):
            measurements["usage"] = list(self.usage)
        return measurements

    def _current(self) -> dict[str, Any]:
        if not self.turns:
            self.open_turn(None)
        turn = self.turns[-1]
        if self._notices:
            turn.setdefault("system", []).extend(self._notices)
            self._notices = []
        return turn

    def _add_system(self, text: str) -> None:
        if self.turns:
            self._notices.append(text)
        else:
            self._system.append(text)

    def _add_usage(self, message: Message) -> None:
        place = len(self.usage)
        if message.call_id is not None:
            place = self._usage_places.setdefault(message.call_id, place)
        self.usage[place : place + 1] = [message.value]  # The last count is the whole one.

    def _add_error(self, message: Message) -> None:
        if not isinstance(message, Cut):
            self.fail(message.value)
        elif "error" not in self._current():
            self.fail(message.value)
            self._is_cut = True

    def _add_text(self, message: Message) -> None:
        text, _ = split_thoughts(message.value)
        if not text and not self.turns:
            return  # An empty greeting is a placeholder.
        turn = self._current()
        if text and self._is_cut:
            del turn["error"]
            self._is_cut = False
        if isinstance(message, Continuation) and turn["answer"]:
            turn["answer"][-1] += "\n" + text
        else:
            turn["answer"].append(text)
        if text:
            turn.setdefault("order", []).append({"text": text})

    def _open_call(self, message: Message) -> None:
        call = self._open_calls.take(message) if isinstance(message, Approved) else None
        if call is None:
            if message.tool is None:
                return  # Whatever then ran is logged with its name.
            call = self._add_call({"name": message.tool, "arguments": message.value})
        _update(call, message)
        self._open_calls.add(call, message._replace(tool=call["name"]))

    def _check_is_earlier(self, call: Message) -> None:
        """If no such call is known, it may well be this turn's."""
        if not any(each in (None, call.value) for each in self._arguments[call.tool]):
            self._add_call({"name": UNKNOWN_TOOL})

    def _add_call(self, call: _Call) -> _Call:
        turn = self._current()
        calls = turn.setdefault("tool_calls", [])
        turn.setdefault("order", []).append({"call": len(calls)})
        calls.append(call)
        self._arguments[call["name"]].append(call.get("arguments"))
        return call

    def _add_outcome(self, message: Message) -> None:
        call = self._open_calls.take(message)
        if call is None:
            call = self._add_call({"name": message.tool or UNKNOWN_TOOL})
        key = "result" if message.role == "result" else "error"
        call[key] = message.value
        _update(call, message)
        self._open_calls.end_batch()


def _update(call: _Call, latest: Message) -> None:
    """Only the latest word on a call's end counts: one that awaited approval may have run since."""
    call["outcome"] = latest.outcome
    if latest.agent is not None:
        call["agent"] = latest.agent


class _OpenCalls:
    """The calls that wait for a result. Those made together, before any result, are one batch."""

    def __init__(self) -> None:
        self._batch = 0
        self._batch_of: dict[_Key, int] = {}
        self._waiting: dict[_Key, deque[_Call]] = {}

    def end_batch(self) -> None:
        self._batch += 1

    def add(self, call: _Call, message: Message) -> None:
        keys: list[_Key] = [("id", message.call_id), ("name", message.tool), ("any", None)]
        if message.call_id is None:
            keys.append(("name without id", message.tool))
        for key in keys:
            # Ids get reused, so a call that never returned must not take a later call's result.
            if self._batch_of.get(key) != self._batch:
                self._batch_of[key] = self._batch
                self._waiting[key] = deque()
            self._waiting[key].append(call)

    def take(self, outcome: Message) -> _Call | None:
        """The call that a result or a failure belongs to, if it is known."""
        keys: list[_Key]
        if outcome.call_id:
            keys = [("id", outcome.call_id), ("name without id", outcome.tool), ("id", None)]
        elif outcome.tool is not None:
            keys = [("name", outcome.tool)]
        else:
            keys = [("any", None)]
        for key in keys:
            calls = self._waiting.get(key)
            while calls:
                call = calls.popleft()
                if "result" not in call and "error" not in call:
                    return call
        return None


def _finished(turn: dict[str, Any]) -> dict[str, Any]:
    finished = dict(turn)
    finished["answer"] = _joined(turn["answer"])
    if "system" in turn:
        finished["system"] = _joined(turn["system"])
    if "tool_calls" in turn:
        finished["tool_calls"] = [settled(call) for call in turn["tool_calls"]]
    order = finished.pop("order", [])
    if _speaks_before_a_call(order):
        finished["order"] = order
    return finished


def _speaks_before_a_call(order: list[dict[str, Any]]) -> bool:
    has_spoken = False
    for step in order:
        if "text" in step:
            has_spoken = True
        elif has_spoken:
            return True
    return False


def _joined(texts: list[str]) -> str | None:
    if not texts:
        return None
    return "\n\n".join(text for text in texts if text)
