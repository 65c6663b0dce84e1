"""Exact limits on a percentile of values that have no upper bound."""

import math
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import NDArray

from oloproof_core.analysis.bounds import Array, chance_not_positive, side_error

Units = NDArray[np.int64]


def quantile(values: Array, weights: Array, share: float) -> float:
    """The least value with at least this share of the weight at or below it."""
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    at = np.searchsorted(cumulative, (share - 1e-10) * cumulative[-1])
    return float(values[order[at]])


def once_a_unit(weights: Array, units: Units) -> Array:
    """The weights, scaled so that each unit counts once."""
    scaled: Array = weights / np.bincount(units, weights)[units]
    return scaled


def at_least_and_most(values: Array) -> tuple[Array, Array]:
    """The values with each missing one at 0, and with each at infinity."""
    missing = np.isnan(values)
    return np.where(missing, 0.0, values), np.where(missing, math.inf, values)


def independent_limits(values: Array, share: float, level: float) -> tuple[float, float]:
    """Order statistics, whose ranks come from the binomial distribution."""
    n, error = len(values), side_error(level)
    chance_of_at_most = scipy.special.bdtr(np.arange(n + 1), n, share)
    lower_rank = int(np.sum(chance_of_at_most <= error))
    upper_rank = int(np.sum(chance_of_at_most < 1 - error)) + 1
    least, most = at_least_and_most(values)
    lower = np.sort(least)[lower_rank - 1] if lower_rank > 0 else 0.0
    upper = np.sort(most)[upper_rank - 1] if upper_rank <= n else math.inf
    return float(lower), float(upper)


def clustered_limits(
    values: Array, weights: Array, units: Units, share: float, level: float
) -> tuple[float, float]:
    """Limits for values that come in units, from the Dirichlet bound on each unit's share below."""
    least, most = at_least_and_most(values)
    steps = np.unique(np.append(values[np.isfinite(values)], 0.0))
    sizes = np.bincount(units, weights)

    def shares_up_to(step: float, filled: Array) -> Array:
        shares: Array = np.bincount(units, weights * (filled <= step)) / sizes
        return shares.round(12)

    def could_reach(step: float) -> bool:
        return not _shows_above(1 - shares_up_to(step, least), 1 - share, level)

    def must_reach(step: float) -> bool:
        return _shows_above(shares_up_to(step, most), share, level)

    return _first(steps, could_reach), _first(steps, must_reach)


def _shows_above(shares: Array, bar: float, level: float) -> bool:
    """Whether the Dirichlet lower limit of these shares' mean is at least `bar`."""
    kinds, counts = np.unique(np.append(shares, 0.0), return_counts=True)
    return chance_not_positive(kinds - bar, counts.astype(float)) <= side_error(level)


def _first(steps: Array, holds: Callable[[float], bool]) -> float:
    at = bisect_left(steps, True, key=holds)
    return float(steps[at]) if at < len(steps) else math.inf


def units_for_an_upper_limit(share: float, level: float) -> int:
    """With fewer, even the largest value seen could be under this percentile."""
    return math.ceil(math.log(side_error(level)) / math.log(share))
