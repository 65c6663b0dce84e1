"""Another name for part of `oloproof.http`, which new code should import."""

from oloproof.http import (
    HEADER_NAME,
    HEADER_VALUE,
    Reply,
    Server,
    from_environment,
    is_loopback,
    is_transient,
    origin,
    parse_url,
)

__all__ = [
    "HEADER_NAME",
    "HEADER_VALUE",
    "Reply",
    "Server",
    "from_environment",
    "is_loopback",
    "is_transient",
    "origin",
    "parse_url",
]
