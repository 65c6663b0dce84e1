"""The cases of a run and of any baseline, as the tallies and series that analysis takes."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from itertools import repeat
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oloproof_core.analysis.series import Measured, Series, group_numbers
from oloproof_core.analysis.tally import Judged, Tally
from oloproof_core.contracts.case import Value
from oloproof_core.contracts.verdict import MISSING, NOT_APPLICABLE, Verdict
from oloproof_core.gate.lineup import ABSENT, Fate, Lineup, Mask, alone, line_up, pick
from oloproof_core.gate.metadata import Where, metadata_of, selects, slice_of
from oloproof_core.gate.pairs import Pairing, pair_runs
from oloproof_core.labels.labelled import standing_labels
from oloproof_core.store import columns
from oloproof_core.store.rows import read_verdicts, with_labels
from oloproof_core.store.stored_run import StoredRun

View = Literal["own", "guarded", "paired"]


class Selection(NamedTuple):
    """Which cases a metric is of."""

    view: View = "own"
    """ "own" has the candidate's cases. "guarded" also has the baseline's that were removed or
    edited, as missing. "paired" has the pairs, and those same missing cases, but no added one."""
    where: Where = ()
    without_copies: bool = False


class Columns:
    """What analysis needs of one run, by position. Each column is read when first asked for."""

    def __init__(self, run: StoredRun) -> None:
        self.run = run
        self.verdicts: Callable[[str], list[str | None]] = cache(self._verdicts)
        self.labelled: Callable[[str], dict[int, dict[int, Value]]] = cache(self._labelled)
        self.selected: Callable[[Where], list[bool]] = cache(self._selected)

    @cached_property
    def groups(self) -> list[str | None]:
        return columns.groups(self.run)

    @cached_property
    def measured(self) -> Measured:
        return Measured(columns.measurements(self.run), self.run.record.repeats)

    def slices(self, key: str) -> list[str]:
        return [slice_of(metadata, key) for metadata in metadata_of(self.run)]

    def _verdicts(self, criterion: str) -> list[str | None]:
        return self.verdicts_in(range(self.run.record.n_cases), criterion)

    def verdicts_in(self, positions: range, criterion: str) -> list[str | None]:
        """Each case's verdicts, with any label that people gave, for `read_verdicts`."""
        found: list[str | None] = []
        for window in columns.windows(positions):
            found += columns.verdicts_in(window, self.run, criterion)
        for position, labels in self.labelled(criterion).items():
            if position in positions:
                at = position - positions.start
                found[at] = found[at] and with_labels(found[at], labels)
        return found

    def extra_verdicts(self, criterion: str) -> dict[int, str]:
        """The same of the tries that `max_broken` added, by position."""
        found, labels = columns.extra_verdicts(self.run, criterion), self.labelled(criterion)
        for at in found.keys() & labels.keys():
            found[at] = with_labels(found[at], labels[at], first=self.run.record.repeats + 1)
        return found

    def _labelled(self, criterion: str) -> dict[int, dict[int, Value]]:
        """By position and repeat, what people said of a model judge's outputs."""
        info = self.run.record.criteria.get(criterion)
        return standing_labels(self.run, info) if info and info.uses_model else {}

    def _selected(self, where: Where) -> list[bool]:
        return [each is None or selects(where, each) for each in columns.metadata(self.run)]


class Cases:
    """A run and any baseline. `may_be_removed` says which of the latter's cases can be dropped."""

    def __init__(
        self, new: Columns, old: Columns | None, may_be_removed: Callable[[str], bool]
    ) -> None:
        self.new = new
        self.old = old
        self.run = new.run
        self.baseline = old.run if old else None
        self._may_be_removed = may_be_removed
        self.tally: Callable[[str, Selection], Tally] = cache(self._tally)

    @cached_property
    def pairing(self) -> Pairing:
        return pair_runs(self.run, self.baseline) if self.baseline else Pairing()

    @cached_property
    def lineup(self) -> Lineup:
        """Every case of either side."""
        if self.baseline is None:
            return alone(self.run)
        return line_up(self.run, self.baseline, self.pairing, self._may_be_removed)

    def both_sides(
        self, cases: Lineup, read: Callable[[Columns], list[Any]]
    ) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
        """What `read` gives of these cases in the candidate, and in the baseline."""
        old_column = read(self.old) if self.old and (cases.old != ABSENT).any() else []
        return pick(read(self.new), cases.new), pick(old_column, cases.old)

    def _tally(self, criterion: str, selection: Selection) -> Tally:
        """Unless the view is "own", each case has the baseline's verdicts, if it has any."""
        return self.tallies(criterion, selection, key=None).get("", Counter())

    def tallies(self, criterion: str, selection: Selection, key: str | None) -> dict[str, Tally]:
        """A tally for each value of the metadata `key`. Without a key, a single one under ""."""
        cases, view = self.select(selection), selection.view
        slices = self._either(cases, lambda side: side.slices(key)) if key else repeat("")
        groups = self._either(cases, lambda side: side.groups)
        new, old = self.both_sides(cases, lambda side: side.verdicts(criterion))
        # Most cases are alike, so their stored text is counted first and read afterwards.
        alike = Counter(zip(slices, cases.fates.tolist(), groups, new, old, strict=False))

        found: dict[str, Tally] = defaultdict(Counter)
        for (value, fate, group, now, before), number in alike.items():
            found[value][self._judged(criterion, view, Fate(fate), group, now, before)] += number
        return dict(found)

    def _judged(
        self, criterion: str, view: View, fate: Fate, group: str | None, new: Any, old: Any
    ) -> Judged:
        now = read_verdicts(new, self.run.record.repeats)
        if view == "own" or self.baseline is None:
            return Judged(group, now)
        if self.run.record.criteria[criterion].pairwise:
            return Judged(group, now if fate is Fate.PAIRED else (MISSING,))

        before = read_verdicts(old, self.baseline.record.repeats)
        if fate in (Fate.REMOVED, Fate.EDITED):
            now = _in_place_of_a_lost_case(now, before, keep_fails=view == "guarded")
        return Judged(group, now, before if view == "paired" or old is not None else None)

    def series(self, name: str, selection: Selection) -> Series:
        """A measurement of the candidate. In the view "paired", divided by the baseline's."""
        cases, view = self.select(selection), selection.view
        groups = group_numbers(self._either(cases, lambda side: side.groups))
        positions = cases.new
        if view != "own":
            positions = np.where(cases.has(Fate.EDITED), ABSENT, positions)
        own = self.new.measured.series(name, positions, groups)
        if view == "paired" and self.old:
            return own.divided_by(self.old.measured.series(name, cases.old, groups))
        return own

    def select(self, selection: Selection) -> Lineup:
        view, where, without_copies = selection
        cases = alone(self.run) if view == "own" and not where else self.lineup
        if view == "own":
            cases = cases.only(~cases.has(Fate.REMOVED))
        if view == "paired":
            cases = cases.only(~cases.has(Fate.ADDED) | self._unreadable)
        if where:
            new, old = self.both_sides(cases, lambda side: side.selected(where))
            cases = cases.only(new.astype(bool) | old.astype(bool))
        return cases.only(self._is_first_copy(cases)) if without_copies else cases

    def _is_first_copy(self, cases: Lineup) -> Mask:
        """Of rows that ask the same thing, the first that is selected stands for them all."""
        originals = pick(list(columns.originals(self.run)), cases.new)
        first: dict[str, int] = {}
        marks = [
            name is None or first.setdefault(name, at) == at for at, name in enumerate(originals)
        ]
        return np.array(marks, bool)

    def _either(self, cases: Lineup, read: Callable[[Columns], list[Any]]) -> list[Any]:
        """What `read` gives of each case in the candidate or, if it was removed, the baseline."""
        found = pick(read(self.new), cases.new)
        is_removed = cases.has(Fate.REMOVED)
        if self.old and is_removed.any():
            found[is_removed] = pick(read(self.old), cases.old[is_removed])
        return list(found)

    @cached_property
    def _unreadable(self) -> Mask:
        """Added cases that stand for malformed rows. They could be any of the baseline's."""
        if not self.pairing.added:
            return np.zeros(len(self.lineup.new), bool)
        is_malformed = [each is None for each in columns.metadata(self.run)]
        return pick(is_malformed, self.lineup.new).astype(bool)


def _in_place_of_a_lost_case(
    now: tuple[Verdict, ...], before: tuple[Verdict, ...], keep_fails: bool
) -> tuple[Verdict, ...]:
    """What counts for a case that was removed or edited: nothing is known of it as it was."""
    if keep_fails and any(verdict.passed is False for verdict in now):
        # Its new form fails. That counts where a fail is bad, just as an error does.
        return (Verdict(False, False, errored=True),) * len(now)
    applied = any(verdict.applicable for verdict in before)
    return (MISSING if applied else NOT_APPLICABLE,) * len(now)
