"""Paths and "module:attribute" references in options, resolved from the file that holds them."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PlainSerializer, WithJsonSchema

from oloproof_core.contracts.fingerprint import fingerprint
from oloproof_core.errors import ConfigError, describe

_base: ContextVar[Path] = ContextVar("base", default=Path())


@contextmanager
def relative_to(file: Path) -> Iterator[None]:
    """Inside, paths and references are resolved from this file's folder."""
    token = _base.set(file.parent)
    try:
        yield
    finally:
        _base.reset(token)


def resolve_path(path: str | Path) -> Path:
    return _base.get() / os.path.expanduser(path)  # noqa: PTH111 - this one never raises


def import_reference(reference: Any) -> Any:
    """Import what "module:attribute" names, looking first beside the file that holds it.

    Args:
        reference: Such as "app:bot". Anything but a string is given back as it is.

    Example:
        chat = import_reference(self.chat)
    """
    if not isinstance(reference, str):
        return reference
    module, colon, attribute = reference.partition(":")
    if not (module and colon and attribute):
        raise ConfigError(f'"{reference}" should be "module:attribute", as in "app:bot".')
    folder = str(_base.get().resolve())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        return resolve_name(f"{module.removesuffix('.py').replace('/', '.')}:{attribute}")
    except (Exception, SystemExit) as error:
        raise ConfigError(
            f'cannot import "{reference}": {describe(error).rstrip(".")}. '
            f"Check that `import {module}` works from {folder}, or add its folder to PYTHONPATH."
        ) from error


FilePath = Annotated[Path, AfterValidator(resolve_path)]
"""A field for a path that, in YAML, is relative to the file."""

Function = Annotated[
    Callable[..., Any],
    BeforeValidator(import_reference),
    PlainSerializer(fingerprint, when_used="json"),
    WithJsonSchema({"type": "string"}),
]
"""A field for a callable that, in YAML, is written "module:attribute"."""
