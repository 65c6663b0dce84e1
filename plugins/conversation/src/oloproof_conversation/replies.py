"""Reading what `chat` returns, by a log's rules, so that a replay reads like its recording."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from oloproof import CaseError, ConfigError
from oloproof_conversation.logs.messages import read_messages
from oloproof_conversation.logs.passages import read_passages
from oloproof_conversation.logs.transcript import Transcript
from oloproof_conversation.logs.usage import read_usage
from oloproof_conversation.logs.values import listed

_FORMS = 'Return text, {"answer": ..., "tool_calls": ...} or OpenAI-style messages'


class Reply(NamedTuple):
    answer: str | None
    tool_calls: list[dict[str, Any]]
    stop_reason: str | None
    order: list[dict[str, Any]] | None
    passages: list[dict[str, str]] | None
    usage: list[dict[str, Any] | None]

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
        return turn


def read_reply(reply: Any) -> Reply:
    if isinstance(reply, str):
        return Reply(reply, [], None, None, None, [])
    messages = [_message(item) for item in (reply if isinstance(reply, list) else [reply])]
    transcript = Transcript()
    try:
        transcript.extend(read_messages(messages))
        # The last turn, since some agents return the whole conversation.
        turn = transcript.artifact()["turns"][-1]
        # A copy, since the assistant may go on to change what a tool returned.
        calls = json.loads(json.dumps(turn.get("tool_calls", []), allow_nan=False))
    except ConfigError as error:
        raise CaseError(f"chat's reply, {error}") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise CaseError(f"chat's tool calls are not JSON data: {error}") from None
    # Not "stop_reason", which some APIs put on every message.
    ended = messages[-1].get("end_conversation") if messages else None
    reason = "the assistant ended it" if ended is True else str(ended) if ended else None
    last = messages[-1] if messages else {}
    passages = None if last.get("passages") is None else read_passages(last["passages"])
    usage = [read_usage(each) for each in listed(last.get("usage"))]
    return Reply(turn["answer"], calls, reason, turn.get("order"), passages, usage)


def _message(item: Any) -> Mapping[str, Any]:
    if hasattr(item, "model_dump"):  # as the message objects of model SDKs have
        item = item.model_dump()
    if not isinstance(item, Mapping):
        raise CaseError(f"chat returned {type(item).__name__}. {_FORMS}")
    if "answer" not in item and item.keys() & {"role", "type"}:
        return item
    if not item.keys() & {"answer", "content", "tool_calls", "end_conversation"}:
        raise CaseError(
            f"chat returned no answer, only the keys {list(item)!r:.100}. {_FORMS}; or, for an "
            "HTTP endpoint, give the path to one as its `answer`"
        )
    kept = {key: item.get(key) for key in ("tool_calls", "end_conversation", "passages", "usage")}
    return {"role": "assistant", "content": item.get("answer", item.get("content")), **kept}
