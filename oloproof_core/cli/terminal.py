"""All that commands print goes through here, so that users' text stays text."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

from oloproof_core.contracts.data import printable

_WEIGHTS = ("bold", "dim")


def say(text: str = "", style: str = "", *, err: bool = False) -> None:
    """Print text from a command. Nothing in it can steer the terminal.

    Args:
        text: Any text.
        style: Such as "bold", "dim" or "bold red", where the terminal takes colour.
        err: Print to stderr.

    Example:
        say(f"wrote {path}", "green")
    """
    text = printable(text)
    if style and not os.environ.get("NO_COLOR"):
        words = style.split()
        colour = next((word for word in words if word not in _WEIGHTS), None)
        text = click.style(
            text, fg=colour, bold="bold" in words or None, dim="dim" in words or None
        )
    write(text + "\n", err=err)


def write(text: str | bytes, *, err: bool = False) -> None:
    """A reader that has left, as `head` does, must not change the command's exit code."""
    try:
        click.echo(text, nl=False, err=err)
    except BrokenPipeError:
        stream = sys.stderr if err else sys.stdout
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def one_line(value: object, most: int | None = None) -> str:
    text = printable(str(value)).replace("\n", "\\n").replace("\t", " ")
    if most is None or len(text) <= most:
        return text
    return text[: most - 3] + "..."


def quote(label: str, text: str, style: str = "bold", indent: str = "") -> None:
    """Every line of the text gets a margin, so that none of it can pose as a label."""
    say(f"{indent}{one_line(label)}:", style)
    lines = printable(text).rstrip().split("\n")
    say("\n".join(f"{indent}  | {line}" for line in lines))


def print_json(data: Any) -> None:
    write(json.dumps(data, indent=2) + "\n")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Never wrapped or cropped, so that ids can be copied and lines searched."""
    from rich.cells import cell_len

    lines = [[one_line(cell) for cell in row] for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = []
        for cell, width in zip(line, widths, strict=True):
            cells.append(cell + " " * (width - cell_len(cell)))
        say("  ".join(cells).rstrip(), "dim" if number == 0 else "")
