"""The conversation that a session's turns add up to."""

from collections import Counter
from typing import Any

from oloproof_conversation.logs import UNKNOWN_CALL, Message, Transcript, missed_turns, unexplained
from oloproof_traces.calls import as_they_ran, calls_in, in_order
from oloproof_traces.histories import Histories
from oloproof_traces.spans import NANOSECONDS, Exchange, Messages, Usage
from oloproof_traces.turns import TraceTurn

_UNREAD_CALLS = 'outputs that seem to hold calls outside "tool_calls", read as a call of "unknown"'


class SessionTranscript:
    """Builds a transcript and its measurements from whole turns, given in order."""

    def __init__(self, histories: Histories, counts: Counter[str], has_tools: bool) -> None:
        self.transcript = Transcript()
        self._has_tools = has_tools
        self._histories = histories
        self._counts = counts
        self._said: set[int] = set()  # the hash of each text
        self._latencies: list[float | None] = []
        self._first_tokens: list[float | None] = []
        self._usage: list[Usage | None] = []
        self._is_usage_whole = True

    def add(self, turn: TraceTurn) -> None:
        """Add a turn, after any that only its history tells of."""
        exchange = turn.exchange or Exchange()
        self.transcript.instruct(exchange.system)
        if turn.tools is not None:
            self.transcript.declare(turn.tools)
        self._add_missed(turn)
        self.transcript.open_turn(exchange.asked)
        if turn.passages is not None:
            self.transcript.extend([Message("passages", turn.passages)])
        else:
            self.transcript.extend(each for each in exchange.reply if each.role == "passages")
        self.transcript.extend(in_order(exchange.reply, as_they_ran(turn.ran, list(turn.told))))
        self.transcript.extend(each for each in exchange.reply if each.role == "earlier")
        self._mark_unread_calls(turn)
        if turn.error:
            self.transcript.fail(turn.error)
        self._said.add(hash(exchange.asked or ""))
        self._remember(exchange.reply)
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
            calls: list[Usage | None] = [call for call in self._usage if call is not None]
            is_whole = self._is_usage_whole and len(calls) == len(self._usage)
            measurements["usage"] = calls if is_whole else [*calls, None]
        return measurements

    def _add_missed(self, turn: TraceTurn) -> None:
        known = len(self.transcript.turns)
        _, n_turns, last_text = turn.history or (0, 0, None)
        is_seen = n_turns <= known and last_text in self._said
        history = () if is_seen else self._histories.get(turn.history)
        tells_of_calls = any(message.role == "call" for message in history)
        for messages in missed_turns(history, self._said, known):
            self._add_missed_turn(tuple(messages), turn, tells_of_calls)
        # The rest are turns that have their own traces, so a sub-agent was given their words again.
        for told, ran in reversed(turn.earlier_turns.values()):
            turn.told.merge(list(told))
            turn.ran = sorted(ran + turn.ran, key=lambda call: call.period or (0, 0))

    def _add_missed_turn(self, messages: Messages, later: TraceTurn, tells_of_calls: bool) -> None:
        self._remember(messages)
        question, *reply = messages
        if question.role != "user":  # a greeting
            self.transcript.extend(messages)
            return
        self._latencies.append(None)
        self._first_tokens.append(None)
        self._counts["turns known only from a later trace's history"] += 1
        traced = later.earlier_turns.pop(question.value, None)
        if traced is None:
            self._is_usage_whole = False
            self.transcript.extend(messages)
            if self._has_tools and not tells_of_calls:  # Many histories keep only the texts.
                self.transcript.extend([UNKNOWN_CALL])
            return
        traced.told.merge(calls_in(reply))
        self.transcript.extend([question, *(each for each in reply if each.role == "passages")])
        self.transcript.extend(in_order(reply, as_they_ran(traced.ran, list(traced.told))))

    def _mark_unread_calls(self, turn: TraceTurn) -> None:
        """An output may repeat the calls of spans, and those of earlier turns."""
        if not turn.unread_tools:
            return
        called: set[str] = set()
        for earlier in self.transcript.turns:
            called.update(call["name"] for call in earlier.get("tool_calls", ()))
        if unexplained(turn.unread_tools, called):
            self.transcript.extend([UNKNOWN_CALL])
            self._counts[_UNREAD_CALLS] += 1

    def _remember(self, messages: Messages) -> None:
        for message in messages:
            if message.role in ("user", "assistant"):
                self._said.add(hash(message.value))

    def _measure(self, turn: TraceTurn) -> None:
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
