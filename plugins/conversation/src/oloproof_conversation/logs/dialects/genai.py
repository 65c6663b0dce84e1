"""Messages as OpenTelemetry's conventions for generative AI write them."""

from oloproof_conversation.logs.calls import call, outcome, says_it_failed
from oloproof_conversation.logs.dialects.base import Dialect, Item
from oloproof_conversation.logs.dialects.common import read_media
from oloproof_conversation.logs.model import Message
from oloproof_conversation.logs.values import first_name, first_value


def _server_call(part: Item) -> list[Message]:
    # LangChain has a part of the same name, with "args".
    arguments = first_value(part, "server_tool_call", "arguments", "args")
    return [call(first_name(part, "name"), arguments, first_name(part, "id"))]


def _result(part: Item) -> list[Message]:
    value = first_value(part, "response", "result", "content", "server_tool_call_response")
    return [outcome(value, says_it_failed(part), first_name(part, "name"), first_name(part, "id"))]


GENAI = Dialect(
    name="OpenTelemetry GenAI",
    parts={"blob": read_media, "server_tool_call": _server_call, "uri": read_media},
    results={"server_tool_call_response": _result, "tool_call_response": _result},
    silent_keys=("finish_reason",),
)
