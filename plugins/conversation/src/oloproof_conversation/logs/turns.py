"""The format `turns`: a turn or a message a row, with its session's id."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from oloproof import ConfigError
from oloproof.plugin import Source
from oloproof_conversation.logs import columns
from oloproof_conversation.logs.messages import (
    ASKED,
    read_calls,
    read_content,
    read_message,
    read_messages,
)
from oloproof_conversation.logs.model import Message
from oloproof_conversation.logs.payloads import answer_in_column, asked_in
from oloproof_conversation.logs.reader import LogReader, Recording
from oloproof_conversation.logs.transcript import Transcript
from oloproof_conversation.logs.values import from_cell, read_id, read_number, read_time

_EITHER = {
    "id": (*columns.SESSION, "conversation"),
    "index": ("index", "turn", "turn_index", "turn_number", "message_index", "seq", "sequence"),
    "time": columns.TIME,
    "system": columns.SYSTEM,
    "tool_calls": ("tool_calls",),
    "error": ("error",),
}
_TURN = {
    "asked": (*ASKED, "user_input", "user_text", "request", "message", "text"),
    "answer": columns.ANSWERS,
}
_MESSAGE = {
    "role": ("role", "speaker", "sender", "from", "author"),
    "content": ("content", "message", "text", "value"),
    "tool_call_id": ("tool_call_id",),
    "name": ("name", "tool_name"),
}
# How programs and spreadsheets write "no error".
_NO_ERROR = ("false", "0", "0.0", "no", "none", "null", "nan", "n/a", "na", "-", "[]", "{}")


class _Row(NamedTuple):
    where: str
    is_turn: bool
    messages: list[Message]
    system: str
    error: str | None
    position: float | None
    time: Any
    case: dict[str, Any]


class TurnLog(LogReader):
    """A row holds a session's id and either a turn (asked, answer) or a message (role, content).

    Sessions may be interleaved. Rows are ordered by their index, or else time, or else place.
    """

    time_format: str | None = None
    """How times are written, as for `strptime`, if not as ISO 8601 or Unix time."""

    def recordings(self, source: Source) -> Iterator[Recording]:
        sessions = _sessions(source)
        for name in list(sessions):
            if rows := self._ordered(sessions.pop(name), source):
                started = None
                if self.selects_by_time and rows[0].time is not None:
                    started = self._time(rows[0], source)
                yield Recording(rows[0].where, name, _transcript(rows), started, _case(rows))

    def _time(self, row: _Row, source: Source) -> float | None:
        try:
            return read_time(row.time, self.time_format, not (self.since or self.until))
        except ConfigError as error:
            source.reject(row.where, str(error))
            return None

    def _ordered(self, rows: list[_Row], source: Source) -> list[_Row]:
        by_index = any(row.position is not None for row in rows)
        if not by_index and (len(rows) == 1 or all(row.time is None for row in rows)):
            source.counts["sessions with no time or index, in the file's order"] += len(rows) > 1
            return rows
        placed = []
        for row in rows:
            if (row.position if by_index else row.time) is None:
                what = "index" if by_index else "time"
                source.reject(row.where, f"no {what}, though its session has them. Fill it in.")
            elif (key := row.position if by_index else self._time(row, source)) is not None:
                placed.append((key, row))
        if _runs_backwards(placed):
            source.counts["sessions read from their last row to their first"] += 1
            placed.reverse()
        placed.sort(key=lambda pair: pair[0])
        ordered = [row for _, row in placed[:1]]
        for (earlier, other), (key, row) in pairwise(placed):
            if key == earlier and row.is_turn and by_index:
                source.reject(row.where, f"its session has turn {key:g} at {other.where} too.")
                continue
            if key == earlier and not by_index:
                source.counts["rows with the same time, left in the file's order"] += 1
            elif key == earlier and _roles(other) + _roles(row) == ["assistant", "user"]:
                source.counts["turns in which the assistant's row comes before the user's"] += 1
            ordered.append(row)
        return ordered


def _roles(row: _Row) -> list[str]:
    return [message.role for message in row.messages]


def _runs_backwards(placed: list[tuple[float, _Row]]) -> bool:
    """Newest first, and wherever rows tie, they run from the assistant's back to the user's."""
    keys = [key for key, _ in placed]
    groups = ([row for _, row in tied] for _, tied in groupby(placed, lambda pair: pair[0]))
    ends = {(*_roles(rows[0]), *_roles(rows[-1])) for rows in groups if len(rows) > 1}
    return keys == sorted(keys, reverse=True) != sorted(keys) and ends == {("assistant", "user")}


def _sessions(source: Source) -> dict[str, list[_Row]]:
    fields = columns.checked_fields(source, _EITHER | _MESSAGE | _TURN)
    turns = columns.Columns(_EITHER | _TURN, fields)
    messages = columns.Columns(_EITHER | _MESSAGE, fields)
    sessions: dict[str, list[_Row]] = defaultdict(list)
    is_turn = True
    for where, data in source.records():
        try:
            if not isinstance(data, Mapping):
                raise ConfigError("a row must be an object with a session's id and a turn.")
            if not sessions:  # The first good row decides, since later ones may have blank cells.
                is_turn = _holds_a_turn(turns.offered(data), messages.offered(data))
            found, case = (turns if is_turn else messages).split(data)
            if "id" not in found:
                raise columns.lacks("session id", "id", data, fields)
            if is_turn and all(found.get(key, "") == "" for key in (*_TURN, "error", "tool_calls")):
                raise columns.lacks("text from the user", "asked", data, fields)
            row = _row(where, is_turn, found, case)
            sessions[read_id(found["id"])].append(row)
            source.counts["turns with no text from the user"] += is_turn and "asked" not in found
        except columns.Ambiguous as error:
            raise ConfigError(f"{source.name}, {where}: {error}") from None
        except ConfigError as error:
            source.reject(where, str(error))
    if sessions:
        columns.refuse_unseen(source, turns, messages)
        _refuse_one_sided(source, [row for rows in sessions.values() for row in rows], fields)
    return sessions


def _holds_a_turn(as_turn: set[str], as_message: set[str]) -> bool:
    return "answer" in as_turn or (
        not as_message >= {"role", "content"} and ("asked" in as_turn or "role" not in as_message)
    )


def _asked(value: Any) -> list[Message]:
    """The user's text or, from a log of whole requests, their last message and the prompt."""
    items = from_cell(value)
    if isinstance(items, dict) and (items is value or "messages" in items):
        messages = asked_in(items) or list(read_content("user", value))
    elif isinstance(items, list) and any(isinstance(i, dict) and "role" in i for i in items):
        messages = read_messages(items)
    else:
        return list(read_content("user", value))
    last = [message for message in messages if message.role == "user"][-1:]
    return [message for message in messages if message.role == "system"] + last


def _row(where: str, is_turn: bool, found: dict[str, Any], case: dict[str, Any]) -> _Row:
    if is_turn:
        said = _asked(found["asked"]) if "asked" in found else []
        said += read_calls(found.get("tool_calls"))
        said += answer_in_column(found.get("answer"))
    else:
        parts = {key: found.get(key) for key in (*_MESSAGE, "tool_calls")}
        said = list(read_message(parts | {"role": found.get("role", "")}))
    position = read_number(found.get("index"))
    if position is None and "index" in found:
        raise ConfigError(f'the index "{found["index"]!s:.40}" is not a number. Correct it.')
    error = str(found.get("error", "no"))
    prompts = list(read_content("system", found.get("system")))
    if is_turn:
        prompts += (message for message in said if message.role == "system")
        said = [message for message in said if message.role != "system"]
    system = "\n\n".join(message.value for message in prompts)
    failure = None if error.strip().lower() in _NO_ERROR else error
    return _Row(where, is_turn, said, system, failure, position, found.get("time"), case)


def _refuse_one_sided(source: Source, rows: list[_Row], fields: Mapping[str, Any]) -> None:
    """A column with an unusual name would pass for metadata, and its side of the talk be lost."""
    roles = {m.role for row in rows for m in row.messages if m.value}
    others = {str(key): None for row in rows for key in row.case["metadata"] or ()}
    # A log of only the user's side is of use for a replay.
    if not others or "answer" in fields or not rows[0].is_turn or all(row.error for row in rows):
        roles.add("assistant")
    for role, field in (("user", "asked"), ("assistant", "answer")):
        if role not in roles:
            raise ConfigError(
                f"{source.name}: no row has text from the {role}. Its other columns are: "
                f"{', '.join(others) or 'none':.300}. Name the right one with `fields`, as in "
                f'{{"{field if rows[0].is_turn else "content"}": COLUMN}}.'
            )


def _transcript(rows: list[_Row]) -> Transcript:
    transcript = Transcript()
    for row in rows:
        transcript.instruct(row.system)
        if row.is_turn and not any(message.role == "user" for message in row.messages):
            transcript.open_turn(None)
        transcript.extend(row.messages)
        if row.error:
            transcript.fail(row.error)
    return transcript


def _case(rows: list[_Row]) -> dict[str, Any]:
    metadata = [row.case["metadata"] or {} for row in rows]
    values: dict[str, dict[int, Any]] = defaultdict(dict)
    for number, each in enumerate(metadata):
        for key, value in each.items():
            values[key][number] = value
    case = {
        key: _merged({number: row.case[key] for number, row in enumerate(rows)})
        for key in ("expected", "group_id")
    }
    return case | {"metadata": {key: _merged(column) for key, column in values.items()}}


def _merged(column: dict[int, Any]) -> Any:
    """The value that a session's rows agree on, or else each row's, up to the last that has one."""
    given = [value for value in column.values() if value is not None]
    if all(value == given[0] for value in given):
        return given[0] if given else None
    return [column.get(number) for number in range(max(column) + 1)]
