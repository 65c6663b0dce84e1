"""A conversation in progress: its turns, and what each cost."""

import re
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from oloproof import CaseError, OloproofError, TransientError, current_case
from oloproof.plugin import Usage, record_turn, record_usage, shared, system_time
from oloproof_conversation.logs.model import Message
from oloproof_conversation.replies import Reply, read_reply

Messages = list[dict[str, str]]
Send = Callable[[Messages, list[Message]], Awaitable[Any]]
"""Plays a turn. It returns a reply, or adds to its second argument as things happen, or both."""
LONGEST_ERROR = 500


class _FailedTries(NamedTuple):
    """What the failed tries at one turn took."""

    seconds: float = 0.0
    hid_usage: bool = False


class Dialogue:
    """A conversation in progress, as `ChatSystem.dialogue` gives it.

    It counts as truncated if it ends with fewer turns than `declared_turns`.
    """

    def __init__(
        self, send: Send, declared_turns: int, system: str | None, tools: tuple[str, ...] | None
    ) -> None:
        self._send = send
        self._system = system
        self._tools = tools
        self._opening_prompt = system
        self._instructions: str | None = None
        self._turns_with_usage = 0
        self.declared_turns = declared_turns
        self.turns: list[dict[str, Any]] = []
        self.stop_reason: str | None = None
        """Why it ended. `ask` sets it when the assistant ends it, and a caller may set it too."""

    async def ask(self, question: str) -> None:
        """Play one turn. If `chat` raises, the turn is kept with its error.

        Args:
            question: What the user says.

        Example:
            await dialogue.ask("When do you open?")
            print(dialogue.turns[-1]["answer"])
        """
        turn: dict[str, Any] = {"index": len(self.turns) + 1, "asked": question, "answer": None}
        self.turns.append(turn)
        # A retry starts the conversation again, and this turn's failed tries count in its time.
        lost: dict[tuple[str, int, int], _FailedTries] = shared(_FailedTries, dict)
        this_turn = (current_case().id, current_case().repeat, turn["index"])
        earlier = lost.pop(this_turn, _FailedTries())
        started = system_time() - earlier.seconds
        happened: list[Message] = []
        try:
            returned = await self._send(self._messages(), happened)
            seconds = system_time() - started
            asked = [each["asked"] for each in self.turns]
            calls = [call for each in self.turns for call in each.get("tool_calls", ())]
            reply = read_reply(returned, happened, self._tools, calls, asked)
        except BaseException as error:
            told_usage = self._keep_broken_turn(happened)
            if isinstance(error, Exception):
                turn["error"] = _cut_short(describe(error))
            if isinstance(error, TransientError):
                hid_usage = earlier.hid_usage or not told_usage
                lost[this_turn] = _FailedTries(system_time() - started, hid_usage)
            raise
        self._keep(reply, happened)
        self.stop_reason = reply.stop_reason
        if reply.answer is None and not reply.tool_calls and not reply.stop_reason:
            turn.setdefault("error", "the assistant gave no answer")
        # A quick failure is no quick answer.
        record_turn("turn_latency", None if "error" in turn else max(seconds, 0.0))
        self._measure(reply, earlier.hid_usage)

    def _keep_broken_turn(self, happened: list[Message]) -> bool:
        """Record what the turn reported before it broke off. True if that included usage."""
        try:
            reply = read_reply(None, list(happened))
        except CaseError:  # It reported nothing, or nothing that can be read.
            return False
        self._keep(reply, happened)
        _record(reply.usage)
        return bool(reply.usage)

    def _keep(self, reply: Reply, happened: list[Message]) -> None:
        turn = self.turns[-1]
        turn.update(reply.turn)
        if reply.tools is not None:
            self._tools = tuple(dict.fromkeys([*(self._tools or ()), *reply.tools]))
        prompts = dict.fromkeys(each.value for each in happened if each.role == "system")
        instructions = "\n\n".join(text for text in prompts if text and text != self._system)
        if not instructions or instructions == self._instructions:
            return
        self._instructions = instructions
        if len(self.turns) > 1:
            turn["system"] = instructions
        elif self._system and self._system not in instructions:
            self._opening_prompt = f"{instructions}\n\n{self._system}"
        else:
            self._opening_prompt = instructions

    def _measure(self, reply: Reply, a_try_hid_usage: bool) -> None:
        current_case().measure("turns", 1)
        current_case().measure("tool_calls", len(reply.tool_calls))
        _record(reply.usage)
        if reply.usage:
            self._turns_with_usage += 1
        # Adding up only the turns and tries that gave their usage would make the case look cheap.
        if 0 < self._turns_with_usage < len(self.turns) or (reply.usage and a_try_hid_usage):
            record_usage(None)

    def _messages(self) -> Messages:
        """The history as text. It is built afresh for each call, so `chat` may change it."""
        messages = []
        if self._system:
            messages.append({"role": "system", "content": self._system})
        for turn in self.turns:
            messages.append({"role": "user", "content": turn["asked"]})
            if turn["answer"] is not None:
                messages.append({"role": "assistant", "content": turn["answer"]})
        return messages

    def artifact(self) -> dict[str, Any]:
        """The conversation so far, as a payload of `conversation/v1`."""
        payload: dict[str, Any] = {
            "turns": self.turns,
            "declared_turns": self.declared_turns,
            "truncated": len(self.turns) < self.declared_turns,
        }
        if self._opening_prompt:
            payload["system"] = self._opening_prompt
        if self._tools is not None:
            payload["tools"] = list(self._tools)
        if self.stop_reason:
            payload["stop_reason"] = self.stop_reason
        return payload

    def output(self) -> dict[str, Any]:
        """The case's output: the last answer, and the number of turns that were answered."""
        answers = [turn["answer"] for turn in self.turns if turn["answer"] is not None]
        last_answer = answers[-1] if answers else None
        return {"answer": last_answer, "turns_answered": len(answers)}


def _record(calls: list[dict[str, Any] | None]) -> None:
    for usage in calls:
        record_usage(None if usage is None else Usage(**usage))


def describe(error: BaseException) -> str:
    """An exception in words. Oloproof's own speak for themselves, and others need their type."""
    if isinstance(error, OloproofError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def _cut_short(message: str) -> str:
    """The start of a long message, in whole words: half of a key would no longer be hidden."""
    if len(message) <= LONGEST_ERROR:
        return message
    return re.sub(r"\S+\Z", "", message[:LONGEST_ERROR]) + "..."
