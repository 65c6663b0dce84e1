"""HttpSystem, and the checks on its options."""

import re
from typing import Any, Literal, Self

from pydantic import (
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    field_validator,
    model_validator,
)

from oloproof import ConfigError, FatalError
from oloproof.http import HEADER_NAME, HEADER_VALUE
from oloproof.plugin import System, shared
from oloproof_http_system.client import Client
from oloproof_http_system.streams.custom import StreamFormat
from oloproof_http_system.template import PLACEHOLDER

_MISWRITTEN_VARIABLE = re.compile(r"(^| )\$[A-Z_][A-Z0-9_]*$|\$\{\{")  # $NAME or ${{ NAME }}
_JSON_IN_A_STRING = re.compile(r'\s*(\{\s*"|\[)')


class HttpSystem(System):
    """A system behind an HTTP endpoint: it is sent each case's input, and its reply is the output.

    In `url`, `headers` and `body`, {{ path }} is a value from the input. In `url` and `headers`,
    ${NAME} is an environment variable.

    Args:
        url: Where requests go.
        method: POST, PUT, PATCH or GET.
        headers: Sent with every request.
        body: A template for the JSON that is sent. By default, the input itself.
        answer: The path of the output in the reply. By default, all of it.
        stream: The path of the text in each event, for a stream of no known vendor. Or
            {text, event, end}.
        cookies: Whether to keep cookies from one turn of a conversation to the next.
        timeout: Seconds for each attempt.
        retries: Further attempts after a passing failure.
        requests_per_minute: A limit that all calls to this host share.

    Example:
        bot = HttpSystem(
            "https://bot.example.com/ask",
            headers={"Authorization": "Bearer ${BOT_TOKEN}"},
            body={"query": "{{ question }}"},
            answer="result.text",
        )
    """

    shorthand = "url"

    name: str = "http"
    url: str = Field(repr=False)
    method: Literal["POST", "PUT", "PATCH", "GET"] = "POST"
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    """Such as {Authorization: "Bearer ${BOT_TOKEN}"}."""
    body: JsonValue = Field(default=None, repr=False)
    """A template for the JSON that is sent. By default, the input itself."""
    answer: str | None = None
    """The path of the output in the reply, such as choices.0.message. By default, all of it."""
    timeout: PositiveFloat = 60
    """Seconds for each attempt, up to the last byte of the reply."""
    retries: NonNegativeInt = 3
    """How often a request is sent again after a transient failure."""
    requests_per_minute: PositiveFloat | None = None
    """A limit that all calls to this host share."""
    stream: str | StreamFormat | None = None
    """For a stream of no known vendor: the path of each event's text, or {text, event, end}."""
    cookies: bool = False
    """Whether to keep cookies within a conversation. No cookie ever reaches another case."""

    @field_validator("method", mode="before")
    @classmethod
    def _in_any_case(cls, method: Any) -> Any:
        return method.upper() if isinstance(method, str) else method

    @field_validator("stream", mode="before")
    @classmethod
    def _a_format(cls, stream: Any) -> Any:
        if isinstance(stream, bool):
            raise ConfigError(
                "give the path of each event's text. Known vendors' streams need no `stream`, "
                "and stream: true for the server belongs in `body`."
            )
        return StreamFormat(**stream) if isinstance(stream, dict) else stream

    @field_validator("headers")
    @classmethod
    def _fit_to_send(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not HEADER_NAME.fullmatch(name):
                raise ConfigError("a header's name is one word, such as X-Api-Key.")
            if name.lower() in ("content-length", "transfer-encoding"):
                raise ConfigError(f"{name} depends on the body. Leave it out.")
            if not HEADER_VALUE.fullmatch(value.strip()):
                raise ConfigError(f"{name} holds a line break or a non-ASCII character.")
            if _MISWRITTEN_VARIABLE.search(value.strip()):
                raise ConfigError(f"in {name}, write an environment variable as ${{NAME}}.")
        return headers

    @model_validator(mode="after")
    def _the_input_is_sent(self) -> Self:
        if isinstance(self.body, str) and _JSON_IN_A_STRING.match(self.body):
            raise ConfigError("body: give keys and values, not JSON inside a string.")
        if self.method == "GET" and self.body is not None:
            raise ConfigError("GET sends no body. Put {{ path }} in the url, or use POST.")
        templates = self.model_dump_json(include={"url", "headers", "body"})
        input_is_the_body = self.method != "GET" and self.body is None
        if not input_is_the_body and not PLACEHOLDER.search(templates):
            raise ConfigError(
                "every case would send the same request. Put {{ input }}, or a path in the "
                "input such as {{ question }}, in the body or the url."
            )
        return self

    def prepare(self) -> Self:
        """Check the address and the environment variables, without sending anything."""
        self._client()
        return self

    async def run(self, input: Any) -> Any:
        """Send one input, and return the output in the reply."""
        return await self._shared_client().ask(input)

    def last_whole_reply(self) -> Any:
        """All of the last turn's reply, if `answer` chose a part. A conversation asks for it."""
        return self._shared_client().whole_reply()

    def _shared_client(self) -> Client:
        # Connections and keys live in the run, so that the options alone go to a worker.
        try:
            return shared((Client, self.model_dump_json()), self._client)
        except ConfigError as error:  # A worker's environment may lack what the client's had.
            raise FatalError(str(error)) from None

    def _client(self) -> Client:
        stream = StreamFormat(text=self.stream) if isinstance(self.stream, str) else self.stream
        return Client(
            url=self.url,
            method=self.method,
            headers=self.headers,
            body=self.body,
            answer=self.answer,
            stream=stream,
            cookies=self.cookies,
            timeout=self.timeout,
            retries=self.retries,
            requests_per_minute=self.requests_per_minute,
        )
