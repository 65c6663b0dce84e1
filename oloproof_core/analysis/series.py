"""The values of one measurement over a run, in arrays, and the statistics that rules can name."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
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
    """From the least to the greatest, and then the missing ones."""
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
        order = np.argsort(ratios)
        return Series(ratios[order], np.ones(len(ratios)), order, self.groups)


class _Values(NamedTuple):
    """Some values of a measurement, each with its attempt: position * repeats + repeat, from 0."""

    values: Array
    attempts: NDArray[np.int32]


class Measured:
    """All of a run's measurements, at 12 bytes a value."""

    def __init__(self, windows: Iterable[Sequence[Mapping[str, Measurement]]], repeats: int):
        """Together the windows hold the measurements of each repeat of each case, in order."""
        self._repeats = repeats
        self._n_attempts = 0
        pieces: dict[str, list[_Values]] = defaultdict(list)
        for window in windows:
            for name in dict.fromkeys(chain.from_iterable(window)):
                found = [measurements.get(name) for measurements in window]
                pieces[name].append(_flattened(found, first_attempt=self._n_attempts))
            self._n_attempts += len(window)
        self._by_name = {name: _in_order(_joined(pieces.pop(name))) for name in list(pieces)}

    @property
    def names(self) -> list[str]:
        return list(self._by_name)

    def series(self, name: str, positions: NDArray[np.int64], groups: NDArray[np.int64]) -> Series:
        """Of the cases at these positions. A negative one is a case whose values are missing."""
        values, attempts = self._with_gaps_filled(name)
        weights = (1 / np.bincount(attempts))[attempts]

        is_present = positions >= 0
        case_at = np.full(self._n_attempts // self._repeats, -1)
        case_at[positions[is_present]] = np.flatnonzero(is_present)
        cases = case_at[attempts // self._repeats]
        if is_present.all() and len(positions) == len(case_at):  # Spare a large run the copies.
            return Series(values, weights, cases, groups)

        chosen = cases >= 0
        absent = np.repeat(np.flatnonzero(~is_present), self._repeats)
        return Series(
            values=np.append(values[chosen], np.full(len(absent), math.nan)),
            weights=np.append(weights[chosen], np.ones(len(absent))),
            cases=np.append(cases[chosen], absent),
            groups=groups,
        )

    def _with_gaps_filled(self, name: str) -> _Values:
        """With a missing value for each attempt that has none."""
        found = self._by_name.get(name) or _flattened([], 0)
        lacking = np.flatnonzero(np.bincount(found.attempts, minlength=self._n_attempts) == 0)
        if not len(lacking):
            return found
        return _joined([found, _Values(np.full(len(lacking), math.nan), lacking.astype(np.int32))])


def _flattened(found: list[Measurement], first_attempt: int) -> _Values:
    """As an array of floats, None becomes NaN."""
    attempts = np.arange(first_attempt, first_attempt + len(found), dtype=np.int32)
    if list not in map(type, found):
        return _Values(np.array(found, float), attempts)
    as_lists = [each if isinstance(each, list) else [each] for each in found]
    values = np.array(list(chain.from_iterable(as_lists)), float)
    return _Values(values, np.repeat(attempts, list(map(len, as_lists))))


def _joined(pieces: list[_Values]) -> _Values:
    values, attempts = zip(*pieces, strict=True)
    return _Values(np.concatenate(values), np.concatenate(attempts))


def _in_order(found: _Values) -> _Values:
    order = np.argsort(found.values)  # NaN comes last.
    return _Values(found.values[order], found.attempts[order])


def group_numbers(groups: Sequence[str | None]) -> NDArray[np.int64]:
    """Number the groups from 0. A case without one is a group of its own."""
    if not any(groups):
        return np.arange(len(groups))
    numbers: dict[str | int, int] = {}
    named = (group or place for place, group in enumerate(groups))
    return np.array([numbers.setdefault(name, len(numbers)) for name in named], np.int64)
