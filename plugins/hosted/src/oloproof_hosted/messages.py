"""Translating between Oloproof's messages and replies and pydantic-ai's."""

from pydantic_ai import messages as ai

from oloproof import CaseError
from oloproof.plugin import ModelReply


def as_messages(messages: list[dict[str, str]]) -> list[ai.ModelMessage]:
    """A chat's messages, as pydantic-ai takes them."""
    translated: list[ai.ModelMessage] = []
    for message in messages:
        text = message["content"].encode(errors="replace").decode()  # A lone surrogate becomes "?".
        if message["role"] == "assistant":
            translated.append(ai.ModelResponse([ai.TextPart(text)]))
        elif message["role"] in ("system", "developer"):
            translated.append(ai.ModelRequest([ai.SystemPromptPart(text)]))
        else:
            translated.append(ai.ModelRequest([ai.UserPromptPart(text)]))
    return translated


def as_reply(response: ai.ModelResponse) -> ModelReply:
    """A model's reply, without its thinking. Raises CaseError if it is not known to be finished."""
    own_reason = (response.provider_details or {}).get("finish_reason")
    if response.finish_reason not in ("stop", "length", "content_filter"):
        reason = own_reason or response.finish_reason or "none"
        raise CaseError(f"the model did not finish its reply (finish reason {reason})")
    texts = [part.content for part in response.parts if isinstance(part, ai.TextPart)]
    return ModelReply(
        text="".join(texts),
        finish_reason="refusal" if own_reason == "refusal" else response.finish_reason,
        input_tokens=response.usage.input_tokens,
        output_tokens=response.usage.output_tokens,
        cached_tokens=response.usage.cache_read_tokens,
        cache_write_tokens=response.usage.cache_write_tokens,
    )
