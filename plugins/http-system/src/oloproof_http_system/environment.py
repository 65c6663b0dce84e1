"""The environment `http`: a world that three requests set up, read and end."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any, Self

from pydantic import ValidationInfo, field_validator, model_validator

from oloproof import CaseError, ConfigError, FatalError
from oloproof.plugin import Options, as_text, shared
from oloproof_http_system.client import Client
from oloproof_http_system.request import Request
from oloproof_http_system.session import current_session

_USUAL_METHODS = {"open": "POST", "state": "GET", "close": "DELETE"}


class HttpEnvironment(Options):
    """A world behind HTTP. Each request is a URL, or has the options of the system `http`.

    Args:
        open: Sets up a world. Later requests, and an `http` chat, have its reply as
            {{ environment }}.
        state: Its reply is the state that the conversation left.
        close: Ends the world, however the conversation ended.

    Example:
        world = "http://localhost:8000/worlds/{{ session_id }}"
        scripted(chat, environment=HttpEnvironment(open=world, state=world, close=world))
    """

    open: Request | None = None
    state: Request | None = None
    close: Request | None = None

    @field_validator("open", "state", "close", mode="before")
    @classmethod
    def _a_request(cls, given: Any, info: ValidationInfo) -> Any:
        options = {"url": given} if isinstance(given, str) else given
        if not isinstance(options, dict):
            return given
        method = "POST" if "body" in options else _USUAL_METHODS[str(info.field_name)]
        return Request(**{"method": method, **options})

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.open or self.state or self.close):
            raise ConfigError("give it at least one of the requests open, state and close.")
        return self

    def prepare(self) -> Self:
        """Check the addresses and the environment variables, without sending anything."""
        for step in _USUAL_METHODS:
            request = getattr(self, step)
            try:
                if request:
                    Client(request)
            except ConfigError as error:
                raise ConfigError(f"{step}, {error}") from None
        return self

    def check_case(self, input: Any) -> None:
        """Refuse, before the run, a case that a request cannot be filled from."""
        for request in filter(None, (self.open, self.state, self.close)):
            request.check_case(input)

    @asynccontextmanager
    async def __call__(self, input: Any) -> AsyncIterator["HttpWorld | None"]:
        """A world for one attempt at a case."""
        with self._alone_in_its_world(input):
            if self.open:
                opened = await Client.of_this_run(self.open, needs_a_reply=False).ask(input)
                current_session().environment = opened.output
            try:
                yield HttpWorld(self.state, input) if self.state else None
            finally:
                if self.close:
                    await Client.of_this_run(self.close, needs_a_reply=False).clean_up(input)

    @contextmanager
    def _alone_in_its_world(self, input: Any) -> Iterator[None]:
        """Stop the run if two cases are in one world, where each would see the other's work."""
        request = self.state or self.open or self.close
        assert request is not None
        paths = request.placeholders
        if request.cookies or any(path.startswith("environment") for path in paths):
            yield  # The server has told the worlds apart.
            return
        world = repr(Client.of_this_run(request).filled(input))
        in_use: set[str] = shared(HttpEnvironment, set)
        if world in in_use:
            raise FatalError(
                "environment: two cases at once would share one world. Put {{ session_id }} in "
                "its requests and the chat's, or set `concurrency` to 1."
            )
        in_use.add(world)
        try:
            yield
        finally:
            in_use.remove(world)


@dataclass(frozen=True)
class HttpWorld:
    """What an HttpEnvironment gives a conversation."""

    request: Request
    input: Any

    async def state(self) -> Any:
        """The world as it is now."""
        answer = await Client.of_this_run(self.request).ask(self.input)
        if not isinstance(answer.output, dict | list):
            raise CaseError(f"the reply is no JSON object or list: {as_text(answer.output):.100}")
        return answer.output
