"""From cases' readings to a metric with its interval."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from math import fsum
from typing import NamedTuple

from oloproof_core.analysis.measures import Measure, Reading, counted_parts
from oloproof_core.analysis.methods import Chosen, Methods
from oloproof_core.contracts.statistics import Interval, Metric, Sample
from oloproof_core.contracts.verdict import Verdict

Tally = Mapping[tuple[str | None, tuple[Verdict, ...], tuple[Verdict, ...] | None], int]
"""Numbers of cases by their group, their verdicts, and in a comparison the baseline's."""


class Estimate(NamedTuple):
    """A metric, with what advice needs: the observed units, and whether they are 0/1 data."""

    metric: Metric
    observed: Sample | None = None
    binary: bool = False
    of_passes: bool = True
    min_units: int = 1


@dataclass(frozen=True)
class Analysis:
    """The choices that turn evidence into intervals."""

    level: float
    methods: Methods
    grouped: bool
    max_group_size: int | None = None
    stopped_early: bool = False

    def method(self, measure: Measure, paired: bool) -> Chosen:
        clustered = self.grouped or measure.of_parts
        return self.methods.choose(binary=measure.binary, paired=paired, clustered=clustered)

    def estimate(self, measure: Measure, tally: Tally, paired: bool = False) -> Estimate:
        readings = _readings(measure, tally, self._most_parts(tally) if measure.of_parts else 1)
        counted = [(group, reading, n) for group, reading, n in readings if reading]
        low, high = measure.low, measure.high
        low, high = (low - high, high - low) if paired else (low, high)
        worst, best, seen = (
            self._sample(units, low, high) for units in _units(counted, self.grouped)
        )
        name, method = self.method(measure, paired)
        clustered = self.grouped or measure.of_parts
        too_few = worst is not None and worst.n < method.min_units
        limits, estimate = Interval(low, high), seen.mean if seen else None
        if worst and best and seen and not too_few:
            limits = method.interval(worst, self.level)
            if best != worst:
                other = method.interval(best, self.level)
                approximate = limits.approximate or other.approximate
                limits = Interval(limits.lower, other.upper, approximate, limits.note or other.note)
            if not limits.lower <= seen.mean <= limits.upper:
                # Half-seen pairs or repeats rule out the mean of those that were seen whole.
                estimate = min(best.mean, max(worst.mean, seen.mean))
        if measure.of_parts and self._guesses_a_size(tally):
            note = "a missing case is taken to be no longer than the longest seen"
            limits = replace(limits, approximate=True, note=note)
        metric = Metric(
            name=measure.name,
            criterion=measure.criterion,
            estimate=estimate,
            lower=max(low, float(limits.lower)),
            upper=min(high, float(limits.upper)),
            n_observed=sum(reading.observed * n for _, reading, n in counted),
            n_missing=sum(reading.missing * n for _, reading, n in counted),
            n_not_applicable=sum(n for _, reading, n in readings if not reading),
            n_groups=worst.n if worst and clustered else None,
            too_few_groups=too_few,
            method=name,
            exact=method.exact
            and not limits.approximate
            and not (clustered and self.stopped_early),
            value_range=(low, high),
            note=limits.note,
        )
        binary = measure.binary and not clustered
        return Estimate(metric, seen, binary, measure.of_passes, method.min_units)

    def _guesses_a_size(self, tally: Tally) -> bool:
        sized = {bool(verdict.parts) for verdict in _verdicts(tally) if verdict.applicable}
        return len(sized) > 1 and (self.grouped or not self.max_group_size)

    def _most_parts(self, tally: Tally) -> int:
        """The size to allow for in a case that never ran. Only a declared one is a guarantee."""
        seen = max((len(counted_parts(verdict)) for verdict in _verdicts(tally)), default=1)
        return max(seen, 1 if self.grouped else self.max_group_size or 1)

    def _sample(
        self, units: Counter[tuple[float, float]], low: float, high: float
    ) -> Sample | None:
        if not units:
            return None
        kinds = sorted(units)
        means, sizes = zip(*kinds, strict=True)
        values = tuple(low if mean < low else high if mean > high else mean for mean in means)
        counts = tuple(map(units.__getitem__, kinds))
        most = self.max_group_size
        return Sample(values=values, counts=counts, sizes=sizes, low=low, high=high, max_size=most)


def _verdicts(tally: Tally) -> Iterable[Verdict]:
    return (verdict for _, *sides in tally for side in sides for verdict in side or ())


def _readings(
    measure: Measure, tally: Tally, longest: int
) -> list[tuple[str | None, Reading | None, int]]:
    """None stands for a case to which the criterion does not apply."""

    def read(verdicts: Iterable[Verdict]) -> Reading | None:
        applying = [verdict for verdict in verdicts if verdict.applicable]
        return measure.read(applying, longest) if applying else None

    found = []
    for (group, verdicts, baseline), n in tally.items():
        reading = read(verdicts)
        if baseline is not None and (reading or read(baseline)):
            # Where it applies to one side only, the change itself may be the cause: missing.
            unknown = Reading(measure.low, measure.high, None, 0, longest, longest)
            reading = (reading or unknown).minus(read(baseline) or unknown)
        found.append((group, reading, n))
    return found


def _units(
    readings: list[tuple[str | None, Reading, int]], grouped: bool
) -> list[Counter[tuple[float, float]]]:
    """Independent units, counted by mean and size: at worst, at best, and as observed."""
    units: list[Counter[tuple[float, float]]] = [Counter(), Counter(), Counter()]
    groups: dict[tuple[int, str], list[tuple[float, float]]] = defaultdict(list)
    for group, reading, n in readings:
        views = [(reading.worst, reading.size), (reading.best, reading.size)]
        if reading.value is not None:
            views.append((reading.value, reading.seen_size))
        for view, (mean, size) in enumerate(views):
            if grouped and group is not None:
                groups[view, group].append((mean * size * n, size * n))
            else:
                units[view][mean, size] += n
    for (view, _), members in groups.items():
        total, size = map(fsum, zip(*members, strict=True))
        units[view][total / size, round(size, 9)] += 1
    return units
