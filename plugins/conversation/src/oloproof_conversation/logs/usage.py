"""What one call to a model used, from each vendor's way of counting it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from oloproof.plugin import lookup
from oloproof_conversation.logs.values import as_plain, from_cell, read_number


class _Names(NamedTuple):
    """Where a vendor keeps each count."""

    input: str
    output: str
    cached: tuple[str, ...] = ()
    """Places for the tokens that were read from a cache. The first that has any counts."""
    written: tuple[str, ...] = ()
    """The same, for those that were written to it."""
    more_input: tuple[str, ...] = ()
    """Counts that the vendor leaves out of `input`."""
    more_output: tuple[str, ...] = ()


_VENDORS = (
    # Our own names, which OpenAI's Responses, LangChain and Anthropic share.
    _Names(
        "input_tokens",
        "output_tokens",
        cached=(
            "cached_tokens",
            "input_tokens_details.cached_tokens",
            "input_token_details.cache_read",
            "cache_read_input_tokens",
            "cache_read_tokens",
        ),
        written=(
            "cache_write_tokens",
            "input_tokens_details.cache_write_tokens",
            "input_token_details.cache_creation",
            "cache_creation_input_tokens",
        ),
        more_input=("cache_read_input_tokens", "cache_creation_input_tokens"),
    ),
    # OpenAI's Chat Completions, and gateways that add Anthropic's names to it
    _Names(
        "prompt_tokens",
        "completion_tokens",
        cached=("prompt_tokens_details.cached_tokens", "cache_read_input_tokens"),
        written=("prompt_tokens_details.cache_write_tokens", "cache_creation_input_tokens"),
    ),
    # Gemini, over REST and in its Python SDK
    _Names(
        "promptTokenCount",
        "candidatesTokenCount",
        cached=("cachedContentTokenCount",),
        more_input=("toolUsePromptTokenCount",),
        more_output=("thoughtsTokenCount",),
    ),
    _Names(
        "prompt_token_count",
        "candidates_token_count",
        cached=("cached_content_token_count",),
        more_input=("tool_use_prompt_token_count",),
        more_output=("thoughts_token_count",),
    ),
    # Bedrock's Converse, and Vercel's AI SDK from version 5
    _Names(
        "inputTokens",
        "outputTokens",
        cached=("cacheReadInputTokens", "inputTokenDetails.cacheReadTokens", "cachedInputTokens"),
        written=("cacheWriteInputTokens", "inputTokenDetails.cacheWriteTokens"),
        more_input=("cacheReadInputTokens", "cacheWriteInputTokens"),
    ),
    # Vercel's AI SDK before that
    _Names("promptTokens", "completionTokens"),
    # Ollama
    _Names("prompt_eval_count", "eval_count"),
)
_TOTAL = ("total_tokens", "totalTokens", "totalTokenCount", "total_token_count")
# LangChain may count the tokens written to a cache only by how long they are kept.
_WRITTEN_BY_LIFETIME = (
    "input_token_details.ephemeral_5m_input_tokens",
    "input_token_details.ephemeral_1h_input_tokens",
)


def read_usage(usage: Any, model: Any = None) -> dict[str, Any] | None:
    """One model call's usage, in our own names. None if it has neither a count nor a cost.

    The keys are `model`, `input_tokens` (the cached ones included), `output_tokens` (reasoning
    included), `cached_tokens`, `cache_write_tokens` and `cost`. An unknown one is left out.

    Args:
        usage: The usage object of any vendor whose messages are read, or one in our own names.
        model: The model's name, where the usage does not hold it.

    Example:
        >>> read_usage({"prompt_tokens": 9, "completion_tokens": 2}, "gpt-4.1")
        {'input_tokens': 9, 'output_tokens': 2, 'model': 'gpt-4.1'}
    """
    usage = as_plain(from_cell(usage))
    if not isinstance(usage, Mapping):
        return None
    call: dict[str, Any] = {}
    for names in _VENDORS:
        call = _counts(usage, names)
        if call:
            break
    cost = _amount(usage, "cost")
    if cost is not None:
        call["cost"] = cost
    if not call:
        return None
    model = usage.get("model") or model
    if isinstance(model, str) and model:
        call["model"] = model
    return call


def _counts(usage: Mapping[str, Any], names: _Names) -> dict[str, Any]:
    counts = {}
    given = _amount(usage, names.input)
    output = _amount(usage, names.output)
    if given is not None:
        counts["input_tokens"] = int(given) + _sum(usage, names.more_input)
    if output is not None:
        counts["output_tokens"] = int(output) + _sum(usage, names.more_output)
    if given is None:
        return counts
    cached = _first(usage, names.cached)
    written = _first(usage, names.written) or _sum(usage, _WRITTEN_BY_LIFETIME)
    surplus = _first(usage, _TOTAL) - sum(counts.values())
    cache = cached + written
    if cache > counts["input_tokens"] or cache == surplus:  # So this source counts it apart.
        counts["input_tokens"] += cache
        surplus -= cache
    if output is not None and surplus > 0:  # Gemini and xAI count reasoning only in the total.
        counts["output_tokens"] += surplus
    if cached:
        counts["cached_tokens"] = cached
    if written:
        counts["cache_write_tokens"] = written
    return counts


def _sum(usage: Mapping[str, Any], paths: tuple[str, ...]) -> int:
    return sum(int(_amount(usage, path) or 0) for path in paths)


def _first(usage: Mapping[str, Any], paths: tuple[str, ...]) -> int:
    for path in paths:
        count = _amount(usage, path)
        if count:
            return int(count)
    return 0


def _amount(usage: Mapping[str, Any], path: str) -> float | None:
    """The number at a path. Anything but a number of zero or more is not known."""
    try:
        number = read_number(lookup(usage, path))
    except KeyError:
        return None
    if number is None or number < 0:
        return None
    return number
