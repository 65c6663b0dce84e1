"""Reading recorded conversations. A reader for another kind of log can build on these names."""

from oloproof_conversation.logs.messages import read_messages
from oloproof_conversation.logs.model import Message
from oloproof_conversation.logs.passages import read_passages
from oloproof_conversation.logs.payloads import answer_in, asked_in
from oloproof_conversation.logs.reader import LogReader, Recording
from oloproof_conversation.logs.transcript import Transcript
from oloproof_conversation.logs.usage import read_usage
from oloproof_conversation.logs.values import from_json

__all__ = [
    "LogReader",
    "Message",
    "Recording",
    "Transcript",
    "answer_in",
    "asked_in",
    "from_json",
    "read_messages",
    "read_passages",
    "read_usage",
]
