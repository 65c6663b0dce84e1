"""`oloproof review`."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import click

from oloproof_core.cli.cases import show_case
from oloproof_core.cli.labels import by_option, next_after_labelling, sample_options
from oloproof_core.cli.options import run_argument, store_option
from oloproof_core.cli.terminal import one_line, quote, say
from oloproof_core.contracts.case import Value
from oloproof_core.contracts.records import Label
from oloproof_core.contracts.scale import Scale
from oloproof_core.errors import ConfigError
from oloproof_core.labels.agreement import class_of
from oloproof_core.labels.matching import labelled_cases
from oloproof_core.labels.sampling import Draw, draw, label_of, read_label, wanted
from oloproof_core.store.labels import remove_label, save_labels
from oloproof_core.store.store import Store

_ACTIONS = {"s": "skip", "u": "undo", "q": "quit"}


class _Answer(NamedTuple):
    action: str
    value: Value = False


@click.command()
@run_argument
@sample_options
@by_option
@click.option("--relabel", is_flag=True, help="Also show the cases that you have labelled.")
@store_option
def review(
    run_id: str, criterion: str, sample: int, seed: int, by: str, relabel: bool, store: str | None
) -> None:
    """Label a random sample of a run, blind to the judge's verdicts.

    Each label is saved at once. Run it again to resume, or with a larger --sample to extend.
    """
    run = Store(store).find(run_id)
    asked = Draw(criterion, sample, seed)
    cases, info = draw(run, asked), run.evaluator(criterion)

    def own_labels() -> dict[str, list[Label]]:
        labelled = labelled_cases(run, info).items()
        return {id: [label for label in found.labels if label.by == by] for id, found in labelled}

    before = own_labels()
    todo = [(n, case) for n, case in enumerate(cases, 1) if relabel or not before.get(case.id)]
    answers, given = _answers(info.scale), list[Label | None]()
    while len(given) < len(todo):
        number, case = todo[len(given)]
        say(f"\n--- {number} of {len(cases)}: case {one_line(case.id)} ---", "bold")
        show_case(case.read([]))
        quote(f"rubric of {criterion}", info.rubric, "bold yellow")
        action, value = next(answers, _Answer("quit"))
        if action == "quit":
            break
        if action == "label":
            label = label_of(run, asked, case, by, value)
            save_labels(run.store, [label])
            given.append(label)
            say(one_line(f"saved: {class_of(info.scale, value) if _keys(info.scale) else value}"))
        elif action == "skip":
            given.append(None)
        elif not given:
            say("Nothing to undo yet. --relabel shows the cases that you labelled before.")
        elif undone := given.pop():
            remove_label(run.store, undone)
            save_labels(run.store, before.get(undone.case_id, []))
    after = own_labels()
    done = sum(bool(after.get(case.id)) for case in cases)
    resume = " Run this again to label the rest." if done < len(cases) else ""
    say(f"\n{by} has labelled {done} of {len(cases)}.{resume}")
    if done:
        say(next_after_labelling(criterion))


def _keys(scale: Scale) -> dict[str, Value]:
    """The key for each label. Without keys, as for a score, a label is typed."""
    if scale.pass_fail:
        return {"p": True, "f": False}
    # Categories that are numbers themselves would be confused with their keys.
    keyed = len(scale.categories) < 10 and not any(name.isdecimal() for name in scale.categories)
    return {str(n): name for n, name in enumerate(scale.categories, 1)} if keyed else {}


def _answers(scale: Scale) -> Iterator[_Answer]:
    """Single keys at a terminal; otherwise a line at a time. It ends where the input does."""
    keys = _keys(scale)
    known = {key: _Answer("label", value) for key, value in keys.items()}
    known |= {word: _Answer(action) for key, action in _ACTIONS.items() for word in (key, action)}
    names = {key: class_of(scale, value) for key, value in keys.items()} | _ACTIONS
    prompt = "  ".join(f"[{key}] {name}" for key, name in names.items())
    while True:
        say(one_line(prompt if keys else f"Type {wanted(scale)}, or {prompt}, then Enter"), "bold")
        try:
            typed = click.getchar() if keys and sys.stdin.isatty() else input()
        except (EOFError, KeyboardInterrupt):
            return
        try:
            yield known.get(typed.strip().lower()) or _Answer("label", read_label(typed, scale))
        except ConfigError as error:
            say(str(error), "red")
