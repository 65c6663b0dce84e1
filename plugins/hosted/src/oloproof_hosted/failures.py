"""What an SDK's error means: wait, lose this case, or stop the run."""

from collections.abc import Callable
from contextlib import suppress

from pydantic_ai import exceptions as ai

from oloproof import CaseError, FatalError, OloproofError, TransientError
from oloproof.http import Keys, is_transient
from oloproof.plugin import as_text, lookup

Explain = Callable[[BaseException], OloproofError | None]
"""A function that gives Oloproof's error for one that it knows, and otherwise None."""

# The errors that every other request would get too, each with its next step.
_LASTING = {
    ai.ModelQuotaExceededError: "The account has no credit or quota left: add some",
    ai.ModelAuthenticationError: "Check the credentials, and that they may use this model",
    ai.ModelNotFoundError: "Check `model`, and that it is offered in this `region`",
    ai.UserError: "Check `model` and `settings`",
}


def failure(error: Exception, model: str, keys: Keys, explain: Explain | None) -> OloproofError:
    """Oloproof's error for one that an SDK or pydantic-ai raised."""
    known = _known_cause(error, explain)
    if known:
        return known
    message = keys.excerpt(message_of(error)) or type(error).__name__
    said = f"{model}: {message}"
    if isinstance(error, ai.ModelHTTPError):
        said = f"HTTP {error.status_code} from {said}"

    for kind, next_step in _LASTING.items():
        if isinstance(error, kind):
            return FatalError(f"{said}. {next_step}.")
    if "on-demand throughput" in message:  # Bedrock's 400 for a newer model's bare id
        return FatalError(f"{said}. Name an inference profile, such as us.{model}.")
    if isinstance(error, ai.ModelContextWindowExceededError):
        return CaseError(f"the prompt is too long for the model: use a larger one. {said}")
    if not isinstance(error, ai.ModelAPIError):
        return CaseError(f"the reply cannot be read. {said}")
    if _may_pass(error):
        return TransientError(said, error.retry_after)
    if "content filtering" in message.lower():
        cause = "the server blocked the prompt or its reply (content_filter)"
        return CaseError(f"{cause}: use another `model`. {said}")
    return CaseError(said)


def message_of(error: Exception) -> str:
    """The server's own words, without the request ids that would make each cause unique."""
    body = getattr(error, "body", None)
    for path in ("error.message", "Error.Message", "message"):
        with suppress(KeyError):
            return as_text(lookup(body, path) or "")
    return as_text(body) if body else str(error)


def _known_cause(error: BaseException | None, explain: Explain | None) -> OloproofError | None:
    """An error from our own transport or from signing in, which the SDKs wrap in theirs."""
    while error is not None:
        if isinstance(error, OloproofError):
            return error
        explained = explain(error) if explain else None
        if explained:
            return explained
        error = error.__cause__
    return None


def _may_pass(error: ai.ModelAPIError) -> bool:
    if isinstance(error, ai.ModelUnavailableError | ai.ModelConnectionError):
        advice = getattr(error, "headers", None)
        return is_transient(503, advice)
    return isinstance(error, ai.ModelHTTPError) and is_transient(error.status_code, error.headers)
