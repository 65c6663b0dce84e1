"""Reading a stored run, and any baseline, into the tallies and series that analysis takes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

from oloproof_core.analysis.counts import standing
from oloproof_core.analysis.series import SeriesBuilder
from oloproof_core.analysis.tally import Judged, Tally
from oloproof_core.contracts.data import as_text, lookup
from oloproof_core.contracts.verdict import MISSING, NOT_APPLICABLE, Verdict
from oloproof_core.gate.pairing import CaseKey, Pairing, pair_up
from oloproof_core.gate.rules import Where
from oloproof_core.store.rows import CaseColumn, is_malformed, read_json, read_verdicts
from oloproof_core.store.stored_run import StoredRun

NO_VALUE = "(none)"

View = Literal["own", "checklist", "paired"]
"""Which cases a metric is of.

"own" has the candidate's cases. "checklist" also has the baseline's that were removed or edited,
as missing. "paired" has the pairs, and those same missing cases, but no added one.
"""
Fate = Literal["paired", "added", "edited", "removed"]


class Joined(NamedTuple):
    """A case on both sides. A run with no baseline has only added cases."""

    fate: Fate
    new: CaseColumn | None
    old: CaseColumn | None

    @property
    def either(self) -> CaseColumn:
        case = self.new or self.old
        assert case is not None
        return case


def selects(where: Where, metadata: dict[str, Any]) -> bool:
    return all(metadata_text(metadata, key) in choices for key, choices in where)


def metadata_text(metadata: dict[str, Any], key: str) -> str:
    try:
        return as_text(lookup(metadata, key))
    except KeyError:
        return NO_VALUE


def metadata_of(*runs: StoredRun) -> Iterator[dict[str, Any]]:
    """That of each case of these runs."""
    for run in runs:
        for case in run.case_data():
            yield read_json(case.data or "")["metadata"]


class Evidence:
    """A run and any baseline. `may_be_removed` says which of the latter's cases can be dropped."""

    def __init__(
        self, run: StoredRun, baseline: StoredRun | None, may_be_removed: Callable[[str], bool]
    ) -> None:
        self.run = run
        self.baseline = baseline
        self._may_be_removed = may_be_removed

    @cached_property
    def pairing(self) -> Pairing:
        if (
            self.baseline is None
            or self.baseline.record.suite.digest == self.run.record.suite.digest
        ):
            return Pairing()
        sides = [self.run, self.baseline]
        keys = None
        for side in sides:
            if side.record.metadata_keys is not None:
                keys = set(side.record.metadata_keys)
        return pair_up(_keys(self.run, keys), _keys(self.baseline, keys))

    def tally(self, criterion: str, view: View, where: Where = ()) -> Tally:
        return self.tallies(criterion, view, where, key=None).get("", Counter())

    def tallies(
        self, criterion: str, view: View, where: Where, key: str | None
    ) -> dict[str, Tally]:
        """A tally for each value of the metadata `key`. Without a key, a single one under ""."""
        with_data = bool(where or key)
        # Most cases are alike, so their stored text is counted first and read afterwards.
        alike: Counter[tuple[str, Fate, str | None, str | None, str | None]] = Counter()
        for case in self._select(lambda run: run.verdicts(criterion, data=with_data), view, where):
            value = metadata_text(read_json(case.either.data or "")["metadata"], key) if key else ""
            new, old = case.new and case.new.values, case.old and case.old.values
            alike[value, case.fate, case.either.group_id, new, old] += 1

        found: dict[str, Tally] = defaultdict(Counter)
        for (value, fate, group, new, old), number in alike.items():
            found[value][self._judged(criterion, view, fate, group, new, old)] += number
        return dict(found)

    def _judged(
        self, criterion: str, view: View, fate: Fate, group: str | None, new: Any, old: Any
    ) -> Judged:
        now = read_verdicts(new, self.run.record.repeats)
        if view == "own" or self.baseline is None:
            return Judged(group, now)
        if self.run.record.criteria[criterion].pairwise:
            return Judged(group, now if fate == "paired" else (MISSING,))

        before = read_verdicts(old, self.baseline.record.repeats)
        if fate in ("removed", "edited"):
            now = _in_place_of_a_lost_case(now, before, keep_fails=view == "checklist")
        if view == "paired":
            return Judged(group, now, before)
        stopped_applying = _applies(before) and not _applies(now)
        if old is not None and stopped_applying and standing(before) != "fail":
            now = (MISSING,) * len(now)  # It could be hiding a failure.
        return Judged(group, now)

    def series(self, view: View, where: Where = ()) -> tuple[SeriesBuilder, SeriesBuilder]:
        """The candidate's measurements and, case for case, the baseline's."""
        own, others = SeriesBuilder(), SeriesBuilder()
        for case in self._select(lambda run: run.measurements(data=bool(where)), view, where):
            is_lost = view != "own" and case.fate in ("removed", "edited")
            group = case.either.group_id
            own.add(group, _measurements(None if is_lost else case.new, self.run))
            if view == "paired" and self.baseline:
                others.add(group, _measurements(case.old, self.baseline))
        return own, others

    def _select(
        self, read: Callable[[StoredRun], Iterator[CaseColumn]], view: View, where: Where
    ) -> Iterator[Joined]:
        needs_baseline = view != "own" or bool(where)
        for case in self.join(read) if needs_baseline else _alone(read(self.run)):
            if view == "own" and case.fate == "removed":
                continue
            if view == "paired" and case.fate == "added" and case.either.id not in self._unreadable:
                continue
            if not where or _is_selected(where, case.new) or _is_selected(where, case.old):
                yield case

    @cached_property
    def _unreadable(self) -> set[str]:
        """Added cases that stand for malformed rows. They could be any of the baseline's."""
        added = set(self.pairing.added)
        if not added:
            return added
        return {c.id for c in self.run.case_data() if c.id in added and is_malformed(c.data or "")}

    def join(self, read: Callable[[StoredRun], Iterator[CaseColumn]]) -> Iterator[Joined]:
        """Each case of either side, with what `read` gives of it."""
        if self.baseline is None:
            yield from _alone(read(self.run))
            return
        partners = self.pairing.partners
        if partners is None:  # Both come in the order of their ids, so nothing need be held.
            for new, old in zip(read(self.run), read(self.baseline), strict=True):
                yield Joined("paired", new, old)
            return

        olds = {old.id: old for old in read(self.baseline)}
        edited = set(self.pairing.edited)
        for new in read(self.run):
            if new.id in partners:
                yield Joined("paired", new, olds[partners[new.id]])
            elif new.id in edited and not self._may_be_removed(new.id):
                yield Joined("edited", new, olds[new.id])
            else:
                yield Joined("added", new, None)
        for case_id in self.pairing.removed:
            if not self._may_be_removed(case_id):
                yield Joined("removed", None, olds[case_id])


def _keys(run: StoredRun, metadata_keys: set[str] | None) -> Iterator[CaseKey]:
    for case in run.case_data():
        yield CaseKey.of(case.id, case.group_id, case.data or "", metadata_keys)


def _alone(cases: Iterator[CaseColumn]) -> Iterator[Joined]:
    for case in cases:
        yield Joined("added", case, None)


def _is_selected(where: Where, case: CaseColumn | None) -> bool:
    """A row that could not be read could have had any metadata."""
    if case is None or case.data is None:
        return False
    return is_malformed(case.data) or selects(where, read_json(case.data)["metadata"])


def _in_place_of_a_lost_case(
    now: tuple[Verdict, ...], before: tuple[Verdict, ...], keep_fails: bool
) -> tuple[Verdict, ...]:
    """What counts for a case that was removed or edited: nothing is known of it as it was."""
    if keep_fails and standing(now) == "fail":
        # Its new form fails. That counts where a fail is bad, just as an error does.
        return (Verdict(False, False, errored=True),) * len(now)
    return (MISSING if _applies(before) else NOT_APPLICABLE,) * len(now)


def _applies(verdicts: tuple[Verdict, ...]) -> bool:
    return any(verdict.applicable for verdict in verdicts)


def _measurements(case: CaseColumn | None, run: StoredRun) -> list[dict[str, Any]]:
    """For each repeat. One that has none has them all missing."""
    found: list[dict[str, Any]] = (
        read_json(f"[{case.values}]", list) if case and case.values else []
    )
    return found + [{}] * (run.record.repeats - len(found))
