"""Reading a stored run for analysis."""

import json
from collections import Counter, defaultdict
from itertools import repeat

from oloproof_core.analysis.estimates import Tally
from oloproof_core.contracts.data import as_text, lookup
from oloproof_core.store.rows import read_verdicts
from oloproof_core.store.stored_run import StoredRun

NO_VALUE = "(none)"


def tallies(
    run: StoredRun, criterion: str, baseline: StoredRun | None = None, key: str | None = None
) -> dict[str, Tally]:
    """A tally for each value of the metadata `key`; without one, a single tally under ""."""
    others = (
        (row.verdicts or "" for row in baseline.verdicts(criterion)) if baseline else repeat(None)
    )
    counts = Counter(
        (_value_of(row.data, key), row.group_id, row.verdicts, other)
        for row, other in zip(run.verdicts(criterion, data=key is not None), others, strict=False)
    )
    found: dict[str, Counter] = defaultdict(Counter)  # type: ignore[type-arg]
    for (value, group, text, other), n in counts.items():
        paired = read_verdicts(other, baseline.record.repeats) if baseline else None
        found[value][group, read_verdicts(text, run.record.repeats), paired] += n
    return dict(found)


def _value_of(data: str | None, key: str | None) -> str:
    if data is None or key is None:
        return ""
    try:
        return as_text(lookup(json.loads(data)["metadata"], key))
    except KeyError:
        return NO_VALUE
