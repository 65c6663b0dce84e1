"""The conversation that a session's turns add up to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from oloproof_conversation.logs import Message, Transcript
from oloproof_traces.calls import as_they_ran, in_order, told_in_either
from oloproof_traces.measuring import may_be_one_call
from oloproof_traces.shelf import Shelf
from oloproof_traces.spans import NANOSECONDS, Messages, Talk, Usage
from oloproof_traces.turns import Turn


def joined(parts: Sequence[Turn]) -> Iterator[tuple[Turn, range]]:
    """Whole turns, each with the positions of the traces that make it up.

    Where the application has no span of its own, each model call, tool call and retrieval is a
    trace. One in which nobody spoke joins a turn that waits for a tool, or else the next turn.
    """
    turn: Turn | None = None
    first = 0
    silent: list[Turn] = []
    for position, part in enumerate(parts):
        if turn is not None and _is_repeat(turn, part):
            continue
        if part.talk is None:
            if turn is not None and _is_waiting(turn):
                turn = _with_actions(turn, part)
            else:
                silent.append(part)
            continue
        begins = position - len(silent)
        for earlier in silent:
            part = _with_actions(part, earlier, before=True)
        silent = []
        if turn is not None and _continues(turn, part):
            turn = _continued(turn, part)
            continue
        if turn is not None:
            yield turn, range(first, begins)
        turn = part
        first = begins
    if turn is not None:
        for later in silent:
            turn = _with_actions(turn, later)
        yield turn, range(first, len(parts))


def _is_repeat(turn: Turn, part: Turn) -> bool:
    """Whether a trace is a second library's record of one of a turn's model calls."""
    if turn.talk is None or part.talk is None or part.talk.asked != turn.talk.asked:
        return False
    if part.model_calls != [part.period] or part.ran:
        return False
    if not {call.name for call in part.told} <= {call.name for call in turn.told}:
        return False
    if not any(may_be_one_call(usage, part.usage[0]) for usage in turn.usage):
        return False
    start, end = part.model_calls[0]
    return any(first < start and end < last for first, last in turn.model_calls)


def _is_waiting(turn: Turn) -> bool:
    """Whether the model asked for a tool, and has not yet been given its result."""
    unanswered = [call for call in turn.told if call.outcome is None]
    return bool(unanswered) and not turn.error


def _continues(turn: Turn, part: Turn) -> bool:
    assert turn.talk is not None and part.talk is not None
    if not part.talk.resumed:
        return False
    if part.talk.asked is None:  # The server keeps the history, so only the result was sent.
        return True
    called = [call.name for call in turn.told]
    resent = [call.name for call in part.told[: len(called)]]
    return _is_waiting(turn) and part.talk.asked == turn.talk.asked and resent == called


def _continued(turn: Turn, part: Turn) -> Turn:
    """A turn with the model call that came after a tool's result."""
    assert turn.talk is not None and part.talk is not None
    reply = part.talk.reply
    if part.talk.asked is None:
        reply = turn.talk.reply + reply
    talk = turn.talk._replace(reply=reply, system=part.talk.system or turn.talk.system)
    return replace(
        _with_actions(turn, part),
        talk=talk,
        error=turn.error or part.error,
        first_chunk=turn.first_chunk or part.first_chunk,
    )


def _with_actions(turn: Turn, part: Turn, before: bool = False) -> Turn:
    """A turn with the calls, passages and measurements of a further trace."""
    earlier, later = (part, turn) if before else (turn, part)
    passages = None
    if earlier.passages is not None or later.passages is not None:
        passages = (earlier.passages or []) + (later.passages or [])
    period = turn.period
    if part.talk is not None or part.ran or part.passages is not None:
        period = _spanning(earlier.period, later.period)
    return replace(
        turn,
        told=told_in_either(earlier.told, later.told),
        ran=earlier.ran + later.ran,
        passages=passages,
        usage=earlier.usage + later.usage,
        period=period,
        model_calls=earlier.model_calls + later.model_calls,
    )


def _spanning(one: tuple[int, int] | None, other: tuple[int, int] | None) -> tuple[int, int] | None:
    if one is None or other is None:
        return None
    return min(one[0], other[0]), max(one[1], other[1])


class Conversation:
    """Builds a transcript and its measurements from whole turns, given in order."""

    def __init__(self, shelf: Shelf, counts: Counter[str]) -> None:
        self.transcript = Transcript()
        self._shelf = shelf
        self._counts = counts
        self._said: set[str] = set()
        self._latencies: list[float | None] = []
        self._first_tokens: list[float | None] = []
        self._usage: list[Usage | None] = []
        self._is_usage_whole = True

    def add(self, turn: Turn) -> None:
        """Add a turn, after any that only its history tells of."""
        talk = turn.talk or Talk()
        self.transcript.instruct(talk.system)
        self._add_missed(turn)
        self.transcript.open_turn(talk.asked)
        if turn.passages is not None:
            self.transcript.extend([Message("passages", turn.passages)])
        else:
            self.transcript.extend(each for each in talk.reply if each.role == "passages")
        self.transcript.extend(in_order(talk.reply, as_they_ran(turn.ran, turn.told)))
        if turn.error:
            self.transcript.fail(turn.error)
        self._said.add(talk.asked or "")
        self._remember(talk.reply)
        self._measure(turn)

    def measurements(self) -> dict[str, Any]:
        """Its times and usage, as a dataset's row holds them."""
        known = [seconds for seconds in self._latencies if seconds is not None]
        is_whole = len(known) == len(self._latencies)
        measurements: dict[str, Any] = {
            "latency": sum(known) if is_whole else None,
            "turn_latency": self._latencies,
        }
        if any(seconds is not None for seconds in self._first_tokens):
            measurements["first_token"] = self._first_tokens
        if self._usage:
            measurements["usage"] = self._usage if self._is_usage_whole else [*self._usage, None]
        return measurements

    def _add_missed(self, turn: Turn) -> None:
        missed = self._shelf.get(turn.history)
        if self.transcript.turns:
            missed = _unseen_end(missed, self._said)
        self.transcript.extend(missed)
        self._remember(missed)
        count = sum(message.role == "user" for message in missed)
        self._counts["turns known only from a later trace's history"] += count
        self._latencies += [None] * count
        self._first_tokens += [None] * count
        if count > turn.earlier_turns:
            self._is_usage_whole = False

    def _remember(self, messages: Messages) -> None:
        for message in messages:
            if message.role in ("user", "assistant"):
                self._said.add(message.value)

    def _measure(self, turn: Turn) -> None:
        latency = None
        first_token = None
        if turn.period is not None and not turn.error:  # A quick crash is no quick answer.
            start, end = turn.period
            latency = (end - start) / NANOSECONDS
            if turn.first_chunk is not None and start <= turn.first_chunk <= end:
                first_token = (turn.first_chunk - start) / NANOSECONDS
        self._latencies.append(latency)
        self._first_tokens.append(first_token)
        self._usage += turn.usage
        if turn.error:
            self._is_usage_whole = False


def _unseen_end(history: Messages, said: set[str]) -> Messages:
    """The turns at the end of a history that no trace has shown, as when traces are sampled."""
    start = len(history)
    for position in reversed(range(len(history))):
        message = history[position]
        if message.role in ("user", "assistant") and message.value in said:
            return history[start:]
        if message.role == "user":
            start = position
    return ()
