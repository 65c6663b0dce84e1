"""The cases that are likely to pass some filters, which the store finds without reading the rest.

They are read ahead of their turn, so that a large run's list shows them at once.
"""

from collections.abc import Iterator

from oloproof import CaseResult
from oloproof_reports.outcomes import TROUBLE
from oloproof_reports.summary import Summary
from oloproof_viewer.filters import Filters

CASES_A_BATCH = 250

_NAMES_IN_THE_CORE = {"failed": "fail", "missing": "missing"}
_FOUND_WHOLE = ("regressed", "improved", "added", "edited", "failed")


def likely_cases(summary: Summary, filters: Filters, start: int) -> Iterator[list[CaseResult]]:
    """Batches that each take a moment, and may be empty. Cases before `start` may be left out."""
    if filters.criterion and filters.criterion not in summary.run.evaluators:
        return
    word = _word_to_find(filters)
    if filters.outcome:
        outcomes = [filters.outcome]
    elif word:
        yield from _in_the_store(summary, filters.criterion, None, word, start)
        return
    else:
        outcomes = list(TROUBLE)  # They head the list.

    for outcome in outcomes:
        yield from _changed(summary, filters.criterion, outcome)
        if outcome in _NAMES_IN_THE_CORE:
            name = _NAMES_IN_THE_CORE[outcome]
            yield from _in_the_store(summary, filters.criterion, name, word, start)


def finds_every_match(filters: Filters) -> bool:
    """Whether no case outside `likely_cases` can pass these filters.

    The store's search and its "missing" are narrower than the list's, so those only give a start.
    """
    return filters.outcome in _FOUND_WHOLE and not _word_to_find(filters)


def _word_to_find(filters: Filters) -> str:
    return max([*filters.search.split(), filters.value], key=len)


def _changed(summary: Summary, criterion: str, outcome: str) -> Iterator[list[CaseResult]]:
    """The cases that have this outcome because of how they differ from the baseline's."""
    case_ids = list(summary.suite_changes.get(outcome, ()))
    for name, changes in summary.changes.items():
        if criterion in ("", name):
            case_ids += [case_id for case_id, change in changes.items() if change == outcome]
    run = summary.run
    for case_id in case_ids:
        yield [run.case(case_id, repeat) for repeat in range(1, run.repeats + 1)]


def _in_the_store(
    summary: Summary, criterion: str, outcome: str | None, word: str, start: int
) -> Iterator[list[CaseResult]]:
    for first in range(start, summary.run.n_cases, CASES_A_BATCH):
        found = summary.run.find_cases(
            criterion=criterion or None,
            outcome=outcome,
            containing=word,
            start=first,
            stop=first + CASES_A_BATCH,
        )
        yield [case for _, case in found]
