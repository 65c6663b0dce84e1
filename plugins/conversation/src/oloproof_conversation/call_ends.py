"""How a tool call ended. Logs, traces, streams and adapters all leave that to this module."""

import re
from collections.abc import Mapping
from typing import Any, Literal, get_args

from oloproof.plugin import as_text

End = Literal["succeeded", "failed", "never_ran", "unknown"]
ENDS: tuple[End, ...] = get_args(End)

# After any of these, the tool may have done its work although no reply came.
_LOST_REPLY = re.compile(
    r"timed?[ _-]?out|deadline[ _]?exceeded|bad gateway|socket hang up|broken[ _]?pipe"
    r"|connection[ _]?(was )?(reset|aborted|closed|lost|dropped|error)|disconnected"
    r"|econnreset|econnaborted|cancelled_?error|read_?error|remote_protocol_error"
    r"|\bno (response|reply)\b|\b(response|reply) was lost|\blost (response|reply|connection)"
    # http.client, requests, urllib3, httpx, aiohttp and anyio
    r"|(closed|dropped) (the )?connection|connection broken|forcibly closed|incomplete ?read"
    r"|(protocol|write|payload|clientos|chunkedencoding|resource|eof)error|badstatusline"
    r"|ended prematurely|payload is not completed|unexpected[ _]eof|\beof occurred"
    # Node's http and fetch, and axios
    r"|\bepipe\b|und_err_socket|(other side|socket) closed|premature[ _]close|fetch failed"
    r"|(^|error: )(terminated|aborted)$|aborterror|(operation|request) (was )?aborted"
    r"|network ?error|\b(http|status( code)?):? 50[24]\b",
    re.IGNORECASE,
)
# How frameworks and MCP servers word a tool's exception, and how Python prints one.
_SAYS_ERROR = re.compile(
    r"\s*(\[?error\s*[:\]]|[\w.]{0,80}(error|exception)(:|\(['\"])|traceback \(most recent"
    r"|(an )?error (occurred )?(while |when )?(executing|calling|invoking|running)\b"
    r"|mcp error\b|tool (call|execution) failed|<tool_use_error>)",
    re.IGNORECASE,
)
_NOT_APPROVED = re.compile(r"\b(call|execution) was (not approved|denied)", re.IGNORECASE)


def end_of(call: Mapping[str, Any]) -> End:
    """The end of a call that is written as in `conversation/v1`."""
    error = error_of(call)
    if error is None and _is_an_error(call.get("result")):
        error = as_text(call["result"])
    stated: End | None = call.get("outcome")
    if stated is not None and (error is None or stated != "succeeded"):
        return stated
    if error is None:
        return "succeeded" if "result" in call else "unknown"
    if _LOST_REPLY.search(error):
        return "unknown"
    return "never_ran" if _NOT_APPROVED.search(error) else "failed"


def _is_an_error(result: Any) -> bool:
    """Many tools return their errors, so that the model can read them."""
    if isinstance(result, Mapping):
        stated = result.get("success", result.get("ok"))
        if isinstance(stated, bool):
            return not stated
        return result.get("status") == "error" or bool(result.get("error"))
    return isinstance(result, str) and _SAYS_ERROR.match(result) is not None


def error_of(call: Mapping[str, Any]) -> str | None:
    """A call's error. MCP gives one as a result with `isError`."""
    error: str | None = call.get("error")
    result = call.get("result")
    if error is not None or not isinstance(result, Mapping):
        return error
    if result.get("isError") is not True and result.get("is_error") is not True:
        return None
    content = result.get("content")
    parts = content if isinstance(content, list) else []
    texts = [str(part["text"]) for part in parts if isinstance(part, Mapping) and "text" in part]
    return "\n".join(texts) or as_text(result)


def settled(call: Mapping[str, Any]) -> dict[str, Any]:
    """A call as it is stored: any error under "error", and "outcome" only if it adds to that."""
    stored = {key: value for key, value in call.items() if key != "outcome"}
    error = error_of(call)
    if error is not None:
        stored.pop("result", None)
        stored["error"] = error
    if end_of(call) != end_of(stored):
        stored["outcome"] = end_of(call)
    return stored
