"""Opening text files, with errors in plain words."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from oloproof_core.errors import ConfigError
from oloproof_core.limits import MEGABYTE


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """`encoding` is None for a kind of file that has no such option and must be UTF-8."""
    is_utf8 = encoding is None or encoding.lower().replace("-", "") == "utf8"
    try:
        file = path.open(encoding="utf-8-sig" if is_utf8 else encoding)
    except LookupError:
        raise ConfigError(f'{path}: "{encoding}" is not an encoding. Try "cp1252".') from None
    except (OSError, ValueError) as error:  # The second is for a NUL in the path.
        raise ConfigError(f"{path}: {getattr(error, 'strerror', error)}. Check the path.") from None
    try:
        with file:
            yield file
    except UnicodeError:
        advice = "Save it as UTF-8"
        if encoding:
            advice += ", or name its encoding with the `encoding` option (--encoding), such as "
            advice += '"cp1252" or "utf-16"'
        raise ConfigError(
            f"{path}: the file is not {encoding or 'utf-8'} text. {advice}."
        ) from None


def read_text(path: Path, limit: int) -> str:
    with open_text(path) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise ConfigError(f"{path}: larger than the limit of {limit // MEGABYTE} MB.")
    return text


@contextmanager
def create_text(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Write a text file whole or not at all: any earlier one stays until the new one is complete.

    Args:
        path: Where to write. Its folder is made if need be.
        encoding: The file's.

    Example:
        with create_text(Path("causes.yaml")) as file:
            yaml.safe_dump(causes, file)
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            _in_place_of(path) as draft,
            draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
        ):
            yield file
    except OSError as error:
        advice = "Choose another path, or free some space."
        raise ConfigError(f"cannot write {path}: {error.strerror}. {advice}") from None


@contextmanager
def _in_place_of(path: Path) -> Iterator[Path]:
    is_stream = path.parts[1:2] in (("dev",), ("proc",)) or (path.exists() and not path.is_file())
    if is_stream:  # Such as /dev/stdout, which cannot be replaced.
        yield path
        return
    target = path.resolve()
    draft = target.with_name(f".oloproof-{secrets.token_hex(6)}")
    try:
        yield draft
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        os.replace(draft, target)  # noqa: PTH105 - Path.replace reads as str.replace
    finally:
        draft.unlink(missing_ok=True)
