"""`oloproof labels`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from oloproof_core.api.labelling import Labelling
from oloproof_core.api.run import assessment_of, load_run
from oloproof_core.cli.groups import OpenGroup
from oloproof_core.cli.options import run_argument, store_option
from oloproof_core.cli.terminal import one_line, print_table, say
from oloproof_core.errors import ConfigError, count
from oloproof_core.labels import sheet
from oloproof_core.labels.answers import person, wanted
from oloproof_core.labels.sampling import draw_cases, new_draw
from oloproof_core.store.labels import save_labels
from oloproof_core.store.store import Store

by_option = click.option("--by", metavar="NAME", type=person, required=True, help="Who does this.")
criterion_option = click.option("--criterion", metavar="C", required=True, help="What to label.")


def sample_options(command: Callable[..., Any]) -> Callable[..., Any]:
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
    return criterion_option(size(seed(command)))


def next_after_labelling(criterion: str) -> str:
    return f"Next: `oloproof evaluators validate {criterion} --by NAME`."


@click.group(cls=OpenGroup)
def labels() -> None:
    """Label a sample in a spreadsheet or a browser, and settle disagreements."""


@labels.command()
@run_argument
@sample_options
@click.option("--out", metavar="FILE", type=Path, required=True, help="The CSV file to write.")
@store_option
def export(
    run_id: str, criterion: str, sample: int, seed: int, out: Path, store: str | None
) -> None:
    """Write a random sample as CSV, without the judge's verdicts."""
    run = load_run(run_id, store=store)
    scale = Labelling(run, criterion).scale
    stored, info = assessment_of(run).run, run.evaluators[criterion]
    draw = new_draw(stored, criterion, sample, seed)
    cases = draw_cases(stored, info, draw)
    sheet.write_sheet(out, stored, info, draw, cases)
    say(f'wrote {count(len(cases), "case")} to {out}. Fill in "label" with {wanted(scale)}.')
    if len(cases) < sample and info.spent:
        say("The others were in the sample that this judge's examples came from. Add cases.")
    say(f"Next: `oloproof labels import {out} --by NAME`.")


@labels.command("import")
@click.argument("file", type=Path)
@by_option
@click.option("--run", "run_id", metavar="RUN", help="For your own file: whose outputs it labels.")
@click.option("--criterion", metavar="C", help="For your own file: what it labels.")
@click.option(
    "--random-sample",
    is_flag=True,
    help="Its cases were drawn at random, and labelled without sight of the judge's verdicts.",
)
@click.option("--encoding", metavar="NAME", default="utf-8", help="The file's, if not UTF-8.")
@store_option
def import_(
    file: Path,
    by: str,
    run_id: str | None,
    criterion: str | None,
    random_sample: bool,
    encoding: str,
    store: str | None,
) -> None:
    """Store the labels of a file: all of them or, on an error, none.

    FILE is a sheet from `labels export`, or your own with the columns case_id, label and comment.
    Your own count in a validation or a corrected rate only with --random-sample.
    """
    if (run_id is None) != (criterion is None) or (random_sample and run_id is None):
        raise ConfigError("a file of your own needs both --run and --criterion.")
    opened = Store(store)
    if run_id is not None and criterion is not None:
        run = opened.find(run_id)
        info = run.evaluator(criterion)
        label_in = partial(sheet.label_in_their_file, run, info, by, random_sample)
    else:
        label_in = partial(sheet.label_in_our_sheet, opened.runs(), by)
    found = sheet.read_sheet(file, encoding, label_in)
    if random_sample and found.blanks:
        raise ConfigError(
            f"{file}, {found.blanks[0]}: it has no label. Without its hard cases a sample is not "
            "random: label every row."
        )

    save_labels(opened, found.labels)
    blanks = f" {count(len(found.blanks), 'row')} had no label." if found.blanks else ""
    say(f"imported {count(len(found.labels), 'label')} by {by}.{blanks}")
    if run_id is not None and not random_sample:
        say("They are not declared a --random-sample, so no validation or rate rests on them.")
    else:
        say(next_after_labelling(found.labels[0].criterion))


@labels.command()
@run_argument
@criterion_option
@store_option
def splits(run_id: str, criterion: str, store: str | None) -> None:
    """Show how well labellers agree, and where they differ. No verdict of the judge is shown."""
    labelling = Labelling(load_run(run_id, store=store), criterion)
    say(str(labelling.agreement() or "No case has labels from two people."))
    given = labelling.labels()
    rows = []
    for case_id in labelling.splits():
        for label in given[case_id]:
            by = f"{label.by} (settled)" if label.origin == "settled" else label.by
            rows.append([case_id, by, label.answer, one_line(label.comment or "", 160)])
    if rows:
        print_table(["case", "by", "label", "comment"], rows)
    if not all(labelling.splits().values()):
        review = f"oloproof review {run_id} --criterion {criterion} --by NAME --settle"
        say(f"Settle them with `{review}`.")
