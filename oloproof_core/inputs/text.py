"""Opening text files, with errors in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from oloproof_core.errors import ConfigError
from oloproof_core.limits import MEGABYTE


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """`encoding` is None for a kind of file that has no such option and must be UTF-8."""
    codec = "utf-8-sig" if (encoding or "utf8").lower().replace("-", "") == "utf8" else encoding
    try:
        file = path.open(encoding=codec)
    except LookupError:
        raise ConfigError(f'{path}: "{encoding}" is not an encoding. Try "cp1252".') from None
    except (OSError, ValueError) as error:  # The second is for a NUL in the path.
        raise ConfigError(f"{path}: {getattr(error, 'strerror', error)}. Check the path.") from None
    try:
        with file:
            yield file
    except UnicodeError:
        option = ', or name its encoding with the `encoding` option, such as "cp1252" or "utf-16"'
        raise ConfigError(
            f"{path}: the file is not {encoding or 'utf-8'} text. "
            f"Save it as UTF-8{option if encoding else ''}."
        ) from None


def read_text(path: Path, limit: int) -> str:
    with open_text(path) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise ConfigError(f"{path}: larger than the limit of {limit // MEGABYTE} MB.")
    return text


@contextmanager
def create_text(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            yield file
    except OSError as error:
        raise ConfigError(f"cannot write {path}: {error.strerror}. Choose another path.") from None
