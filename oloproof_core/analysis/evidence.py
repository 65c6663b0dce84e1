"""Reading a stored run for analysis."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

from oloproof_core.analysis.estimates import Tally
from oloproof_core.contracts.data import as_text, lookup
from oloproof_core.contracts.records import RunRecord
from oloproof_core.store.rows import CaseVerdicts, read_verdicts
from oloproof_core.store.store import Store

NO_VALUE = "(none)"


@dataclass(frozen=True)
class Evidence:
    store: Store
    record: RunRecord

    def verdicts(self, criterion: str, data: bool = False) -> Iterator[CaseVerdicts]:
        return self.store.verdicts(self.record, criterion, data=data)

    def tallies(
        self, criterion: str, baseline: "Evidence | None" = None, key: str | None = None
    ) -> dict[str, Tally]:
        """A tally for each value of the metadata `key`; without one, a single tally under ""."""
        others = (
            (row.verdicts or "" for row in baseline.verdicts(criterion))
            if baseline
            else repeat(None)
        )
        counts = Counter(
            (_value_of(row.data, key), row.group_id, row.verdicts, other)
            for row, other in zip(self.verdicts(criterion, key is not None), others, strict=False)
        )
        found: dict[str, Counter] = defaultdict(Counter)  # type: ignore[type-arg]
        for (value, group, text, other), n in counts.items():
            paired = read_verdicts(other, baseline.record.repeats) if baseline else None
            found[value][group, read_verdicts(text, self.record.repeats), paired] += n
        return dict(found)


def _value_of(data: str | None, key: str | None) -> str:
    if data is None or key is None:
        return ""
    try:
        return as_text(lookup(json.loads(data)["metadata"], key))
    except KeyError:
        return NO_VALUE
