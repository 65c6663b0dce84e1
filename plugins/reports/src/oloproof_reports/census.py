"""What one pass over all the cases finds: counts, an order, filters, and where to start."""

import heapq
import re
from collections import Counter
from typing import NamedTuple

from oloproof_reports.entries import metadata_of
from oloproof_reports.outcomes import OUTCOMES, Outcomes, Reading
from oloproof_reports.summary import Summary

MOST_FILTER_KEYS = 50
MOST_FILTER_VALUES = 50
LONGEST_FILTER_VALUE = 200


class Place(NamedTuple):
    """A case to look at, and why."""

    id: str
    repeat: int
    outcome: str
    turn: int | None


class Census:
    """Counts every case once, and keeps the ids of the gravest. It holds no case's text.

    Args:
        summary: The result whose cases to count.
        keep: The most cases to list in `gravest`: one or more.

    Example:
        >>> census = Census(summary, keep=10)
        >>> census.by_criterion["plan_coherent"]["failed"], census.start.id
        (24, 'conv_00')
    """

    def __init__(self, summary: Summary, keep: int = 1) -> None:
        outcomes = Outcomes(summary)
        self._summary = summary
        self.totals: Counter[str] = Counter()
        """The number of cases whose gravest outcome is each."""
        self.by_criterion: dict[str, Counter[str]] = {name: Counter() for name in outcomes.criteria}
        """For each criterion, the number of cases with each outcome."""
        self._examples: dict[tuple[str, str], tuple[float, Place]] = {}
        self._values: dict[str, set[str] | None] = {}

        ranked = (self._count(position, reading) for position, reading in enumerate(outcomes))
        first = heapq.nsmallest(keep, ranked)
        self.gravest = [(case_id, repeat) for *_, case_id, repeat in first]
        """Ids and repeats, in the order in which a reader should see them."""

    def worth_counting(self, *criteria: str) -> list[str]:
        """The outcomes that these criteria have, and those of which it is news that they do not."""
        outcomes = {"missing"}
        for criterion in criteria:
            outcomes.update(self.by_criterion[criterion])
        if "passed" in outcomes:
            outcomes.add("failed")
        changes = ["regressed", "improved"] if self._summary.compares else []
        return changes + [name for name in OUTCOMES if name in outcomes and name not in changes]

    @property
    def start(self) -> Place | None:
        """The case to open first: a regression, or else an improvement, or else any trouble."""
        for outcome in ("regressed", "improved"):
            for criterion in self.by_criterion:
                if (criterion, outcome) in self._examples:
                    return self._examples[criterion, outcome][1]
        for criterion in self.by_criterion:
            for outcome in ("failed", "missing"):
                if (criterion, outcome) in self._examples:
                    return self._examples[criterion, outcome][1]
        return None

    @property
    def metadata_values(self) -> dict[str, list[str]]:
        """The metadata keys with few enough values to filter by, with the fewest first."""
        few = []
        for key, values in self._values.items():
            if values is not None:
                few.append((key, sorted(values, key=_numbers_in_order)))
        return dict(sorted(few, key=lambda pair: len(pair[1])))

    def _count(self, position: int, reading: Reading) -> tuple[int, int, float, int, str, int]:
        """Counts one case, and gives its sort key, which ends with its id and repeat."""
        case = reading.case
        self.totals[reading.outcome] += 1
        for criterion, finding in reading.findings.items():
            self.by_criterion[criterion][finding.outcome] += 1
            # In a comparison the merit of a change is its size, and the largest is the example.
            size = abs(finding.merit)
            example = self._examples.get((criterion, finding.outcome))
            if example is None or size > example[0]:
                place = Place(case.id, case.repeat, finding.outcome, finding.turn)
                self._examples[criterion, finding.outcome] = (size, place)
        for key, value in metadata_of(case, self._summary).items():
            self._note_value(key, value)
        return (*reading.rank, position, case.id, case.repeat)

    def _note_value(self, key: str, value: str) -> None:
        if key not in self._values and len(self._values) < MOST_FILTER_KEYS:
            self._values[key] = set()
        values = self._values.get(key)
        if values is None:
            return
        values.add(value)
        if len(values) > MOST_FILTER_VALUES or len(value) > LONGEST_FILTER_VALUE:
            self._values[key] = None


def _numbers_in_order(value: str) -> str:
    """A sort key that puts "tier 2" before "tier 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold())
