"""The dialects against the vendors' own SDKs, so that a kind that they add shows up here."""

import re
from typing import Annotated, get_args, get_origin, get_type_hints

import pytest

from oloproof_conversation.logs import dialects
from oloproof_conversation.logs.messages import KNOWN_KEYS
from oloproof_conversation.replies import read_reply

REFUND = {"name": "refund", "arguments": {"order": 7}}
USED = {"model": "m", "input_tokens": 10, "output_tokens": 3, "cached_tokens": 4}


def members(union):
    if get_origin(union) is Annotated:
        return members(get_args(union)[0])
    if not get_args(union):
        return [union]
    return [member for each in get_args(union) for member in members(each)]


def kinds(*unions):
    """The values of "type" that the members of these unions have."""
    found = set()
    for union in unions:
        for member in members(union):
            if hasattr(member, "model_fields"):
                annotation = member.model_fields["type"].annotation
            else:
                annotation = get_type_hints(member)["type"]
            found.update(re.findall(r"'(.+?)'", str(annotation)))
    assert found
    return found


def test_openai():
    from openai.types import chat, responses

    items = kinds(responses.ResponseInputItemParam, responses.ResponseOutputItem)
    assert items - dialects.ITEMS.keys() == {"message"}
    parts = kinds(
        chat.ChatCompletionContentPartParam,
        chat.ChatCompletionContentPartRefusalParam,
        responses.ResponseInputContentParam,
        responses.response_output_message.Content,
    )
    assert parts - dialects.PARTS.keys() == set()
    assert set(get_args(chat.ChatCompletionRole)) - dialects.ROLES.keys() == set()
    assert chat.ChatCompletionMessage.model_fields.keys() - KNOWN_KEYS == set()
    assert kinds(chat.ChatCompletionMessageToolCallUnion) == {"function", "custom"}

    function = {"name": "refund", "arguments": '{"order": 7}'}
    message = {"role": "assistant", "content": "Yes"}
    message["tool_calls"] = [{"id": "c", "type": "function", "function": function}]
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    completion = chat.ChatCompletion(
        id="c",
        created=1,
        model="m",
        object="chat.completion",
        choices=[{"index": 0, "finish_reason": "tool_calls", "message": message}],
        usage=usage | {"prompt_tokens_details": {"cached_tokens": 4}},
    )
    text = {"type": "output_text", "text": "Yes", "annotations": []}
    response = responses.Response.model_construct(
        object="response",
        model="m",
        output=[
            {"type": "message", "role": "assistant", "content": [text]},
            {"type": "function_call", "call_id": "c", **function},
        ],
        usage={
            "input_tokens": 10,
            "output_tokens": 3,
            "input_tokens_details": {"cached_tokens": 4},
        },
    )
    assert_is_the_refund(completion)
    assert_is_the_refund(response)


def test_anthropic():
    from anthropic import types
    from anthropic.types import beta

    parts = kinds(
        types.ContentBlock,
        types.ContentBlockParam,
        beta.BetaContentBlock,
        beta.BetaContentBlockParam,
    )
    assert parts - dialects.PARTS.keys() == set()
    assert types.Message.model_fields.keys() - KNOWN_KEYS == set()

    use = {"type": "tool_use", "id": "t", "name": "refund", "input": {"order": 7}}
    usage = {"input_tokens": 5, "cache_read_input_tokens": 4, "cache_creation_input_tokens": 1}
    message = types.Message(
        id="m",
        type="message",
        role="assistant",
        model="m",
        content=[{"type": "text", "text": "Yes"}, use],
        usage=usage | {"output_tokens": 3},
    )
    assert_is_the_refund(message, used=USED | {"cache_write_tokens": 1})
    assert read_reply(message.content).turn == read_reply(message).turn


def test_gemini():
    from google.genai import types

    known = {"text", *dialects.KEYED_PARTS, *dialects.SILENT_KEYS}
    for name, field in types.Part.model_fields.items():
        assert {name, field.alias} <= known

    call = types.Part.from_function_call(name="refund", args={"order": 7})
    parts = [types.Part(text="hm", thought=True), types.Part(text="Yes"), call]
    response = types.GenerateContentResponse(
        model_version="m",
        candidates=[types.Candidate(content=types.ModelContent(parts))],
        usage_metadata=types.GenerateContentResponseUsageMetadata(
            prompt_token_count=10,
            cached_content_token_count=4,
            candidates_token_count=1,
            thoughts_token_count=2,
        ),
    )
    assert_is_the_refund(response)
    assert_is_the_refund(response.model_dump(mode="json", by_alias=True, exclude_none=True))

    # When the SDK runs a function itself, the usage covers only the last model call.
    failure = types.Part.from_function_response(name="refund", response={"error": "no"})
    history = [types.UserContent("Hi"), types.ModelContent(call), types.UserContent(failure)]
    response.automatic_function_calling_history = history
    reply = read_reply(response)
    assert (reply.tool_calls, reply.usage) == ([REFUND | {"error": "no"}, REFUND], [None, USED])


def test_bedrock():
    from botocore.loaders import Loader

    shapes = Loader().load_service_model("bedrock-runtime", "service-2")["shapes"]
    for shape in ("ContentBlock", "SystemContentBlock"):
        assert shapes[shape]["members"].keys() - dialects.KEYED_PARTS.keys() == {"text"}

    usage = {"inputTokens": 5, "outputTokens": 3}
    usage |= {"cacheReadInputTokens": 4, "cacheWriteInputTokens": 1}
    assert usage.keys() <= shapes["TokenUsage"]["members"].keys()
    use = {"toolUse": {"toolUseId": "t", "name": "refund", "input": {"order": 7}}}
    message = {"role": "assistant", "content": [{"text": "Yes"}, use]}
    response = {"output": {"message": message}, "usage": usage, "modelId": "m"}
    assert_is_the_refund(response, used=USED | {"cache_write_tokens": 1})


def test_ollama():
    import ollama

    assert ollama.Message.model_fields.keys() - KNOWN_KEYS == set()
    message = ollama.Message(role="assistant", content="Yes", tool_calls=[{"function": REFUND}])
    response = ollama.ChatResponse(
        model="m", done=True, message=message, prompt_eval_count=10, eval_count=3
    )
    assert_is_the_refund(response, {"model": "m", "input_tokens": 10, "output_tokens": 3})


def test_langchain():
    from langchain_core import messages
    from langchain_core.load import dumpd

    assert kinds(messages.ContentBlock) - dialects.PARTS.keys() == {"non_standard"}
    for kind in members(messages.AnyMessage):
        assert kind.model_fields.keys() - KNOWN_KEYS == set()

    usage = {"input_tokens": 10, "output_tokens": 3, "total_tokens": 13}
    keys = {
        "tool_calls": [{"name": "refund", "args": {"order": 7}, "id": "c"}],
        "usage_metadata": usage | {"input_token_details": {"cache_read": 4}},
        "response_metadata": {"model_name": "m"},
    }
    for message in (messages.AIMessage("Yes", **keys), messages.AIMessageChunk("Yes", **keys)):
        state = [messages.HumanMessage("a"), message, messages.HumanMessage("b"), message]
        assert_is_the_refund(message)
        assert_is_the_refund({"messages": state})
        assert_is_the_refund(dumpd(state))
        assert_is_the_refund(messages.messages_to_dict(state))


@pytest.mark.parametrize(
    "cached", [{"cachedInputTokens": 4}, {"inputTokenDetails": {"cacheReadTokens": 4}}]
)
def test_vercel_s_result_is_counted_over_all_its_steps(cached):
    use = {"type": "tool-call", "toolCallId": "c", "toolName": "refund", "input": {"order": 7}}
    message = {"role": "assistant", "content": [{"type": "text", "text": "Yes"}, use]}
    result = {
        "finishReason": "tool-calls",
        "response": {"modelId": "m", "messages": [message]},
        "usage": {"inputTokens": 1, "outputTokens": 1},
        "totalUsage": {"inputTokens": 10, "outputTokens": 3, **cached},
    }
    assert_is_the_refund(result)


def assert_is_the_refund(response, used=USED):
    reply = read_reply(response)
    order = [{"text": "Yes"}, {"call": 0}]
    assert reply.turn == {"answer": "Yes", "tool_calls": [REFUND], "order": order}
    assert reply.usage == [used]
