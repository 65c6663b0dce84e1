"""Reading a stored run, and any baseline, into the tallies and series that analysis takes."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from itertools import repeat
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from oloproof_core.analysis.counts import standing
from oloproof_core.analysis.series import Measured, Series, group_numbers
from oloproof_core.analysis.tally import Judged, Tally
from oloproof_core.contracts.verdict import MISSING, NOT_APPLICABLE, Verdict
from oloproof_core.gate.lineup import ABSENT, Fate, Lineup, Mask, alone, line_up, pick
from oloproof_core.gate.metadata import Where, metadata_of, selects, slice_of
from oloproof_core.gate.pairing import Pairing, pair_runs
from oloproof_core.store import columns
from oloproof_core.store.rows import read_verdicts
from oloproof_core.store.stored_run import StoredRun

View = Literal["own", "checklist", "paired"]
"""Which cases a metric is of.

"own" has the candidate's cases. "checklist" also has the baseline's that were removed or edited,
as missing. "paired" has the pairs, and those same missing cases, but no added one.
"""


class Columns:
    """What analysis needs of one run, by position. Each column is read when first asked for."""

    def __init__(self, run: StoredRun) -> None:
        self.run = run
        self.verdicts: Callable[[str], list[str | None]] = cache(self._verdicts)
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
        return columns.verdicts(self.run, criterion)

    def _selected(self, where: Where) -> list[bool]:
        return [each is None or selects(where, each) for each in columns.metadata(self.run)]


class Evidence:
    """A run and any baseline. `may_be_removed` says which of the latter's cases can be dropped."""

    def __init__(
        self, new: Columns, old: Columns | None, may_be_removed: Callable[[str], bool]
    ) -> None:
        self.new = new
        self.old = old
        self.run = new.run
        self.baseline = old.run if old else None
        self._may_be_removed = may_be_removed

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

    def tally(self, criterion: str, view: View, where: Where = ()) -> Tally:
        """Unless the view is "own", each case has the baseline's verdicts, if it has any."""
        return self.tallies(criterion, view, where, key=None).get("", Counter())

    def tallies(
        self, criterion: str, view: View, where: Where, key: str | None
    ) -> dict[str, Tally]:
        """A tally for each value of the metadata `key`. Without a key, a single one under ""."""
        cases = self._select(view, where)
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
            now = _in_place_of_a_lost_case(now, before, keep_fails=view == "checklist")
        return Judged(group, now, before if view == "paired" or old is not None else None)

    def series(self, name: str, view: View, where: Where = ()) -> Series:
        """A measurement of the candidate. In the view "paired", divided by the baseline's."""
        cases = self._select(view, where)
        groups = group_numbers(self._either(cases, lambda side: side.groups))
        positions = cases.new
        if view != "own":
            positions = np.where(cases.has(Fate.EDITED), ABSENT, positions)
        own = self.new.measured.series(name, positions, groups)
        if view == "paired" and self.old:
            return own.divided_by(self.old.measured.series(name, cases.old, groups))
        return own

    def _select(self, view: View, where: Where) -> Lineup:
        cases = alone(self.run) if view == "own" and not where else self.lineup
        if view == "own":
            cases = cases.only(~cases.has(Fate.REMOVED))
        if view == "paired":
            cases = cases.only(~cases.has(Fate.ADDED) | self._unreadable)
        if where:
            new, old = self.both_sides(cases, lambda side: side.selected(where))
            cases = cases.only(new.astype(bool) | old.astype(bool))
        return cases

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
    if keep_fails and standing(now) == "fail":
        # Its new form fails. That counts where a fail is bad, just as an error does.
        return (Verdict(False, False, errored=True),) * len(now)
    applied = any(verdict.applicable for verdict in before)
    return (MISSING if applied else NOT_APPLICABLE,) * len(now)
