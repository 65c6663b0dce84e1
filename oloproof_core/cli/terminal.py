"""All that commands print goes through here, so that users' text stays text."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click

from oloproof_core.contracts.data import printable


def say(text: str = "", style: str = "", *, err: bool = False) -> None:
    """Print text, in a rich `style` such as "bold red" where the terminal takes colour."""
    if not style:
        click.echo(printable(text), err=err)
        return
    from rich.console import Console

    Console(stderr=err).out(printable(text), style=style, highlight=False)


def one_line(value: object, most: int | None = None) -> str:
    text = printable(str(value)).replace("\n", "\\n").replace("\t", " ")
    return text if most is None or len(text) <= most else text[: most - 3] + "..."


def quote(label: str, text: str, style: str = "bold", indent: str = "") -> None:
    """Every line of the text gets a margin, so that none of it can pose as a label."""
    say(f"{indent}{one_line(label)}:", style)
    say("\n".join(f"{indent}  | {line}" for line in printable(text).rstrip().split("\n")))


def print_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Never wrapped or cropped, so that ids can be copied and lines searched."""
    from rich.cells import cell_len

    lines = [[one_line(cell) for cell in row] for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (w - cell_len(cell)) for cell, w in zip(line, widths, strict=True))
        say("  ".join(cells).rstrip(), "dim" if line is lines[0] else "")
