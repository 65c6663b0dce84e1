"""Tool calls. A trace tells of each several times: in a model's reply, in histories, in a span."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from oloproof_conversation.logs import Message


class Call(NamedTuple):
    """What one source knows of a tool call."""

    name: str | None
    id: str | None = None
    arguments: Any = None
    outcome: Message | None = None
    """Its "result" or "failure"."""
    is_outcome_only: bool = False
    """Whether the source has only a result, whose call is elsewhere."""


def calls_in(messages: Iterable[Message]) -> list[Call]:
    """The calls among some messages, each with its outcome."""
    calls: list[Call] = []
    waiting: list[int] = []
    for message in messages:
        if message.role == "call":
            waiting.append(len(calls))
            calls.append(Call(message.tool, message.call_id, message.value))
        elif message.role in ("result", "failure"):
            ending = Call(message.tool, message.call_id, outcome=message, is_outcome_only=True)
            position = _find(ending, calls, waiting, [_same_id, _same_tool])
            if position is None:
                calls.append(ending)
            else:
                waiting.remove(position)
                calls[position] = _combined(calls[position], ending)
    return calls


def told_in_either(earlier: Sequence[Call], later: Sequence[Call]) -> list[Call]:
    """The calls in the messages of two spans, each once."""
    pairs = _paired(earlier, later, [_same_id, _same_arguments])
    return _merged(earlier, later, pairs)


def as_they_ran(ran: Sequence[Call], told: Sequence[Call]) -> list[Call]:
    """The calls that have spans of their own, filled in from what the messages tell.

    A tool's span says what really ran, so its arguments need not be the model's.
    """
    pairs = _paired(ran, told, [_same_id, _same_arguments, _same_tool])
    if not pairs:
        return [*told, *ran]
    return _merged(ran, told, pairs)


def in_order(reply: Sequence[Message], calls: Sequence[Call]) -> Iterator[Message]:
    """A turn's messages: its calls, with each text of the reply before the call it led to."""
    told = [Call(each.tool, each.call_id, each.value) for each in reply if each.role == "call"]
    pairs = _paired(calls, told, [_same_id, _same_arguments, _same_tool])
    # Parallel calls may start in any order, so a text goes before the first of all that follow it.
    texts_before: dict[int, list[Message]] = defaultdict(list)
    position = len(calls)
    number = len(told)
    for message in reversed(reply):
        if message.role == "call":
            number -= 1
            position = min(position, pairs.get(number, position))
        elif message.role == "assistant":
            texts_before[position].append(message)
    for position, call in enumerate(calls):
        yield from reversed(texts_before[position])
        yield from _messages(call, position)
    yield from reversed(texts_before[len(calls)])


def _messages(call: Call, position: int) -> Iterator[Message]:
    if call.outcome is None:
        yield Message("call", call.arguments, call.name, call.id)
    elif call.is_outcome_only:
        yield call.outcome
    else:
        own_id = f"call {position}"  # The recorded one may be absent, or reused.
        yield Message("call", call.arguments, call.name, own_id)
        yield Message(call.outcome.role, call.outcome.value, call.name, own_id)


_Test = Callable[[Call, Call], bool]


def _same_tool(one: Call, other: Call) -> bool:
    """Whether neither their names nor their ids tell two calls apart."""
    if one.id is not None and other.id is not None and one.id != other.id:
        return False
    return one.name is None or other.name is None or one.name == other.name


def _same_id(one: Call, other: Call) -> bool:
    return one.id is not None and one.id == other.id and _same_tool(one, other)


def _same_arguments(one: Call, other: Call) -> bool:
    if not _same_tool(one, other):
        return False
    return one.is_outcome_only or other.is_outcome_only or one.arguments == other.arguments


def _find(call: Call, among: Sequence[Call], free: list[int], tests: list[_Test]) -> int | None:
    """The first of the `free` positions whose call passes a test. Earlier tests come first."""
    for test in tests:
        if test is _same_id and call.id is None:
            continue
        for position in free:
            if test(call, among[position]):
                return position
    return None


def _paired(known: Sequence[Call], more: Sequence[Call], tests: list[_Test]) -> dict[int, int]:
    """For each position in `more`, that of the same call in `known`, where there is one."""
    pairs: dict[int, int] = {}
    free = list(range(len(known)))
    for test in tests:
        for number, call in enumerate(more):
            if number in pairs:
                continue
            position = _find(call, known, free, [test])
            if position is not None:
                pairs[number] = position
                free.remove(position)
    return pairs


def _merged(known: Sequence[Call], more: Sequence[Call], pairs: dict[int, int]) -> list[Call]:
    """`known` in its order. A call that only `more` has goes before the next that both have."""
    completed = list(known)
    before: dict[int, list[Call]] = defaultdict(list)
    unplaced: list[Call] = []
    for number, call in enumerate(more):
        position = pairs.get(number)
        if position is None:
            unplaced.append(call)
        else:
            completed[position] = _combined(known[position], call)
            before[position] = unplaced
            unplaced = []
    merged = []
    for position, call in enumerate(completed):
        merged += before[position]
        merged.append(call)
    return merged + unplaced


def _combined(first: Call, second: Call) -> Call:
    """One call from two accounts of it. The first is preferred, but a failure is never lost."""
    outcome = first.outcome or second.outcome
    if _has_failed(second) and not _has_failed(first):
        outcome = second.outcome
    return Call(
        name=first.name or second.name,
        id=first.id or second.id,
        arguments=second.arguments if first.arguments is None else first.arguments,
        outcome=outcome,
        is_outcome_only=first.is_outcome_only and second.is_outcome_only,
    )


def _has_failed(call: Call) -> bool:
    return call.outcome is not None and call.outcome.role == "failure"
