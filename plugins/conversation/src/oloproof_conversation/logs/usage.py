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
        more_input=("cache_read_input_tokens", "cache_creation_input_tokens"),
    ),
    # OpenAI's Chat Completions
    _Names("prompt_tokens", "completion_tokens", cached=("prompt_tokens_details.cached_tokens",)),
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
        more_input=("cacheReadInputTokens", "cacheWriteInputTokens"),
    ),
    # Vercel's AI SDK before that
    _Names("promptTokens", "completionTokens"),
    # Ollama
    _Names("prompt_eval_count", "eval_count"),
)


def read_usage(usage: Any, model: Any = None) -> dict[str, Any] | None:
    """One model call's usage, in our own names. None if it has neither a count nor a cost.

    The keys are `model`, `input_tokens` (the cached ones included), `output_tokens` (reasoning
    included), `cached_tokens` and `cost`. One that is not known is left out.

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
    sides = (
        ("input_tokens", names.input, names.more_input),
        ("output_tokens", names.output, names.more_output),
    )
    for key, path, more_paths in sides:
        count = _amount(usage, path)
        if count is not None:
            more = sum(_amount(usage, more_path) or 0 for more_path in more_paths)
            counts[key] = int(count + more)
    for path in names.cached:
        cached = _amount(usage, path)
        if cached and cached <= counts.get("input_tokens", 0):
            counts["cached_tokens"] = int(cached)
            break
    return counts


def _amount(usage: Mapping[str, Any], path: str) -> float | None:
    """The number at a path. Anything but a number of zero or more is not known."""
    try:
        number = read_number(lookup(usage, path))
    except KeyError:
        return None
    if number is None or number < 0:
        return None
    return number
