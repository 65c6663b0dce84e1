"""The options of one kind of request, and the checks on them."""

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

from oloproof import ConfigError
from oloproof.http import HEADER_NAME, HEADER_VALUE
from oloproof.plugin import Options
from oloproof_http_system.paths import at_path
from oloproof_http_system.template import PLACEHOLDER

_MISWRITTEN_VARIABLE = re.compile(r"(^| )\$[A-Z_][A-Z0-9_]*$|\$\{\{")  # $NAME or ${{ NAME }}
_JSON_IN_A_STRING = re.compile(r'\s*(\{\s*"|\[)')
Method = Literal["POST", "PUT", "PATCH", "GET", "DELETE"]


class Request(Options):
    """A template for requests to one address, and where their replies hold the answer."""

    shorthand = "url"

    url: str = Field(repr=False)
    """It may hold `${NAME}` and, after the host, `{{ path }}`."""
    method: Method = "POST"
    """GET sends no body."""
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    """Such as {Authorization: "Bearer ${BOT_TOKEN}"}."""
    body: JsonValue = Field(default=None, repr=False)
    """A template for the JSON that is sent. By default, the input itself."""
    answer: str | None = None
    """The path of the output in the reply, such as choices.0.message. By default, all of it."""
    timeout: PositiveFloat = 60
    """Seconds for each attempt, up to the last byte of the reply."""
    retries: NonNegativeInt | None = None
    """Further attempts after a busy server or a lost reply. By default 3, and none if lost."""
    requests_per_minute: PositiveFloat | None = None
    """A limit that all calls to this host share."""
    cookies: bool = False
    """Whether to keep cookies within a conversation. No cookie ever reaches another case."""

    @field_validator("method", mode="before")
    @classmethod
    def _in_any_case(cls, method: Any) -> Any:
        return method.upper() if isinstance(method, str) else method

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
    def _a_fit_body(self) -> Self:
        if isinstance(self.body, str) and _JSON_IN_A_STRING.match(self.body):
            raise ConfigError("body: give keys and values, not JSON inside a string.")
        if self.method == "GET" and self.body is not None:
            raise ConfigError("GET sends no body. Put {{ path }} in the url, or use POST.")
        return self

    def check_case(self, input: Any) -> None:
        """Refuse, before the run, a case that lacks what a {{ case.path }} asks for."""
        for path in self.placeholders:
            try:
                if path.startswith("case."):
                    at_path({"case": input}, path)
            except KeyError:
                known = ", ".join(f"case.{key}" for key in input)
                raise ConfigError(f"it has nothing at {{{{ {path} }}}}, only {known}.") from None

    @property
    def sends_the_input(self) -> bool:
        """Whether the input itself is the body."""
        return self.body is None and self.method not in ("GET", "DELETE")

    @property
    def placeholders(self) -> list[str]:
        """The path in each {{ path }}."""
        return PLACEHOLDER.findall(self.model_dump_json(include={"url", "headers", "body"}))
