"""Finding the tokens that a reply says it used, under any common vendor's names."""

from typing import Any

from oloproof.plugin import Usage
from oloproof_http_system.paths import first_at

_HOLDERS = ("usage", "usageMetadata", "usage_metadata")
_INPUT = (
    "prompt_tokens",
    "input_tokens",
    "promptTokens",
    "inputTokens",
    "promptTokenCount",
    "prompt_eval_count",
)
_OUTPUT = (
    "completion_tokens",
    "output_tokens",
    "completionTokens",
    "outputTokens",
    "candidatesTokenCount",
    "eval_count",
)
_TOTAL = ("total_tokens", "totalTokens", "totalTokenCount")
_CACHE_READ = ("cache_read_input_tokens", "cacheReadInputTokens")
_CACHE_WRITTEN = ("cache_creation_input_tokens", "cacheWriteInputTokens")
_CACHED = (
    "prompt_tokens_details.cached_tokens",
    "cached_tokens",
    "input_tokens_details.cached_tokens",
    "input_token_details.cache_read",
    "inputTokenDetails.cacheReadTokens",
    "cachedInputTokens",
    "cachedContentTokenCount",
    *_CACHE_READ,
)
_WRITTEN_TO_CACHE = (
    "prompt_tokens_details.cache_write_tokens",
    "cache_write_tokens",
    "input_tokens_details.cache_write_tokens",
    "input_token_details.cache_creation",
    "inputTokenDetails.cacheWriteTokens",
    *_CACHE_WRITTEN,
)


def usage_in(reply: Any) -> Usage | None:
    """The usage in a reply's data, or None unless it gives both input and output tokens."""
    if not isinstance(reply, dict):
        return None
    counts = first_at(reply, *_HOLDERS) or reply  # Ollama's are at the top level.
    read = _count(counts, _INPUT)
    output = _count(counts, _OUTPUT)
    if read is None or output is None:
        return None
    if "prompt_tokens" not in counts:  # Anthropic and Bedrock leave the cache out of the input.
        read += _count(counts, _CACHE_READ) or 0
        read += _count(counts, _CACHE_WRITTEN) or 0
    cached = _count(counts, _CACHED) or 0
    cache_written = _count(counts, _WRITTEN_TO_CACHE) or 0
    if cached + cache_written > read:  # So this server counts its cache apart too.
        read += cached + cache_written
    total = _count(counts, _TOTAL) or 0
    model = first_at(reply, "usage.model", "model", "modelVersion", "response_metadata.model_name")
    return Usage(
        model=model if isinstance(model, str) else None,
        input_tokens=read,
        output_tokens=max(output, total - read),  # Reasoning may be only in the total.
        cached_tokens=cached,
        cache_write_tokens=cache_written,
        cost=_amount(counts.get("cost")),
    )


def holds_usage(data: Any) -> bool:
    """Whether there is usage anywhere in some data, as in one of an agent's messages."""
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            if usage_in(value):
                return True
            waiting.extend(value.values())
        elif isinstance(value, list):
            waiting.extend(value)
    return False


def _count(counts: Any, names: tuple[str, ...]) -> int | None:
    amount = _amount(first_at(counts, *names))
    return None if amount is None else int(amount)


def _amount(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value < 2**53 else None
