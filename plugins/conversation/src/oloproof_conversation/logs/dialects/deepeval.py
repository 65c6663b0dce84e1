"""DeepEval's turns, which list the tools and passages that an answer drew on."""

from collections.abc import Mapping
from typing import Any

from oloproof_conversation.logs.calls import (
    as_object,
    call,
    finished_call,
    read_calls,
    says_it_failed,
)
from oloproof_conversation.logs.dialects.base import Dialect
from oloproof_conversation.logs.dialects.common import read_retrieved
from oloproof_conversation.logs.model import Message
from oloproof_conversation.logs.values import as_plain, first_name, listed


def _mcp_calls(items: Any) -> list[Message]:
    """Uses of an MCP server's tools, prompts or resources. A resource is named by its URI."""
    messages = []
    for item in map(as_object, listed(items)):
        made = call(first_name(item, "name", "uri"), item.get("args"), None)
        result = as_plain(item.get("result"))
        failed = False
        if isinstance(result, Mapping) and "content" in result:
            failed = says_it_failed(result)
            result = result["content"]
        messages += finished_call(made, result, failed)
    return messages


DEEPEVAL = Dialect(
    name="DeepEval",
    keys_before_text={
        "retrieval_context": read_retrieved,
        "retrievalContext": read_retrieved,
        "tools_called": read_calls,
        "toolsCalled": read_calls,
        "mcp_tools_called": _mcp_calls,
        "mcp_prompts_called": _mcp_calls,
        "mcp_resources_called": _mcp_calls,
    },
)
