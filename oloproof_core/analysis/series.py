"""The values of one measurement over a run, in arrays, and the statistics that rules can name."""

import math
import re
from array import array
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oloproof_core.analysis.bounds import Array
from oloproof_core.contracts.measurements import Measurement


class Statistic(NamedTuple):
    """A name such as "latency.p95", taken apart. `share` is 0.95 there, and None for a mean."""

    measurement: str
    share: float | None


def parse_statistic(name: str) -> Statistic | None:
    match = re.fullmatch(r"([\w-]+)\.(?:mean|p(\d{1,2}(?:\.\d{1,4})?))", name)
    if match is None:
        return None
    if match[2] is None:
        return Statistic(match[1], None)
    share = round(float(match[2]) / 100, 6)
    return Statistic(match[1], share) if share > 0 else None


class Series(NamedTuple):
    """Every value of a measurement, with NaN for a missing one. Each case has at least one."""

    values: Array
    weights: Array
    """The turns of one conversation share a weight of 1, as a crashed one has no known length."""
    cases: NDArray[np.int64]
    """For each value, the number of its case, from 0."""
    groups: NDArray[np.int64]
    """For each case, the number of its group, from 0."""

    @property
    def n_missing(self) -> int:
        return int(np.isnan(self.values).sum())

    def case_means(self) -> Array:
        """A case with any missing value has no mean."""
        totals = np.bincount(self.cases, self.values * self.weights)
        means: Array = totals / np.bincount(self.cases, self.weights)
        return means

    def divided_by(self, baseline: "Series") -> "Series":
        """For each case, its mean over the baseline's. Two zeros give 1."""
        now, before = self.case_means(), baseline.case_means()
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.where((now == 0) & (before == 0), 1.0, now / before)
        return Series(ratios, np.ones(len(ratios)), np.arange(len(ratios)), self.groups)


class SeriesBuilder:
    """Takes a run's cases one at a time, and gives a series for any measurement."""

    def __init__(self) -> None:
        self._values: dict[str, array[float]] = {}
        self._weights: dict[str, array[float]] = {}
        self._cases: dict[str, array[int]] = {}
        self._groups = array("q")
        self._group_numbers: dict[str, int] = {}
        self._n_groups = 0

    @property
    def names(self) -> list[str]:
        return list(self._values)

    def add(self, group: str | None, repeats: Iterable[Mapping[str, Measurement]]) -> None:
        """Add a case. A measurement that only some of its repeats have is missing in the others."""
        repeats = list(repeats)
        case = len(self._groups)
        self._groups.append(self._group_number(group))
        names = repeats[0] if len(repeats) == 1 else {n: None for each in repeats for n in each}
        for name in names:
            if name not in self._values:
                self._values[name] = array("d")
                self._weights[name] = array("d")
                self._cases[name] = array("q")
            for repeat in repeats:
                found = repeat.get(name)
                values = (found or [None]) if isinstance(found, list) else [found]
                for value in values:
                    self._values[name].append(math.nan if value is None else value)
                    self._weights[name].append(1 / len(values))
                    self._cases[name].append(case)

    def _group_number(self, group: str | None) -> int:
        if group is not None and group in self._group_numbers:
            return self._group_numbers[group]
        if group is not None:
            self._group_numbers[group] = self._n_groups
        self._n_groups += 1
        return self._n_groups - 1

    def series(self, name: str) -> Series:
        values = np.array(self._values.get(name, ()), float)
        cases = np.array(self._cases.get(name, ()), np.int64)
        lacking = np.setdiff1d(np.arange(len(self._groups)), cases)
        return Series(
            values=np.append(values, np.full(len(lacking), math.nan)),
            weights=np.append(np.array(self._weights.get(name, ()), float), np.ones(len(lacking))),
            cases=np.append(cases, lacking),
            groups=np.array(self._groups, np.int64),
        )
