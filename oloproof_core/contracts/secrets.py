"""Keeping keys out of what is stored and printed."""

import os
import re
from typing import Any

HIDDEN = "[hidden]"
SHORTEST_KEY = 8  # Anything shorter is a placeholder such as "EMPTY", and may be an ordinary word.

_NAME = r"(?:api[_-]?key|authorization|credentials?|password|secret|(?<![a-z])key|token)"
_NAME_OF_A_KEY = re.compile(rf"{_NAME}$", re.IGNORECASE)
_KEY = r"[\w.~+/=-]"
_LOOKS_LIKE_A_KEY = re.compile(
    r"\b(?:sk-|gsk_|xai-|hf_|ghp_|AIza|AKIA|ASIA)[\w-]{16,}"
    rf"|(?<=Bearer ){_KEY}{{12,}}"
    r"|(?<=://)[^\s/:@]{1,200}:[^\s/@]{1,200}(?=@)"  # a URL's login
)
# With a digit in it, so that "unknown key: departure_airport" stays readable.
_NAMED_KEY = re.compile(
    rf"""({_NAME}["']?\s?[=:]\s?["']?)(?={_KEY}{{0,200}}\d){_KEY}{{12,}}""", re.IGNORECASE
)


def names_a_key(name: str) -> bool:
    """Whether a variable, header or setting of this name would hold a key."""
    return bool(_NAME_OF_A_KEY.search(name))


def without_login(url: str) -> str:
    """An address that is safe to print or store: a login or a signature in one is a key.

    Args:
        url: Any address.

    Example:
        assert without_login("sftp://mia:secret@host/runs") == "sftp://host/runs"
    """
    return re.sub(r"(?<=://)(?:[^/]*:.*|[^/]*)@|\?.*", "", url)


def hide_keys(text: str) -> str:
    """Text without the keys that are in the environment, or anything that plainly is one.

    Args:
        text: Such as the message of an error.

    Example:
        assert hide_keys("GET /geo?key=a1b2c3d4e5f6g7") == "GET /geo?key=[hidden]"
    """
    return _hide(text, _keys_in_environment())


def hide_keys_in(data: Any) -> Any:
    """`hide_keys`, on every string in JSON data."""
    keys = _keys_in_environment()

    def hide(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: hide(item) for name, item in value.items()}
        if isinstance(value, list):
            return [hide(item) for item in value]
        return _hide(value, keys) if isinstance(value, str) else value

    return hide(data)


def _keys_in_environment() -> list[str]:
    values = [value.strip() for name, value in list(os.environ.items()) if names_a_key(name)]
    return [value for value in values if len(value) >= SHORTEST_KEY]


def _hide(text: str, keys: list[str]) -> str:
    for key in keys:
        text = text.replace(key, HIDDEN)
    text = _LOOKS_LIKE_A_KEY.sub(HIDDEN, text)
    return _NAMED_KEY.sub(rf"\1{HIDDEN}", text)
