"""What a provider is: a way to get one reply from a model."""

from abc import abstractmethod
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from pydantic import NonNegativeInt, PositiveFloat

from oloproof_core.contracts.options import Options


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    """`schema` is a JSON Schema for the reply; `settings` go to the server as they are."""

    model: str
    messages: list[dict[str, str]]
    schema: dict[str, Any] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelReply:
    """`finish_reason` is "stop", "length", "content_filter" or "refusal".

    `notes` tell the user how the request had to be adapted. The run records each once.
    """

    text: str
    finish_reason: str = "stop"
    input_tokens: int = 0
    output_tokens: int = 0
    notes: tuple[str, ...] = ()


class Provider(Options):
    """Makes one call to a model. Retries, rate limits, the cache and caps are the core's job.

    From `complete`, raise TransientError to be tried again, CaseError when only this request is
    at fault, and FatalError when no request can succeed.
    """

    name: ClassVar[str]
    """The name it is registered under. Part of a judge's identity."""
    cacheable: ClassVar[bool] = True

    requests_per_minute: PositiveFloat | None = None
    """A limit that all of a run's calls to this endpoint share."""
    retries: NonNegativeInt = 4
    """How often a call is tried again after a transient failure."""

    @abstractmethod
    def complete(self, request: ModelRequest) -> ModelReply | Awaitable[ModelReply]: ...

    @property
    def endpoint(self) -> str:
        """Where calls go. It keys the cache and the rate limit, so it must hold no secret."""
        return f"{self.name} {getattr(self, 'base_url', '')}".strip()

    def prepare(self) -> Self:
        """Called before the first case: raise ConfigError if, say, the key is not set."""
        return self
