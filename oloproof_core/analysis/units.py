"""From cases to the independent units that a statistical method sees.

Turns of a case, repeats of a case and cases of a group all become one unit with a mean and a size.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import fsum
from typing import NamedTuple

from oloproof_core.analysis.measures import Measure, Reading
from oloproof_core.analysis.tally import Judged
from oloproof_core.contracts.verdict import Verdict


class Unit(NamedTuple):
    mean: float
    size: float


class Cases(NamedTuple):
    """A number of cases that are of one group and read alike."""

    group: str | None
    reading: Reading
    number: int


def read_case(measure: Measure, case: Judged, longest: int) -> Reading | None:
    """What a case, or a pair, contributes. None if the criterion does not apply to it."""
    reading = _read_side(measure, case.verdicts, longest)
    if case.baseline is None:
        return reading
    baseline = _read_side(measure, case.baseline, longest)
    if reading is None and baseline is None:
        return None
    # Where it applies to one side only, the change itself may be the cause, so that is missing.
    unknown = Reading(measure.low, measure.high, None, 0, longest, longest)
    sides = (case.verdicts, case.baseline)
    if measure.of_parts and not all(map(_has_a_size, sides)):
        # The pair's weight is a guess, and a guess must not give a good pair more of it.
        return unknown.minus(unknown)
    return (reading or unknown).minus(baseline or unknown)


def _read_side(measure: Measure, verdicts: Iterable[Verdict], longest: int) -> Reading | None:
    applying = [verdict for verdict in verdicts if verdict.applicable]
    return measure.read(applying, longest) if applying else None


def _has_a_size(verdicts: Iterable[Verdict]) -> bool:
    return all(verdict.parts for verdict in verdicts if verdict.applicable)


def at_worst(reading: Reading) -> Unit | None:
    return Unit(reading.worst, reading.size)


def at_best(reading: Reading) -> Unit | None:
    return Unit(reading.best, reading.size)


def as_seen(reading: Reading) -> Unit | None:
    return None if reading.value is None else Unit(reading.value, reading.seen_size)


def gather(
    members: Iterable[tuple[str | None, Unit, int]], group_sizes: Mapping[str, float] | None = None
) -> Counter[Unit]:
    """Join the members of each group into one unit, and count the units that are alike.

    `group_sizes` gives the true size of groups of which only a sample is at hand.
    """
    units: Counter[Unit] = Counter()
    totals: dict[str, list[float]] = defaultdict(list)
    sizes: dict[str, list[float]] = defaultdict(list)
    for group, unit, number in members:
        if group is None:
            units[unit] += number
        else:
            totals[group].append(unit.mean * unit.size * number)
            sizes[group].append(unit.size * number)
    for group in totals:
        size = fsum(sizes[group])
        weight = group_sizes[group] if group_sizes else round(size, 9)
        units[Unit(fsum(totals[group]) / size, weight)] += 1
    return units
