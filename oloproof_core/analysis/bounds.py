"""The two exact bounds that everything else is built on. docs/statistics.md explains them."""

import math
from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import NDArray

from oloproof_core.contracts.statistics import Interval, Sample

Array = NDArray[np.float64]
GRID_STEPS = 4096
TOLERANCE = 1e-9  # of the range


def side_error(level: float) -> float:
    return (1 - level) / 2


def bisect(holds: Callable[[float], bool], start: float, end: float, steps: int = 34) -> float:
    """How far from `start` towards `end` a condition holds. It errs on the side of `start`."""
    for _ in range(steps):
        middle = (start + end) / 2
        if holds(middle):
            start = middle
        else:
            end = middle
    return start


def rate_floor(passes: float, fails: float, level: float) -> float:
    """The Clopper-Pearson lower limit. The upper limit is `1 - rate_floor(fails, passes)`."""
    return float(scipy.special.betaincinv(passes, fails + 1, side_error(level))) if passes else 0.0


def dirichlet_bound(sample: Sample, level: float, unseen_size: float = 1.0) -> Interval:
    """Limits on a size-weighted mean that allow for one more unit, of `unseen_size`, at the
    worst end of the range."""
    values, span = np.array(sample.values, float), sample.high - sample.low
    sizes, counts = np.array(sample.sizes, float), np.array(sample.counts, float)
    above_low, below_high = (
        span * _dirichlet_floor(distances / span, sizes, counts, level, unseen_size)
        for distances in (values - sample.low, sample.high - values)
    )
    return Interval(sample.low + above_low, sample.high - below_high)


def _dirichlet_floor(
    means: Array, sizes: Array, counts: Array, level: float, unseen_size: float
) -> float:
    """The lower limit for `means` that lie from 0 to 1."""
    if len(means) > GRID_STEPS:  # Rounding down keeps the limit valid, and the work bounded.
        rows = np.column_stack([np.floor(means * GRID_STEPS) / GRID_STEPS, sizes])
        rows, index = np.unique(rows, axis=0, return_inverse=True)
        (means, sizes), counts = rows.T, np.bincount(index.ravel(), counts).astype(float)
    mean = float(counts * sizes @ means / (counts @ sizes))
    means, sizes, counts = np.append(means, 0), np.append(sizes, unseen_size), np.append(counts, 1)
    ndtri = scipy.special.ndtri

    def excess(mu: float) -> float:  # As a normal quantile, the chance is nearly straight in mu.
        chance = chance_not_positive(sizes * (means - mu), counts)
        return float(ndtri(min(1.0, max(0.0, chance))) - ndtri(side_error(level)))

    return _last_not_positive(excess, mean)


def _last_not_positive(rising: Callable[[float], float], end: float) -> float:
    """As `bisect` from 0 to `end`, in a quarter of the steps: it follows secants where it can."""
    start, before, latest = 0.0, (0.0, -math.inf), (end, rising(end))
    while end - start > TOLERANCE:
        (x0, y0), (x1, y1) = before, latest
        guess = x1 - y1 * (x1 - x0) / (y1 - y0) if 0 < abs(y1 - y0) < math.inf else math.nan
        guess += math.copysign(TOLERANCE / 4, -y1)  # Overshoot, to close in from both sides.
        if not start < guess < end:
            guess = (start + end) / 2
        before, latest = latest, (guess, rising(guess))
        start, end = (guess, end) if latest[1] <= 0 else (start, guess)
    return start


def chance_not_positive(coefficients: Array, shapes: Array) -> float:
    """P(sum of coefficient * Gamma(shape) <= 0), for independent gamma variables.

    It inverts the sum's Laplace transform along the vertical line through its saddle point,
    where the integrand hardly oscillates.
    """
    if not (coefficients < 0).any():
        return 0.0
    if not (coefficients > 0).any():
        return 1.0
    scaled = coefficients / -coefficients.min()

    def before_saddle(log_odds: float) -> bool:
        inverse = 1 + math.exp(-log_odds)
        return bool(shapes @ (scaled / (inverse + scaled)) > -1)

    saddle = 1 / (1 + math.exp(-bisect(before_saddle, -40, 20, 12)))  # Any line near it will do.
    rates = np.append(scaled / (1 + scaled * saddle), 1 / saddle)
    powers = np.append(shapes, 1.0)
    width = float(powers @ rates**2) ** -0.5
    factor = width * math.exp(-(shapes @ np.log1p(scaled * saddle))) / (math.pi * saddle)

    def terms(u: Array) -> tuple[Array, Array]:
        slopes = np.outer(width * np.sinh(u), rates)
        return np.cosh(u) * np.exp(np.log1p(slopes**2) @ powers / -2), np.arctan(slopes) @ powers

    end = next((u for u in (3, 4, 6, 9, 14, 20) if terms(np.array([u], float))[0] < 1e-11), 30)
    step, previous = 0.25, math.inf
    while True:
        modulus, phase = terms(np.arange(step / 2, end, step))
        chance = float(factor * step * (modulus @ np.cos(phase)))
        if abs(chance - previous) < 1e-9 or step < 0.002:
            return chance
        step, previous = step / 2, chance
