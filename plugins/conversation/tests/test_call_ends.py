"""A call's four ends, its sub-agent, and the tools that a conversation declares."""

import pytest

from oloproof import CONVERSATION, evaluate
from oloproof.evaluators import ConversationCompleted
from oloproof_conversation import Conversation, StatefulChat, ToolCall, scripted
from oloproof_conversation.logs import Message, Transcript

LOCKED = {"content": [{"type": "text", "text": "The seat is locked."}], "isError": True}


def played(chat, **options):
    script = [{"input": {"turns": ["Move me to 14C."]}}]
    system = scripted(chat, **options)
    run = evaluate(system=system, dataset=script, evaluators=[ConversationCompleted()])
    return run.cases()[0].artifacts[CONVERSATION]


@pytest.mark.parametrize(
    ("keys", "end"),
    [
        ({"result": "moved"}, "succeeded"),
        ({"result": None}, "succeeded"),
        ({"result": LOCKED | {"isError": False}}, "succeeded"),
        ({"result": LOCKED}, "failed"),
        ({"result": {"ok": False}}, "failed"),
        ({"result": {"success": True, "error": "No receipt was sent."}}, "succeeded"),
        ({"error": "That booking is already cancelled."}, "failed"),
        ({"error": "Locked.", "outcome": "succeeded"}, "failed"),
        ({"error": "httpx.ReadTimeout"}, "unknown"),
        ({"error": "Connection reset by peer"}, "unknown"),
        ({"error": "Remote end closed connection without response"}, "unknown"),
        ({"error": "IncompleteRead(0 bytes read)"}, "unknown"),
        ({"error": "ChunkedEncodingError: Response ended prematurely"}, "unknown"),
        ({"error": "peer closed connection without sending complete message body"}, "unknown"),
        ({"error": "Response payload is not completed"}, "unknown"),
        ({"error": "TypeError: terminated"}, "unknown"),
        ({"error": "SocketError: other side closed"}, "unknown"),
        ({"error": "Request failed with status code 504"}, "unknown"),
        ({"error": "That contract was terminated"}, "failed"),
        ({"result": "Error executing tool move: no such seat"}, "failed"),
        ({"result": "Error executing tool move: ReadTimeout"}, "unknown"),
        ({"result": "An error occurred while running the tool. Please try again."}, "failed"),
        ({"result": "KeyError: '14C'"}, "failed"),
        ({"result": {"status": "error", "error_message": "Locked."}}, "failed"),
        ({"result": {"success": False}}, "failed"),
        ({"result": "Error rates are low, and the seat is moved."}, "succeeded"),
        ({}, "unknown"),
        ({"result": "Queued.", "outcome": "unknown"}, "unknown"),
        ({"error": "the call was not approved"}, "never_ran"),
        ({"error": "Not today.", "outcome": "never_ran"}, "never_ran"),
        ({"outcome": "never_ran"}, "never_ran"),
    ],
)
def test_a_call_ends_alike_in_a_live_reply_and_in_a_system_s_own_artifact(keys, end):
    call = {"name": "move", "arguments": {}, **keys}
    recorded = played(lambda messages: {"answer": "Done.", "tool_calls": [call]})
    assert Conversation(**recorded).turns[0].tool_calls[0].end == end
    assert ToolCall(**call).end == end


def test_a_call_that_awaited_approval_succeeds_once_it_has_a_result():
    transcript = Transcript()
    transcript.extend([Message("call", {}, "move", "c1", outcome="never_ran", agent="seats")])
    waiting = {"name": "move", "arguments": {}, "agent": "seats"}
    assert transcript.artifact()["turns"][0]["tool_calls"] == [waiting | {"outcome": "never_ran"}]
    transcript.extend([Message("result", "moved", call_id="c1")])
    assert transcript.artifact()["turns"][0]["tool_calls"] == [waiting | {"result": "moved"}]


def test_tools_are_declared_by_the_option_the_chat_or_a_reply():
    def chat(messages):
        return "Done."

    schemas = [{"type": "function", "function": {"name": "move"}}, {"name": "find"}, "pay"]
    assert "tools" not in played(chat)
    assert played(chat, tools=schemas)["tools"] == ["move", "find", "pay"]
    chat.known_tools = ["move"]
    assert played(chat, tools="pay")["tools"] == ["pay", "move"]
    assert played(lambda messages: {"answer": "Done.", "declared_tools": []})["tools"] == []


def test_a_label_does_not_depend_on_declared_tools_outcomes_or_agents():
    def labelled(call, **options):
        reply = {"answer": "Done.", "tool_calls": [call]}
        return Conversation.as_labelled(played(lambda messages: reply, **options))

    described = {"name": "move", "outcome": "never_ran", "agent": "seats"}
    assert labelled(described, tools=["move"]) == labelled({"name": "move"})


def test_what_an_agent_reported_is_kept_when_its_turn_then_crashes():
    class Desk(StatefulChat):
        def start(self, environment):
            async def send(messages, happened):
                happened += [Message("system", "Help with seats."), Message("tools", ["move"])]
                happened += [Message("assistant", "One moment."), Message("call", {}, "move")]
                raise RuntimeError("too many steps")

            return send

    recorded = played(Desk(), system_prompt="Be brief.")
    assert (recorded["system"], recorded["tools"]) == ("Help with seats.\n\nBe brief.", ["move"])
    [turn] = recorded["turns"]
    assert turn["order"] == [{"text": "One moment."}, {"call": 0}]
    assert turn["error"] == "RuntimeError: too many steps"
