"""Splitting a stream into events: server-sent events, or one JSON object a line."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from oloproof.http import Reply

_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
_STARTS_AS_EVENTS = re.compile(
    r"(?:(?::|event:|id:|retry:)[^\r\n]*+[\r\n]|[\r\n])*+data:(?: ?\{|[^\r\n]*+[\r\n])"
)
_STARTS_AS_JSON_LINES = re.compile(r"\s*+\{[^\r\n]*\}[\r\n]+\{")


@dataclass(frozen=True)
class Event:
    """One event of a stream."""

    name: str
    """What its `event:` line says, or ""."""
    text: str
    """Its data, as it was sent."""
    data: Any
    """Its data as JSON, or None if it is not JSON."""
    end: int
    """The position in the reply's text at which it ends."""
    closed: bool
    """False if the reply stops before the line break that closes an event."""

    @property
    def kind(self) -> str:
        """What sort of event it is: the `type` or `event` in its data, or else its name."""
        if isinstance(self.data, dict):
            for key in ("type", "event"):
                if isinstance(self.data.get(key), str):
                    return str(self.data[key])
        return self.name

    @property
    def description(self) -> str:
        """Its kind or its keys, for a message."""
        if self.kind not in ("", "message"):
            return f'"{self.kind}"'
        if isinstance(self.data, dict):
            return "with the keys " + ", ".join(self.data)
        return "that is no JSON object"


def events_in(reply: Reply) -> Iterator[Event] | None:
    """A reply's events, or None if it is not a stream.

    The body is looked at as well as its label, since many servers label a stream text/plain.
    """
    label = reply.headers.get("content-type", "").lower()
    if _STARTS_AS_EVENTS.match(reply.text):
        return _server_sent(reply.text)
    if _STARTS_AS_JSON_LINES.match(reply.text) or "ndjson" in label or "jsonl" in label:
        return _json_lines(reply.text)
    if "event-stream" in label:
        return _server_sent(reply.text)
    return None


def _server_sent(text: str) -> Iterator[Event]:
    name = ""
    data: list[str] = []
    for match in _LINE.finditer(text):
        line, line_break = match.groups()
        if line:
            field, _, value = line.partition(":")
            if field == "data":
                data.append(value.removeprefix(" "))
            elif field == "event":
                name = value.strip()
            continue
        if name or data:
            yield _event(name, "\n".join(data), match.end(), closed=bool(line_break))
        name = ""
        data = []


def _json_lines(text: str) -> Iterator[Event]:
    for match in _LINE.finditer(text):
        line, line_break = match.groups()
        if line.strip():
            yield _event("", line, match.end(), closed=bool(line_break))


def _event(name: str, text: str, end: int, closed: bool) -> Event:
    try:
        data = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        data = None
    return Event(name, text, data, end, closed)
