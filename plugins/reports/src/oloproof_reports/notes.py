"""What a reader should know beside the figures."""

from itertools import islice
from typing import NamedTuple

from oloproof import Comparison, Run

MOST_CAUSES = 10


class Note(NamedTuple):
    """Something else to know. The heading is ours, and the text may quote anyone."""

    heading: str
    text: str


def remarks(result: Run | Comparison, include_text: bool) -> list[Note]:
    """The core's notes; or, as they can quote a case, those that matter most in our own words."""
    if include_text:
        return [Note("Note", text) for text in result.notes]
    runs = [result.candidate, result.baseline] if isinstance(result, Comparison) else [result]
    notes = []
    for run in runs:
        if run.stopped_early:
            notes.append(Note("Stopped early", f"{run.n_cases:,} cases decided the gate"))
        rerun = run.usage.get("errors_rerun")
        if rerun:
            what = f"resuming gave cases that had ended in an error another try, {rerun:,} in all"
            notes.append(Note("Note", f"{what}, which can flatter {run.id}"))
    return notes


def mishaps(run: Run) -> list[Note]:
    """Why a run stopped, and the commonest reasons why its cases are missing."""
    notes = []
    if run.stop_reason:
        notes.append(Note("Stopped", run.stop_reason))
    for cause, count in islice(run.errors.items(), MOST_CAUSES):
        notes.append(Note(f"{count:,} missing", cause))
    rarer = len(run.errors) - MOST_CAUSES
    if rarer > 0:
        notes.append(Note("Missing", f"{rarer:,} rarer causes"))
    return notes
