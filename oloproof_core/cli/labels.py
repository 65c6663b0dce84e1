"""`oloproof labels`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from oloproof_core.cli.options import run_argument, store_option
from oloproof_core.cli.terminal import say
from oloproof_core.errors import count
from oloproof_core.labels.sampling import Draw, draw, person, wanted
from oloproof_core.labels.sheet import read_sheet, write_sheet
from oloproof_core.store.labels import save_labels
from oloproof_core.store.store import Store

by_option = click.option("--by", metavar="NAME", type=person, required=True, help="Who does this.")


def sample_options(command: Callable[..., Any]) -> Callable[..., Any]:
    criterion = click.option("--criterion", metavar="C", required=True, help="What to label.")
    size = click.option(
        "--sample",
        metavar="N",
        type=click.IntRange(1, 2**32),
        default=50,
        show_default=True,
        help="How many cases to draw.",
    )
    seed = click.option(
        "--seed",
        metavar="N",
        type=click.IntRange(0, 2**32),
        default=0,
        help="Draws another sample.",
    )
    return criterion(size(seed(command)))


def next_after_labelling(criterion: str) -> str:
    return f"Next: `oloproof evaluators validate {criterion} --by NAME`."


@click.group()
def labels() -> None:
    """Label a sample in a spreadsheet."""


@labels.command()
@run_argument
@sample_options
@click.option("--out", metavar="FILE", type=Path, required=True, help="The CSV file to write.")
@store_option
def export(
    run_id: str, criterion: str, sample: int, seed: int, out: Path, store: str | None
) -> None:
    """Write a random sample as CSV, without the judge's verdicts."""
    run = Store(store).find(run_id)
    asked = Draw(criterion, sample, seed)
    cases = draw(run, asked)
    write_sheet(out, run, asked, cases)
    say(
        f'wrote {count(len(cases), "case")} to {out}. Fill in "label" with '
        f"{wanted(run.evaluator(criterion).scale)}."
    )
    say(f"Next: `oloproof labels import {out} --by NAME`.")


@labels.command("import")
@click.argument("file", type=Path)
@by_option
@click.option("--encoding", metavar="NAME", default="utf-8", help="The file's, if not UTF-8.")
@store_option
def import_(file: Path, by: str, encoding: str, store: str | None) -> None:
    """Store the labels of an exported file: all of them or, on an error, none."""
    opened = Store(store)
    sheet = read_sheet(file, opened, by, encoding)
    save_labels(opened, sheet.labels)
    blanks = f" {count(sheet.blanks, 'row')} had no label." if sheet.blanks else ""
    say(f"imported {count(len(sheet.labels), 'label')} by {by}.{blanks}")
    say(next_after_labelling(sheet.labels[0].criterion))
