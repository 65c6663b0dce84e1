"""Naming a model behind a provider, for judges, simulated users and systems alike."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, NonNegativeFloat, PositiveInt

from oloproof_core.contracts.options import Options, located, mapping
from oloproof_core.contracts.provider import ModelReply, ModelRequest, Provider
from oloproof_core.errors import CaseError, ConfigError, suggest
from oloproof_core.extensions.building import build
from oloproof_core.judges.calling import ask_model
from oloproof_core.judges.defaults import SERVER_KEYS, with_defaults


class ChatModel(Options):
    """A model and its settings. Call `connect` before the run, and `reply` during it."""

    provider: Any = None
    """A registered name; or {type: NAME, ...} with the provider's options; or an instance."""
    model: str | None = None
    base_url: str | None = Field(default=None, repr=False)  # Either could hold a key by mistake.
    api_key_env: str | None = Field(default=None, repr=False)
    """The name of the environment variable that holds the key."""
    temperature: NonNegativeFloat | None = None
    max_tokens: PositiveInt | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    """Further fields for each request, sent as they are."""

    def connect(self, defaults: Mapping[str, Any] | None = None) -> Self:
        """A copy with `defaults` filled in and its provider ready, or a ConfigError."""
        with located("judge_defaults"):
            shared = ChatModel(**mapping(defaults or {}))
        own = {key: value for key, value in self._given().items() if value is not None}
        ready = self.model_copy(update=with_defaults(own, shared._given()))
        if ready.provider is None or not ready.model:
            absent = "provider" if ready.provider is None else "model"
            raise ConfigError(
                f'give it a "{absent}". `judge_defaults` or --{absent} sets one for all judges.'
            )
        return ready.model_copy(update={"provider": ready._provider().prepare()})

    def _given(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.model_fields_set}

    def _provider(self) -> Provider:
        provider = build("judge_providers", Provider, self.provider, **self._connection())
        for key, value in self._connection().items():
            if getattr(provider, key, None) != value and isinstance(self.provider, Provider):
                known = type(provider).model_fields
                hint = "Give it to the provider itself." if key in known else suggest(key, known)
                raise ConfigError(f'"{key}" cannot be set beside a provider instance. {hint}')
        return provider

    def _connection(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in SERVER_KEYS if getattr(self, key)}

    def request(
        self, messages: list[dict[str, str]], schema: dict[str, Any] | None = None
    ) -> ModelRequest:
        return ModelRequest(
            model=self.model or "",
            messages=messages,
            schema=schema,
            temperature=self.temperature,
            max_tokens=self.max_tokens,
            settings=self.settings,
        )

    async def reply(
        self,
        messages: list[dict[str, str]],
        schema: dict[str, Any] | None = None,
        role: str = "system",
    ) -> ModelReply:
        """A fresh reply, never a cached one. The run counts its tokens under `role`."""
        if not isinstance(self.provider, Provider):
            raise CaseError("call connect() on a ChatModel before reply()")
        return await ask_model(self.provider, self.request(messages, schema), role)
